"""How much each parameter moves a measure, from renders with one parameter changed at a time."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sidechain.analysis.catalog import Measure
from sidechain.plugins.tuning.aim import usual_tolerance, value_of
from sidechain.plugins.tuning.trial import Trial

LEVEL = "rms_db"
_REACH = 0.25
_CHOICES_TRIED = 4
_MUTED_DB = 40
_DEVIATIONS = 5  # the range of a few noisy renders seldom passes this many standard deviations


@dataclass(frozen=True)
class Effect:
    change: float
    """In the measure's unit, from the lower setting to the higher: positive when turning up raises it. 0 when it is
    too small to matter, or to tell from randomness."""
    raising: float
    lowering: float
    """The coordinates that gave the most and the least."""
    caveat: str | None


def coordinates_to_try(start: float, steps: int, *, ordered: bool) -> list[float]:
    """Half of a knob's travel around where it is, or a spread of a switch's positions."""
    if steps and (not ordered or steps <= _CHOICES_TRIED):
        return list(np.round(np.linspace(0, steps - 1, min(steps, _CHOICES_TRIED))) / max(1, steps - 1))
    low = min(max(0.0, start - _REACH), 1 - 2 * _REACH)
    return [low, low + 2 * _REACH]


def randomness(measure: Measure, repeats: Sequence[Trial]) -> float:
    """The largest difference that the plugin makes by itself."""
    values = [value for trial in repeats if (value := value_of(measure, trial)) is not None]
    return _DEVIATIONS * statistics.stdev(values) if len(values) > 1 else 0


def effect_of(
    measure: Measure, start: Trial, tried: Sequence[tuple[float, Trial]], noise: float, *, switch: bool
) -> Effect:
    """`tried` pairs coordinates with their renders, the start among them."""
    mutes = [
        trial for _, trial in tried if _is_muted(trial, start, by_level=switch or measure.unit not in ("dB", "LUFS"))
    ]
    bypasses = switch and any(trial.identical for _, trial in tried) and not start.identical
    values = [
        (value, coordinate)
        for coordinate, trial in tried
        if trial not in mutes and trial.fault != "not finite" and (value := value_of(measure, trial)) is not None
    ]
    caveat = "bypasses" if bypasses else "mutes" if mutes else None
    if not values:
        return Effect(0, 0, 0, caveat)
    (most, raising), (least, lowering) = max(values), min(values)
    if most - least <= max(noise, usual_tolerance(measure, most) / 2):
        return Effect(0, raising, lowering, caveat)
    return Effect(math.copysign(most - least, raising - lowering), raising, lowering, caveat)


def agreed(one: Effect, other: Effect) -> Effect:
    """What two measurements of one parameter both show."""
    lesser = min(one, other, key=lambda each: abs(each.change))
    return lesser if one.change * other.change > 0 else replace(lesser, change=0)


def _is_muted(trial: Trial, start: Trial, *, by_level: bool) -> bool:
    level, start_level = trial.measurement[LEVEL], start.measurement[LEVEL]
    if not isinstance(level, float) or trial.measurement["silent"]:
        return not start.measurement["silent"]
    return by_level and isinstance(start_level, float) and level < start_level - _MUTED_DB
