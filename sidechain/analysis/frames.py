"""Cuts a stream into overlapping frames and transforms them."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis import _kernels
from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples

Spectra = NDArray[np.complex64]
"""Frames by channels by bins."""


def fast_size(samples: float) -> int:
    """The power of two nearest to `samples`."""
    return 1 << max(4, round(math.log2(samples)))


@lru_cache(maxsize=32)
def hann(size: int) -> Samples:
    return (np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2).astype(np.float32)


def unit_power(window: Floats) -> Samples:
    """`window`, scaled so that the powers of a frame's bins add up to the frame's mean square."""
    return (window * math.sqrt(2 * len(window) / float(np.square(window, dtype=np.float64).sum()))).astype(np.float32)


def spectra(samples: Samples, window: Samples, hop: int, size: int = 0) -> Spectra:
    """The spectrum of each whole frame of `samples`, divided by `size`, to which frames are padded if it is given."""
    count = max(0, (samples.shape[1] - len(window)) // hop + 1)
    frames = (np.zeros if size else np.empty)((count, len(samples), size or len(window)), np.float32)
    if count:
        _kernels.cut_frames(samples, window, hop, frames)
    # With any `norm` but the default, NumPy stays in single precision, which is several times faster.
    return np.fft.rfft(frames, norm="forward").astype(np.complex64, copy=False)


def frame_powers(frames: Spectra) -> Samples:
    """The power in each bin of each frame, summed over its channels."""
    powers = np.zeros((len(frames), frames.shape[2]), np.float32)
    _kernels.add_power(frames.view(np.float32), powers)
    return powers


class Framer:
    """Holds back what the next frame needs. The stream is taken to start with `lead` frames of silence."""

    def __init__(self, channels: int, size: int, hop: int, lead: int = 0) -> None:
        self.size, self.hop = size, hop
        self._held = np.zeros((channels, lead), np.float32)

    def push(self, block: Samples) -> Samples:
        """The samples from the start of the next frame on. Each whole frame in them counts as taken."""
        joined = np.concatenate([self._held, block], axis=1)
        self._held = joined[:, max(0, (joined.shape[1] - self.size) // self.hop + 1) * self.hop :]
        return joined

    def silence(self, frames: int) -> Samples:
        return np.zeros((len(self._held), frames), np.float32)
