"""Waves from their phase, in cycles."""

from functools import cache
from typing import Literal

import numpy as np

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.effects import _delays, fir

Waveform = Literal["sine", "square", "sawtooth", "triangle"]

_REACH, _DETAIL = 24, 128
_CUTOFF = 0.45


def sine(cycles: Floats) -> Samples:
    # Whole cycles go in double precision, so that the wave is as pure after hours as at the start.
    angles = (cycles - np.rint(cycles)).astype(np.float32)
    angles *= np.float32(2 * np.pi)
    return np.sin(angles, out=angles)


@cache
def _corrections() -> tuple[Samples, Samples]:
    """What a band-limited step, and a band-limited corner, have that the sharp ones lack."""
    distances = np.arange(-_REACH * _DETAIL, _REACH * _DETAIL + 2) / _DETAIL
    step = np.cumsum(fir.low_pass(distances - 0.5 / _DETAIL, _CUTOFF, _REACH, 8.0), dtype=np.float64)
    corner = (np.cumsum(step) - step / 2) / _DETAIL
    return step.astype(np.float32), (corner - np.maximum(distances, 0)).astype(np.float32)


def wave(waveform: Waveform, cycles: Floats, steps: Floats) -> Samples:
    """A wave with no aliases that rises through zero at each whole cycle. `steps` is cycles per frame."""
    if waveform == "sine":
        return sine(cycles)
    if waveform == "sawtooth":
        return _sawtooth(cycles + 0.5, steps)
    if waveform == "square":
        return _sawtooth(cycles + 0.5, steps) - _sawtooth(cycles, steps)
    tops, bottoms = np.zeros((2, len(cycles)), np.float32)
    _delays.add_edges(cycles - 0.25, steps, _corrections()[1], 0, _REACH, tops)
    _delays.add_edges(cycles + 0.25, steps, _corrections()[1], 0, _REACH, bottoms)
    from_top = cycles - 0.25
    return np.asarray(1 - 4 * np.abs(from_top - np.rint(from_top)) + 8 * steps * (bottoms - tops), np.float32)


def _sawtooth(cycles: Floats, steps: Floats) -> Samples:
    ramp = (0.5 - (cycles - np.floor(cycles))).astype(np.float32)
    _delays.add_edges(cycles, steps, _corrections()[0], 1, _REACH, ramp)
    return ramp * np.float32(-2)
