"""One measure, and what is wanted of it."""

import math
from dataclasses import dataclass

from sidechain.analysis.catalog import Measure, numeric_measure
from sidechain.errors import SidechainError
from sidechain.plugins.requests import Goal
from sidechain.plugins.tuning.trial import Trial

_DECIBELS = ("dB", "LU", "LUFS")


def value_of(measure: Measure, trial: Trial) -> float | None:
    value = trial.measurement[measure.key]
    if value is None and "_depth_" in measure.key and not trial.measurement["silent"]:
        return 0.0  # a steady tone has no modulation to measure, which is a depth of nothing
    return float(value) if isinstance(value, int | float) else None


def usual_tolerance(measure: Measure, near: float) -> float:
    """The smallest difference that matters, around the value `near`."""
    finest = 10.0 ** -(measure.digits or 0)
    if measure.unit in _DECIBELS:
        return min(0.1, max(0.01 * abs(near), 0.02))
    return max((0.001 if measure.key == "pitch_hz" else 0.01) * abs(near), finest / 2)


def warped(measure: Measure, value: float) -> float:
    """`value` on the scale where equal steps sound equal."""
    return math.log(max(value, 1e-9)) if measure.scale == "log" and "_depth_" not in measure.key else value


@dataclass(frozen=True)
class Aim:
    measure: Measure
    goal: Goal
    target: float
    tolerance: float | None

    @classmethod
    def of(cls, name: str, goal: Goal | None, target: float | None, tolerance: float | None) -> "Aim":
        measure = numeric_measure(name)
        if target is None and goal in (None, "target"):
            raise SidechainError(f"Give a `target` for {measure.key}, or the goal maximize or minimize.")
        if target is not None and goal not in (None, "target"):
            raise SidechainError(f"The goal {goal} takes no `target`. Leave out one of the two.")
        if target is not None and target <= 0 and measure.scale == "log" and "_depth_" not in measure.key:
            raise SidechainError(f"The target for {measure.key} must be above 0.")
        return cls(measure, goal or "target", target or 0, tolerance)

    @property
    def key(self) -> str:
        return self.measure.key

    def value(self, trial: Trial) -> float | None:
        return value_of(self.measure, trial)

    def margin(self, near: float) -> float:
        return self.tolerance or usual_tolerance(self.measure, near)

    def offset(self, trial: Trial) -> float | None:
        """How far above the target, on the measure's own scale."""
        value = self.value(trial)
        return None if value is None else warped(self.measure, value) - warped(self.measure, self.target)

    def loss(self, trial: Trial) -> float:
        """Less is better; infinite for a trial that cannot win."""
        value = self.value(trial)
        if value is None or trial.fault:
            return math.inf
        return {"target": abs(self.offset(trial) or 0), "minimize": value, "maximize": -value}[self.goal]

    def hits(self, trial: Trial, share: float = 1) -> bool:
        """Whether it is within `share` of the tolerance of a target."""
        value = self.value(trial)
        return not trial.fault and value is not None and abs(value - self.target) <= share * self.margin(self.target)

    def alike(self, one: Trial, other: Trial, share: float = 1) -> bool:
        first, second = self.value(one), self.value(other)
        return first is not None and second is not None and abs(first - second) <= share * self.margin(first)
