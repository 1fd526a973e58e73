"""Rides the gain as an engineer would: one setting for each speaker or passage, changed in the pause before it."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.loudness import STEPS_PER_S, Loudness
from sidechain.analysis.meter import Floats, centred_mean, powers_db
from sidechain.audio.buffer import Samples
from sidechain.effects import _gains, cells
from sidechain.effects.effect import Context, Effect, Presets, within
from sidechain.effects.signal import Signal

_STEP_S = 0.1
_OVER_FLOOR_DB, _UNDER_LOUDEST_DB, _UNDER_NEIGHBOURS_DB = 8, 36, 14
_NATURAL_DB = 2.0  # changes this small are how people speak


@dataclass(frozen=True)
class Passages:
    """The steps in which something sounds, the power of each, and the level of the passage that it belongs to."""

    steps: NDArray[np.intp]
    powers: Floats
    levels_db: Floats

    @property
    def spread_db(self) -> float:
        return float(np.ptp(np.percentile(self.levels_db, (2, 98)))) if len(self.steps) else 0.0


def passages(loudness: Loudness, shortest_s: float) -> Passages:
    powers = loudness.powers(_STEP_S)[:: round(_STEP_S * STEPS_PER_S)]
    levels = powers_db(powers)
    live = levels[levels > -120]
    if len(live) < 10:
        return Passages(np.empty(0, np.intp), np.empty(0), np.empty(0))
    floor_db, top_db = np.percentile(live, (5, 98))
    # Breaths and the ends of words are not passages: they lie far under something within half a second.
    bar_db = max(min(floor_db + _OVER_FLOOR_DB, top_db - 6), top_db - _UNDER_LOUDEST_DB)
    nearby = cells.sliding_max(np.pad(levels, 4, "edge"), 9)
    steps = np.flatnonzero((levels > bar_db) & (levels > nearby - _UNDER_NEIGHBOURS_DB))
    syllables = cells.sliding_max(np.pad(levels, 1, "edge"), 3)[steps] - (top_db - 48)
    prices = np.interp(np.diff(steps, prepend=0), (1, 4), (1.5, 1)) * shortest_s / _STEP_S
    changes = np.zeros(len(steps), np.uint8)
    _gains.find_changes(syllables.astype(np.float32), prices.astype(np.float32), 12, changes)
    numbers = np.cumsum(changes, dtype=np.intp)
    means = np.bincount(numbers, powers[steps]) / np.maximum(1, np.bincount(numbers))
    return Passages(steps, powers[steps], powers_db(means)[numbers])


class Leveller(Effect, frozen=True, kw_only=True):
    """Evens out speakers and passages, without compressing words or raising pauses on their own."""

    amount: Annotated[float, within(0, 1, "the share of each difference that is taken out")] = 1.0
    max_gain_db: Annotated[float, within(0, 30, "up or down")] = 12.0
    passage_s: Annotated[float, within(1, 60, "a change of 6 dB counts once it lasts a third of this")] = 4.0

    presets: ClassVar[Presets] = {"speech": {}, "music": {"amount": 0.5, "max_gain_db": 6, "passage_s": 30}}

    def passes(self, context: Context) -> int:
        return 2

    def process(self, signal: Signal, context: Context) -> Signal:
        found = passages(context.measured(signal, "lufs").meter(Loudness), self.passage_s)
        if not len(found.steps) or not np.ptp(found.levels_db) or not self.amount or not self.max_gain_db:
            return signal
        errors = np.mean(np.percentile(found.levels_db, (15, 85))) - found.levels_db
        errors *= np.minimum(1, (errors / _NATURAL_DB) ** 2)
        gains_db = np.clip(self.amount * errors, -self.max_gain_db, self.max_gain_db)
        gains_db -= 10 * np.log10(np.average(10 ** (gains_db / 10), weights=found.powers))
        every_step = np.arange(signal.duration_s / _STEP_S + 1)
        curve = np.interp(every_step, found.steps, gains_db)
        # The gain is down before a loud passage begins, and eases more where passages are long.
        easing = 1 + 2 * max(1, round(self.passage_s / 3))
        curve = centred_mean(-cells.sliding_max(np.pad(-curve, easing // 2, "edge"), easing), easing)
        context.note(f"Rode the gain between {curve.min():+.1f} and {curve.max():+.1f} dB.")
        positions = (every_step + 0.5) * _STEP_S * signal.sample_rate

        def gains_at(edges: Floats) -> Samples:
            first, last = np.searchsorted(positions, edges[[0, -1]])
            near = slice(max(0, first - 1), last + 1)
            return cells.amplitudes(np.interp(edges, positions[near], curve[near]))

        return cells.enveloped(signal, gains_at)
