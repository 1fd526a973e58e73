"""Plays a signal at another speed, as tape does."""

import math
from functools import lru_cache

import numpy as np

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import _spectral, fir
from sidechain.effects.signal import Blocks, Signal, Tape

_PHASES = 128


def played_at(signal: Signal, speed: float, frames: int) -> Signal:
    """`frames` of `signal` read `speed` times as fast."""

    def run() -> Blocks:
        import soxr

        streams = [soxr.ResampleStream(speed, 1, 1, dtype="float32") for _ in range(signal.channels)]
        for start, block in signal.placed_blocks():
            last = start + block.shape[1] == signal.frames
            yield np.array([stream.resample_chunk(each, last) for stream, each in zip(streams, block, strict=True)])

    return signal.part(0, frames) if speed == 1 else signal.derived(run, frames)


@lru_cache(maxsize=4)
def _taps(speed: float) -> Samples:
    side = 32 * math.ceil(speed / 1.5)
    distances = np.arange(1 - side, side + 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    return fir.low_pass(distances, 0.47 / speed, side, 9.0)


def played_along(signal: Signal, outputs: Floats, inputs: Floats) -> Signal:
    """`signal` read at a changing speed, so that each of `inputs` is heard at the frame in `outputs`."""
    frames = round(outputs[-1])
    widest = _taps(max(1.0, 1.05 * float(np.max(np.diff(inputs) / np.diff(outputs))))).shape[1] // 2

    def run() -> Blocks:
        tape = Tape(signal)
        for start in range(0, frames, BLOCK_FRAMES):
            positions = np.interp(np.arange(start, min(frames, start + BLOCK_FRAMES) + 1.0), outputs, inputs)
            fastest = max(1.0, positions[1] - positions[0], positions[-1] - positions[-2])
            taps = _taps(1.04 ** math.ceil(math.log(fastest, 1.04)))
            first = math.floor(positions[0]) - widest
            span = tape.span(first, math.ceil(positions[-1]) + widest + 2)
            positions -= first + taps.shape[1] // 2 - 1
            out = np.empty((signal.channels, len(positions) - 1), np.float32)
            for channel, target in zip(span, out, strict=True):
                _spectral.read_at(channel, positions, taps, target)
            yield out

    return signal.derived(run, frames)
