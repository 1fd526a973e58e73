"""Cuts a signal into overlapping frames, transforms them, and puts them together again."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from sidechain.audio.buffer import Samples
from sidechain.effects import _spectral
from sidechain.effects.signal import Blocks, Tape

Frames = NDArray[np.float32]
"""Frames by channels by samples."""
Spectra = NDArray[np.complex64]
"""Frames by channels by bins."""
Starts = NDArray[np.int64]


def quick_size(samples: float) -> int:
    """A length near `samples` that the FFT is fast at."""
    octave = 1 << max(2, int(samples).bit_length() - 3)
    return min((octave * each for each in (4, 5, 6, 8)), key=lambda size: abs(size - samples))


def cut(tape: Tape, starts: Starts, window: Samples) -> Frames:
    """`starts` rise, and begin no earlier than those of the last call."""
    return cut_from(tape.span(int(starts[0]), int(starts[-1]) + len(window)), starts - starts[0], window)


def cut_from(span: Samples, starts: Starts, window: Samples) -> Frames:
    frames = np.empty((len(starts), len(span), len(window)), np.float32)
    _spectral.cut_at(span, starts, window, frames)
    return frames


def forward(frames: Frames) -> Spectra:
    # With any `norm` but the default, NumPy stays in single precision, which is several times faster.
    return np.fft.rfft(frames, norm="ortho").astype(np.complex64, copy=False)


def inverse(spectra: Spectra) -> Frames:
    return np.fft.irfft(spectra, norm="ortho").astype(np.float32, copy=False)


def powers(spectra: Spectra, weights: Samples) -> Samples:
    """Frames by bins: the power summed over the channels, times each bin's weight."""
    found = np.zeros((len(spectra), len(weights)), np.float32)
    _spectral.add_powers(spectra.view(np.float32), weights, found)
    return found


def scale(spectra: Spectra, gains: Samples) -> None:
    _spectral.scale(spectra.view(np.float32), gains)


def rotate(spectra: Spectra, angles: Samples) -> None:
    _spectral.rotate(spectra.view(np.float32), np.cos(angles), np.sin(angles))


def undoing(window: Samples, hop: int) -> Samples:
    """The window that makes frames which were cut with `window` add up to the signal again."""
    return np.asarray(window / np.tile(np.square(window).reshape(-1, hop).sum(axis=0), len(window) // hop))


def overlap_added(batches: Iterable[Frames], window: Samples, hop: int) -> Blocks:
    """The sum of frames `hop` apart, from the first sample that has its full share of them."""
    overlap = skip = len(window) - hop
    carried: Samples | float = 0.0
    for frames in batches:
        out = np.zeros((frames.shape[1], len(frames) * hop + overlap), np.float32)
        out[:, :overlap] = carried
        _spectral.overlap_add(frames, window, hop, out)
        carried = out[:, -overlap:]
        yield out[:, skip:-overlap]
        skip = max(0, skip - len(frames) * hop)
