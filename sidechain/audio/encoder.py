"""What the writers of audio files have in common."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sidechain.audio import _pcm, _quantize
from sidechain.audio.buffer import Samples
from sidechain.audio.speakers import Speakers
from sidechain.audio.tags import Metadata
from sidechain.errors import SidechainError

FLOAT_BITS = 32


class ClippingError(SidechainError):
    """The audio is over full scale, and the format cannot hold that."""


@dataclass(frozen=True)
class Encoding:
    bit_depth: int | None = None
    """16, 24, or 32 (float, WAV only). By default the most that the format holds. Lossy formats ignore it."""
    bitrate_kbps: int | None = None
    """For lossy formats; constant in MP3. By default 96 a channel (Opus: 64), and at least 128 in MP3."""
    dither: bool = True
    """Triangular, on the samples that do not fit the bit depth exactly."""
    metadata: Metadata = field(default_factory=Metadata)
    speakers: Speakers = ()
    """Kept by WAV."""


class Writer:
    """`path` is where the file will be once the `open_writer` block ends. `frames` counts what it was given."""

    def __init__(self, path: Path, sample_rate: int, channels: int, encoding: Encoding) -> None:
        self.path, self.sample_rate, self.channels, self.encoding = path, sample_rate, channels, encoding
        self.frames = 0

    def write(self, block: Samples) -> None:
        """Appends `block`, channels by frames."""
        if block.shape[1]:
            interleaved = np.empty((block.shape[1], self.channels), np.float32)
            _pcm.interleave(block, interleaved)
            self._append(interleaved)
            self.frames += block.shape[1]

    def finish(self) -> None:
        """Completes the file."""
        raise NotImplementedError

    def abandon(self) -> None:
        """Lets go of the file, finished or not."""
        raise NotImplementedError

    def _append(self, interleaved: Samples) -> None:
        raise NotImplementedError

    def _integers(self, interleaved: Samples, bits: int, width: int) -> NDArray[np.uint8]:
        peak = max(float(interleaved.max()), -float(interleaved.min()))
        if not math.isfinite(peak):
            raise SidechainError(f"The audio is not finite, so it cannot be written as {self.path.suffix}.")
        if peak > 1:
            raise ClippingError(
                f"The audio peaks at {20 * math.log10(peak):+.2f} dBFS, and {bits}-bit {self.path.suffix} would clip "
                "it. Write a 32-bit .wav, which holds any level, or lower the level."
            )
        raw = np.empty(interleaved.size * width, np.uint8)
        _quantize.quantize(interleaved.ravel(), bits, self.encoding.dither, self.frames * self.channels, width, raw)
        return raw
