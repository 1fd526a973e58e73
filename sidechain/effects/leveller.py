"""Rides the gain as an engineer would, so that every speaker and passage is about as loud."""

from typing import Annotated, ClassVar

import numpy as np

from sidechain.analysis.loudness import STEPS_PER_S, Loudness
from sidechain.analysis.meter import Floats, centred_mean, powers_db
from sidechain.audio.buffer import Samples
from sidechain.effects import cells
from sidechain.effects.effect import Context, Effect, Presets, within
from sidechain.effects.metering import measured
from sidechain.effects.signal import Signal

STEP_S = 0.1
_OVER_FLOOR_DB = 9
_UNDER_LOUDEST_DB = 36
_UNDER_NEIGHBOURS_DB = 16
_NATURAL_DB = 1.5  # changes this small are how people speak


def passage_levels(loudness: Loudness, window_s: float) -> tuple[Floats, Floats, Floats]:
    """The steps in which something sounds, their powers, and the level in dB of the passage around each."""
    powers = loudness.powers(STEP_S)[:: round(STEP_S * STEPS_PER_S)]
    levels = powers_db(powers)
    live = levels[levels > -120]
    if len(live) < 10:
        return np.empty(0), np.empty(0), np.empty(0)
    floor_db, top_db = np.percentile(live, (5, 98))
    # Breaths and the ends of words are not passages: they lie far under something within half a second.
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(levels, 4, "edge"), 9).max(axis=1)
    bar_db = max(min(floor_db + _OVER_FLOOR_DB, top_db - 6), top_db - _UNDER_LOUDEST_DB)
    steps = np.flatnonzero((levels > bar_db) & (levels > nearby - _UNDER_NEIGHBOURS_DB))
    # A median keeps the edge where one speaker hands over to another, which a mean would smear.
    side = round(window_s / STEP_S / 2)
    sounding = np.pad(levels[steps], side, "symmetric").astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(sounding, 2 * side + 1)
    medians = np.concatenate([np.median(windows[at : at + 4096], axis=1) for at in range(0, len(windows), 4096)])
    return steps.astype(np.float64), powers[steps], medians


class Leveller(Effect, frozen=True, kw_only=True):
    """Evens out speakers and passages slowly, without compressing words or raising pauses on their own."""

    amount: Annotated[float, within(0, 1, "the share of each difference that is taken out")] = 0.9
    max_gain_db: Annotated[float, within(0, 30, "up or down")] = 12.0
    window_s: Annotated[float, within(1, 60, "shorter changes are left alone")] = 3.0

    presets: ClassVar[Presets] = {
        "speech": {},
        "music": {"amount": 0.5, "max_gain_db": 6, "window_s": 15},
    }

    def passes(self, context: Context) -> int:
        return 2

    def process(self, signal: Signal, context: Context) -> Signal:
        steps, powers, levels = passage_levels(measured(signal, ["lufs"]).meter(Loudness), self.window_s)
        if not len(steps) or not self.amount or not self.max_gain_db:
            return signal
        errors = np.mean(np.percentile(levels, (15, 85))) - levels
        errors *= np.minimum(1, (errors / (2 * _NATURAL_DB)) ** 2)
        gains_db = np.clip(self.amount * errors, -self.max_gain_db, self.max_gain_db)
        gains_db -= 10 * np.log10(np.average(10 ** (gains_db / 10), weights=powers))
        every_step = np.arange(signal.duration_s / STEP_S + 1)
        curve = np.interp(every_step, steps, gains_db)
        # The gain is down before a loud passage begins, and eases more where the window is long.
        easing = 1 + 2 * round(self.window_s / STEP_S / 25)
        curve = np.lib.stride_tricks.sliding_window_view(np.pad(curve, easing // 2, "edge"), easing).min(axis=1)
        curve = centred_mean(centred_mean(curve, easing), easing)
        context.notes.append(f"Rode the gain between {curve.min():+.1f} and {curve.max():+.1f} dB.")
        positions = (every_step + 0.5) * STEP_S * signal.sample_rate

        def gains_at(edges: Floats) -> Samples:
            near = slice(
                max(0, int(np.searchsorted(positions, edges[0])) - 1), np.searchsorted(positions, edges[-1]) + 1
            )
            return cells.amplitudes(np.interp(edges, positions[near], curve[near]))

        return cells.enveloped(signal, gains_at)
