"""Levels and gains at a sixteenth of the sample rate, which is fast enough for any gain that should not be heard."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import _gains
from sidechain.effects.signal import Blocks, Signal, Tape

FRAMES = _gains.CELL_FRAMES

Values = TypeVar("Values", Samples, Floats)
Steering = Callable[[Samples], Samples]
"""Hears the next stretch of audio, and gives a gain in dB for each of its cells."""


def count(duration_ms: float, sample_rate: int) -> float:
    return duration_ms / 1000 * sample_rate / FRAMES


def retention(time_constant_ms: float, sample_rate: int) -> float:
    """The share of a distance that is left after one cell."""
    return math.exp(-1 / count(time_constant_ms, sample_rate)) if time_constant_ms else 0.0


def edges(start: int, frames: int) -> Floats:
    """The position of each edge of the cells that cover `frames` frames."""
    return np.arange(start, start + frames + FRAMES, FRAMES, dtype=np.float64)


def pairs(channels: int) -> list[slice]:
    return [slice(first, first + 2) for first in range(0, channels, 2)]


def peaks(block: Samples) -> Samples:
    """The largest magnitude in each cell, in any channel."""
    found = np.zeros(block.shape[1] // FRAMES, np.float32)
    for channel in block:
        _gains.raise_peaks(channel, found)
    return found


def powers(block: Samples) -> Samples:
    """The mean square of each cell, in its loudest channel."""
    found = np.zeros(block.shape[1] // FRAMES, np.float32)
    for channel in block:
        _gains.raise_powers(channel, found)
    return found


def sliding_max(values: Values, length: int) -> Values:
    """The largest of each run of `length` values: `length - 1` fewer than `values`."""
    span = 1
    while span < length:
        step = min(span, length - span)
        values, span = np.maximum(values[:-step], values[step:]), span + step
    return values


def decibels(magnitudes: Samples) -> Samples:
    return np.log(np.maximum(magnitudes, np.float32(1e-20))) * np.float32(20 / math.log(10))


def amplitudes(gains_db: Floats) -> Samples:
    return np.asarray(np.exp(gains_db.astype(np.float32, copy=False) * np.float32(math.log(10) / 20)))


class Follower:
    """Follows a value up with one time constant and down with another."""

    def __init__(self, sample_rate: int, rise_ms: float, fall_ms: float) -> None:
        self._rise, self._fall = retention(rise_ms, sample_rate), retention(fall_ms, sample_rate)
        self._state = np.zeros(2)

    def __call__(self, values: Samples) -> Samples:
        """Overwrites `values`."""
        _gains.follow(values, self._rise, self._fall, self._state)
        return values


def ramped(block: Samples, knots: Samples) -> Samples:
    """`block` times a gain that is given at each cell's edge."""
    out = np.empty(block.shape, np.float32)
    for channel, target in zip(block, out, strict=True):
        _gains.ramp(channel, knots, target)
    return out


def enveloped(signal: Signal, gains_at: Callable[[Floats], Samples]) -> Signal:
    """`signal` times a smooth function of the position in frames."""
    return signal.mapped(lambda block, start: ramped(block, gains_at(edges(start, block.shape[1]))))


def steered(
    signal: Signal,
    make_steering: Callable[[], Steering],
    *,
    ahead: int = 1,
    margin: int = 0,
    key: Signal | None = None,
    change: Callable[[Samples, Samples], Samples] | None = None,
) -> Signal:
    """`signal` times the gains of a steering that hears it, or `key`, `ahead` cells early.

    The steering gets `margin` more frames at each end. So does `change`, which stands in for `ramped`.
    """
    lead = ahead * FRAMES

    def run() -> Blocks:
        steering, tape = make_steering(), Tape(signal)
        key_tape = Tape(key) if key else tape
        knots = amplitudes(steering(key_tape.span(-margin, lead + margin)))
        for start in range(0, signal.frames, BLOCK_FRAMES):
            end = start + BLOCK_FRAMES + margin
            span = tape.span(start - margin, end + (0 if key else lead))
            heard = key_tape.span(start - margin + lead, end + lead) if key else span[:, lead:]
            knots = np.concatenate([knots[-1:], amplitudes(steering(heard))])
            span = span[:, : BLOCK_FRAMES + 2 * margin]
            yield change(span, knots) if change else ramped(span[:, margin : margin + BLOCK_FRAMES], knots)

    return signal.derived(run)
