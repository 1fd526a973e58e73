"""Cuts a stream into overlapping frames and transforms them."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis import _fourier
from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples


def fast_size(samples: float) -> int:
    """The power of two nearest to `samples`."""
    return 1 << max(4, round(math.log2(samples)))


@lru_cache(maxsize=32)
def hann(size: int) -> Samples:
    return (np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2).astype(np.float32)


def unit_power(window: Floats) -> Samples:
    """`window`, scaled so that the powers of a frame's bins add up to the frame's mean square."""
    return (window * math.sqrt(2 * len(window) / float(np.square(window, dtype=np.float64).sum()))).astype(np.float32)


@lru_cache(maxsize=8)
def _tables(size: int) -> tuple[Samples, NDArray[np.int32]]:
    """For each pass of the FFT its cosines and then its sines; and where each bin ends up, bin 0 again last."""
    bits = np.arange(size.bit_length() - 1)[:, None]
    angles = -2 * np.pi / size * (np.arange(size // 4) >> bits[:-1:2] << bits[:-1:2])
    order = ((np.arange(size + 1) >> bits & 1) << bits[::-1]).sum(axis=0)
    return np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32), order.astype(np.int32)


def count(samples: Samples, size: int, hop: int) -> int:
    """How many whole frames `samples` holds."""
    return max(0, (samples.shape[1] - size) // hop + 1)


def powers(samples: Samples, window: Samples, hop: int) -> Samples:
    """Frames by bins: the power spectrum of each whole frame, summed over the channels. The size is a power of two."""
    spectra = np.empty((count(samples, len(window), hop), len(window) // 2 + 1), np.float32)
    if len(spectra):
        _fourier.power_spectra(samples, window, hop, 1, *_tables(len(window)), spectra, 0)
    return spectra


def total_powers(samples: Samples, window: Samples, hop: int, bass_bins: int) -> tuple[Samples, tuple[float, float]]:
    """The sum of `powers` over the frames; and under `bass_bins`, the first two channels' energy and product."""
    total, frames = np.zeros((1, len(window) // 2 + 1), np.float32), count(samples, len(window), hop)
    if not frames:
        return total[0], (0.0, 0.0)
    return total[0], _fourier.power_spectra(samples, window, hop, frames, *_tables(len(window)), total, bass_bins)


class Framer:
    """Holds back what the next frame needs. The stream is taken to start with `lead` frames of silence."""

    def __init__(self, channels: int, size: int, hop: int, lead: int = 0) -> None:
        self.size, self.hop = size, hop
        self._held = np.zeros((channels, lead), np.float32)

    def push(self, block: Samples) -> Samples:
        """The samples from the start of the next frame on. Each whole frame in them counts as taken."""
        joined = np.concatenate([self._held, block], axis=1)
        self._held = joined[:, count(joined, self.size, self.hop) * self.hop :]
        return joined

    def silence(self, frames: int) -> Samples:
        return np.zeros((len(self._held), frames), np.float32)
