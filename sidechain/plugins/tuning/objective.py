"""Several aims, constraints and a likeness as one vector of residuals, whose squares a search minimises."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.catalog import MEASURES, Measure, numeric_measure
from sidechain.errors import SidechainError
from sidechain.plugins.requests import Constraint
from sidechain.plugins.tuning.aim import Aim, usual_tolerance, value_of, warped
from sidechain.plugins.tuning.trial import Trial

_UNMEASURABLE = 1000.0
_EXTREME_PULL = 6.0
_LIMIT_STIFFNESS = 2.0
_LIKENESS_PER_DB = 4.0
_SAFE_PEAK_DB = -0.1


@dataclass(frozen=True)
class Limit:
    """A range that a measure must stay in."""

    measure: Measure
    low: float
    high: float

    @staticmethod
    def check(constraint: Constraint) -> Measure:
        measure = numeric_measure(constraint.measure)
        if (constraint.min, constraint.max, constraint.within, constraint.max_rise) == (None,) * 4:
            raise SidechainError(f"The constraint on {measure.key} needs one of min, max, within and max_rise.")
        return measure

    @classmethod
    def of(cls, constraint: Constraint, start: Trial) -> "Limit":
        measure = cls.check(constraint)
        lows, highs = [constraint.min], [constraint.max]
        if constraint.within is not None or constraint.max_rise is not None:
            if (value := value_of(measure, start)) is None:
                raise SidechainError(f"The patch has no {measure.key} to stay near: {start.reasons[measure.key]}")
            lows.append(None if constraint.within is None else value - constraint.within)
            highs += [None if rise is None else value + rise for rise in (constraint.within, constraint.max_rise)]
        low = max((each for each in lows if each is not None), default=-math.inf)
        high = min((each for each in highs if each is not None), default=math.inf)
        if low > high:
            raise SidechainError(f"The constraint on {measure.key} leaves no room: {low:g} to {high:g}.")
        return cls(measure, low, high)

    def holds(self, trial: Trial) -> bool:
        value = value_of(self.measure, trial)
        return value is not None and self.low <= value <= self.high

    def residual(self, trial: Trial) -> float:
        """Rises softly from a little inside the range, so that a search comes to rest within it."""
        if (value := value_of(self.measure, trial)) is None:
            return _UNMEASURABLE
        nearest = min(
            (each for each in (self.low, self.high) if math.isfinite(each)), key=lambda each: abs(each - value)
        )
        unit = 0.1 if self.measure.unit in ("dB", "LU", "LUFS") else usual_tolerance(self.measure, nearest)
        unit = min(unit, (self.high - self.low) / 8) or unit
        beyond = max(self.low - value, value - self.high) / unit
        return _LIMIT_STIFFNESS * float(np.logaddexp(0, 2 * (beyond + 1.5))) / 2


class Objective:
    def __init__(self, aims: Sequence[tuple[Aim, float]], limits: Sequence[Limit], start: Trial) -> None:
        """`aims` come with their weights."""
        self.aims, self.limits, self._start = aims, limits, start
        self._targets = [aim for aim, _ in aims if aim.goal == "target"]
        self._extremes = [aim for aim, _ in aims if aim.goal != "target"]
        # Clipping disqualifies a render outright; as a limit too, it gives the search a slope to follow.
        self._guides = [] if start.measurement["clipped"] else [Limit(MEASURES["peak_db"], -math.inf, _SAFE_PEAK_DB)]
        self._origins: dict[str, float] = {}

    def residuals(self, trial: Trial) -> NDArray[np.float64]:
        aims = [math.sqrt(weight) * self._residual(aim, trial) for aim, weight in self.aims]
        limits = [limit.residual(trial) for limit in (*self.limits, *self._guides)]
        broken = _UNMEASURABLE * (trial.fault in ("silent", "not finite"))
        likeness = () if trial.differences is None else _LIKENESS_PER_DB * trial.differences
        return np.concatenate([aims, limits, [broken], likeness])

    def _residual(self, aim: Aim, trial: Trial) -> float:
        value = aim.value(trial)
        if value is None:
            return _UNMEASURABLE
        if aim.goal == "target":
            tolerance = warped(aim.measure, aim.target + aim.margin(aim.target)) - warped(aim.measure, aim.target)
            return max(-_UNMEASURABLE, min((aim.offset(trial) or 0) / tolerance, _UNMEASURABLE))
        # Always falling and never 0: each further large step is worth a little less than the last.
        start = aim.value(self._start)
        origin = self._origins.setdefault(aim.key, value if start is None else start)
        steps = (warped(aim.measure, value) - warped(aim.measure, origin)) / _large_step(aim.measure, origin)
        return _EXTREME_PULL * math.exp(-math.asinh(steps if aim.goal == "maximize" else -steps) / 2)

    def cost(self, trial: Trial) -> float:
        return float(np.square(self.residuals(trial)).sum())

    def allowed(self, trial: Trial) -> bool:
        return not trial.fault and all(limit.holds(trial) for limit in self.limits)

    def standing(self, trial: Trial) -> tuple[bool, bool, float]:
        """Less is better: first be allowed, then hit every target, then cost little."""
        return not self.allowed(trial), not all(aim.hits(trial) for aim in self._targets), self.cost(trial)

    def done(self, trial: Trial) -> bool:
        on_target = all(aim.hits(trial, 0.7) for aim in self._targets)
        return not self._extremes and self.allowed(trial) and on_target and distance_db(trial) <= self._close_enough_db

    @property
    def _close_enough_db(self) -> float:
        return max(0.02 * distance_db(self._start), 0.02)

    def met(self, aim: Aim, trial: Trial) -> bool:
        """A target is met when hit; an extreme when the measure has really moved the way asked."""
        if aim.goal == "target":
            return aim.hits(trial)
        return aim.loss(trial) < aim.loss(self._start) and not aim.alike(self._start, trial)


def distance_db(trial: Trial) -> float:
    return 0 if trial.differences is None else float(np.linalg.norm(trial.differences))


def _large_step(measure: Measure, near: float) -> float:
    """A change that anyone would hear, on the measure's own scale."""
    if warped(measure, 2) != 2:
        return math.log(2)
    return {"dB": 6, "LU": 6, "LUFS": 6, "Hz": 300, "cents": 30, "%": 5}.get(measure.unit, max(0.25, abs(near) / 2))
