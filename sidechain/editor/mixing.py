"""Sums signals of any rates and channel counts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sidechain.audio.reader import BLOCK_FRAMES, _resampled
from sidechain.audio.speakers import Speakers, speakers_of
from sidechain.editor import _mix
from sidechain.effects import Signal
from sidechain.effects.effect import amplitude
from sidechain.effects.signal import Blocks

Matrix = NDArray[np.float32]
"""Gains, by output and then input channel."""

_HALF_POWER = math.sqrt(0.5)
_SETTLING_FRAMES = 2048  # at the lower rate; longer than the resampler's filter


def speakers(signal: Signal) -> Speakers:
    return signal.speakers or speakers_of(signal.channels)


def routing(source: Speakers, target: Speakers, gain_db: float = 0.0, pan: float = 0.0) -> Matrix:
    """Mono goes to both sides of stereo at full level, and stereo to mono is the mean. Surround folds down as ITU-R
    BS.775 has it. Panning turns the other side down, so the centre leaves the level alone."""
    if len(source) == len(target):
        matrix = np.eye(len(source))
    elif len(target) == 1:
        matrix = routing(source, ("FL", "FR")).mean(axis=0, keepdims=True, dtype=np.float64)
    elif len(source) == 1 and (pan or "FC" not in target):
        matrix = np.eye(len(target), 2).sum(axis=1, keepdims=True)
    else:
        matrix = np.zeros((len(target), len(source)))
        for channel, name in enumerate(source):
            if name and name in target:
                matrix[target.index(name), channel] = 1
            elif not name:
                matrix[channel % len(target), channel] = 1
            elif name != "LFE":
                sides = [0] if "L" in name else [1] if "R" in name else [0, 1]
                matrix[sides, channel] = _HALF_POWER
    if pan:
        far_side = "L" if pan > 0 else "R"
        matrix[[row for row, name in enumerate(target) if far_side in name and name != "LFE"]] *= 1 - abs(pan)
    return (matrix * amplitude(gain_db)).astype(np.float32)


def summed(parts: Sequence[tuple[Signal, Matrix]], sample_rate: int, target: Speakers, frames: int) -> Signal:
    """Each signal through its matrix. Those at another rate are summed first, and resampled once."""
    own = [part for part in parts if part[0].sample_rate == sample_rate]
    unchanged = np.eye(len(target), dtype=np.float32)
    for rate in sorted({signal.sample_rate for signal, _ in parts} - {sample_rate}):
        group = [part for part in parts if part[0].sample_rate == rate]
        longest = max(signal.frames for signal, _ in group)
        own.append((at_rate(summed(group, rate, target, longest), sample_rate), unchanged))
    if len(own) == 1 and np.array_equal(own[0][1], unchanged):
        return replace(own[0][0].part(0, frames), speakers=target)

    def read(start: int, end: int) -> Blocks:
        streams = [(signal.blocks(start, min(end, signal.frames)), matrix) for signal, matrix in own]
        for first in range(start, end, BLOCK_FRAMES):
            total = np.zeros((len(target), min(BLOCK_FRAMES, end - first)), np.float32)
            for stream, matrix in streams:
                if (block := next(stream, None)) is not None:
                    _mix.add(total, block, matrix)
            yield total

    return Signal(sample_rate, len(target), frames, read, all(signal.seekable for signal, _ in own), target)


def conformed(signal: Signal, sample_rate: int, target: Speakers) -> Signal:
    frames = round(signal.frames * sample_rate / signal.sample_rate)
    return summed([(signal, routing(speakers(signal), target))], sample_rate, target, frames)


def at_rate(signal: Signal, sample_rate: int) -> Signal:
    """A range of the result is what the whole would hold there."""
    common = math.gcd(signal.sample_rate, sample_rate)
    step_in, step_out = signal.sample_rate // common, sample_rate // common
    margin = -(-_SETTLING_FRAMES // min(step_in, step_out))

    def read(start: int, end: int) -> Blocks:
        first, last = start // step_out - margin, -(-end // step_out) + margin
        source = signal.part(first * step_in, last * step_in)
        converted = source.derived(
            lambda: _resampled(source.blocks(), signal.sample_rate, sample_rate, signal.channels),
            (last - first) * step_out,
        )
        return converted.blocks(start - first * step_out, end - first * step_out)

    frames = round(signal.frames * sample_rate / signal.sample_rate)
    return replace(signal, sample_rate=sample_rate, frames=frames, read=read)
