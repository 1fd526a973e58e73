"""Effects that change when things are heard, and at what pitch."""

from dataclasses import replace
from typing import Annotated

from sidechain.audio.reader import BLOCK_FRAMES, _resampled
from sidechain.effects.effect import Context, Effect, within
from sidechain.effects.signal import Blocks, Signal


def stretched(signal: Signal, *, speed: float = 1.0, semitones: float = 0.0) -> Signal:
    """`signal` played `speed` times as fast, `semitones` higher than it was. Each leaves the other alone."""
    raise NotImplementedError


class Reverse(Effect, frozen=True, kw_only=True):
    """Plays the audio backwards."""

    passes = 2

    def process(self, signal: Signal, context: Context) -> Signal:
        def read(start: int, end: int) -> Blocks:
            for first in range(start, end, BLOCK_FRAMES):
                yield signal.samples(signal.frames - min(end, first + BLOCK_FRAMES), signal.frames - first)[:, ::-1]

        return replace(signal, read=read)


class ChangeSpeed(Effect, frozen=True, kw_only=True):
    """Plays faster or slower as tape does, so that the pitch changes too."""

    speed: Annotated[float, within(0.05, 20, "2 is twice as fast and an octave higher")]
    changes_length = True

    def process(self, signal: Signal, context: Context) -> Signal:
        rate, frames = signal.sample_rate, max(1, round(signal.frames / self.speed))
        return signal.derived(
            lambda: _resampled(signal.blocks(), round(rate * self.speed), rate, signal.channels), frames
        )
