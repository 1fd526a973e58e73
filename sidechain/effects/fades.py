"""Fades over the whole of their input."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.effects import _filters, cells
from sidechain.effects.effect import Context, Effect, amplitude, meaning, within
from sidechain.effects.signal import Blocks, Signal

Curve = Annotated[
    Literal["linear", "equal_power", "s_curve", "exponential"], meaning("exponential is a straight line in dB")
]
_SILENCE_DB = -120
_EXPONENTIAL_RANGE = 1000  # 60 dB


def _rising(curve: Curve, along: Samples) -> Samples:
    if curve == "exponential":
        return np.asarray(np.expm1(along * np.float32(np.log(_EXPONENTIAL_RANGE))) / np.float32(_EXPONENTIAL_RANGE - 1))
    if curve == "linear":
        return along
    quarter_wave: Samples = np.sin(along * np.float32(np.pi / 2))
    return quarter_wave if curve == "equal_power" else quarter_wave * quarter_wave


def _faded(signal: Signal, gains_at: Callable[[Samples], Samples], *, backwards: bool = False) -> Signal:
    """`gains_at` takes the place of each frame: 0 for the first and 1 for the last, or the reverse."""
    last = max(1, signal.frames - 1)

    def fade(block: Samples, start: int) -> Samples:
        counts = np.arange(block.shape[1], dtype=np.float32)
        return block * gains_at(((last - start) - counts if backwards else start + counts) / np.float32(last))

    return signal.mapped(fade)


class FadeIn(Effect, frozen=True, kw_only=True):
    """Rises from silence."""

    curve: Curve = "linear"

    def process(self, signal: Signal, context: Context) -> Signal:
        return _faded(signal, lambda along: _rising(self.curve, along))


class FadeOut(Effect, frozen=True, kw_only=True):
    """Falls to silence."""

    curve: Curve = "linear"

    def process(self, signal: Signal, context: Context) -> Signal:
        return _faded(signal, lambda along: _rising(self.curve, along), backwards=True)


class AdjustableFade(Effect, frozen=True, kw_only=True):
    """Moves from one gain to another."""

    start_db: Annotated[float, within(_SILENCE_DB, 40, "-120 is silence")] = 0.0
    end_db: Annotated[float, within(_SILENCE_DB, 40, "-120 is silence")] = -120.0
    curve: Curve = "s_curve"
    bend: Annotated[float, within(-1, 1, "over 0 is louder in the middle")] = 0.0

    def process(self, signal: Signal, context: Context) -> Signal:
        low, high = sorted(amplitude(each) * (each > _SILENCE_DB) for each in (self.start_db, self.end_db))

        def gains_at(along: Samples) -> Samples:
            along = along ** np.float32(4**-self.bend) if self.bend else along
            if self.curve == "exponential" and low:
                return np.asarray(np.float32(low) * np.exp(along * np.float32(np.log(high / low))))
            return np.float32(low) + np.float32(high - low) * _rising(self.curve, along)

        return _faded(signal, gains_at, backwards=self.end_db < self.start_db)


class StudioFadeOut(Effect, frozen=True, kw_only=True):
    """Falls to silence on an S-curve while the treble closes, as if the sound were moving away."""

    def process(self, signal: Signal, context: Context) -> Signal:
        def run() -> Blocks:
            states = np.zeros((signal.channels, 4), np.float32)
            for start, block in signal.placed_blocks():
                along = np.minimum(1, cells.edges(start, block.shape[1]) / signal.frames)
                top_hz = 0.49 * signal.sample_rate
                slopes = np.tan(np.pi * top_hz * (100 / top_hz) ** along / signal.sample_rate).astype(np.float32)
                out = np.empty_like(block)
                for pair in cells.pairs(signal.channels):
                    knots = np.tile(slopes, (2, 1))
                    _filters.sweep(block[pair], knots, np.sqrt(2), 0, 0, 1, states[pair.start], out[pair])
                # The filter eases in, so that the fade joins what precedes it without a step.
                eased = np.minimum(1, 20 * along).astype(np.float32)
                yield block + cells.ramped(out - block, eased)

        return FadeOut(curve="s_curve").process(signal.derived(run), context)
