"""Filters with linear phase: short ones applied directly, and long ones by FFT."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sidechain.analysis.frames import fast_size
from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.effects import _filters, framing
from sidechain.effects.signal import Blocks, Signal, Tape


def low_pass(distances: ArrayLike, cutoff: float, reach: float, kaiser_beta: float) -> Samples:
    """A windowed sinc at `distances` from its middle, with a sum of 1. `cutoff` is a share of the sample rate."""
    along = np.asarray(distances, np.float64)
    taps = np.sinc(2 * cutoff * along) * np.i0(kaiser_beta * np.sqrt(np.maximum(0, 1 - (along / reach) ** 2)))
    return np.asarray(taps / taps.sum(axis=-1, keepdims=True), np.float32)


def correlated(block: Samples, taps: Samples) -> Samples:
    """Each whole overlap of `taps` with `block`: `len(taps) - 1` fewer frames."""
    out = np.zeros((len(block), block.shape[1] - len(taps) + 1), np.float32)
    for channel, target in zip(block, out, strict=True):
        _filters.add_correlation(channel, taps, target)
    return out


def shaped(signal: Signal, gains_at: Callable[[Floats], Floats], length_s: float) -> Signal:
    """`signal` with the gain at each frequency that `gains_at` gives, in detail of about 2 / `length_s` Hz."""
    length = fast_size(length_s * signal.sample_rate)
    size, side = 4 * length, length // 2
    hop = size - length
    wanted = gains_at(np.fft.rfftfreq(size, 1 / signal.sample_rate))
    distances = np.abs(np.fft.fftfreq(size, 1 / size))
    window = np.sin(np.pi / 2 * np.clip(2 - 2 * distances / side, 0, 1)) ** 2
    taps = np.fft.irfft(wanted) * window
    taps += (wanted[0] - taps.sum()) * window / window.sum()  # exact at 0 Hz, so that a high-pass leaves no offset
    gains, flat = np.fft.rfft(taps).real.astype(np.float32), np.ones(size, np.float32)

    def run() -> Blocks:
        tape, batch = Tape(signal), max(1, 8 // signal.channels)  # the FFT is faster on four frames at once
        for first in range(0, signal.frames, batch * hop):
            starts = np.arange(first, min(signal.frames, first + batch * hop), hop) - side
            spectra = framing.forward(framing.cut(tape, starts, flat))
            framing.scale(spectra, np.tile(gains, (len(starts), 1)))
            yield from framing.inverse(spectra)[:, :, side : side + hop]

    return signal.derived(run)
