"""Recovers a parameter's meaning from the text that it shows across its travel."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sidechain.plugins.units.dial import in_unit
from sidechain.plugins.units.meaning import Curve, Meaning, implied_unit
from sidechain.plugins.units.text import INVERSE_RATIO, NOTE, RATIO, Quantity, kind_of, parse, shown

TextAt = Callable[[float], str]
Evidence = Sequence[tuple[float, str]]

MAX_CHOICES = 512
_GRID = [step / 8 for step in range(9)]
_FEW_STEPS = 24  # up to here a numeric parameter lists its steps too
_SEARCH_PRECISION = 2**-24


class Scale(NamedTuple):
    """The numeric stretch of a knob: positions in order, with numbers that only rise or only fall."""

    unit: str
    grouped: bool
    points: list[tuple[float, float]]


def probe(text_at: TextAt, steps: int, label: str) -> Meaning:
    """The meaning of a parameter with `steps` values, or 0 if it does not say."""
    stepped = 2 <= steps <= MAX_CHOICES
    evidence = [(position, text_at(position)) for position in _positions(steps if steps <= _FEW_STEPS else 0)]
    scale = find_scale(evidence)
    if scale is None or (steps == 2 and not scale.unit):
        # Words, or a short stretch of numbers among them: every text has to be found.
        evidence = [(at, text_at(at)) for at in _positions(steps)] if stepped else _every_text(text_at, evidence)
        scale = None if steps == 2 else find_scale(evidence)
    if scale is None:
        labels = tuple(dict.fromkeys(text for _, text in evidence))
        if not 2 <= len(labels) <= MAX_CHOICES:
            return Meaning("float", evidence=tuple((at, text_at(at)) for at in _GRID))
        return Meaning("toggle" if len(labels) == 2 else "choice", labels=labels, evidence=tuple(evidence))

    if not 2 <= steps <= _FEW_STEPS:
        evidence = sorted({*evidence, *_numeric_edges(text_at, evidence, scale)})
        scale = find_scale(evidence) or scale
    numbers = [number for _, number in scale.points]
    low, high = float(shown(min(numbers))), float(shown(max(numbers)))
    listed = [text for _, text in evidence if 2 <= steps <= _FEW_STEPS or number_in(text, scale) is None]
    whole = (steps >= 2 and all(number == round(number) for number in numbers)) or scale.unit == NOTE
    return Meaning(
        "int" if whole else "float",
        scale.unit or implied_unit(label, low, high),
        low,
        high,
        _curve(scale.points),
        tuple(dict.fromkeys(listed)),
        tuple(evidence),
    )


def find_scale(evidence: Evidence) -> Scale | None:
    """The scale that `evidence` shows, trying a comma as decimal and then as setting off thousands."""
    for grouped in (False, True)[: 1 + any("," in text for _, text in evidence)]:
        readings = [(position, parse(text, grouped=grouped)) for position, text in evidence]
        unit = _common_unit([quantities[0] for _, quantities in readings if quantities])
        points = [
            (position, number)
            for position, quantities in readings
            if (number := in_unit(quantities, unit)) is not None and math.isfinite(number)
        ]
        numbers = [number for _, number in points]
        ordered = numbers in (sorted(numbers), sorted(numbers, reverse=True))
        words = {text for _, text in evidence} - {text for at, text in evidence if at in dict(points)}
        if ordered and len(set(numbers)) > max(1, len(words)):
            return Scale(unit, grouped, points)
    return None


def number_in(text: str, scale: Scale) -> float | None:
    number = in_unit(parse(text, grouped=scale.grouped), scale.unit)
    return number if number is not None and math.isfinite(number) else None


def boundary(holds: Callable[[float], bool], inside: float, outside: float) -> tuple[float, float]:
    """Narrows to the last position where `holds` does and the first where it does not."""
    while abs(outside - inside) > _SEARCH_PRECISION * max(inside, outside, 1 / 64):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside, outside


def _positions(steps: int) -> list[float]:
    return [step / (steps - 1) for step in range(steps)] if steps >= 2 else _GRID


def _common_unit(quantities: list[Quantity]) -> str:
    units = [each.unit for each in quantities if each.unit]
    if not units:
        return ""
    kind = Counter(map(kind_of, units)).most_common(1)[0][0]
    of_kind = {unit for unit in units if kind_of(unit) == kind}
    if kind == "ratio":
        return RATIO if any(each.unit == RATIO and each.value != 1 for each in quantities) else INVERSE_RATIO
    if kind == "frequency":
        return "Hz"
    return "ms" if kind == "time" and len(of_kind) > 1 else min(of_kind)


def _every_text(text_at: TextAt, evidence: Evidence) -> list[tuple[float, str]]:
    """Each distinct stretch of text with its middle position; just over MAX_CHOICES of them if there are more."""
    starts = [evidence[0]]
    for (left, _), (right, right_text) in itertools.pairwise(evidence):
        while starts[-1][1] != right_text and len(starts) <= MAX_CHOICES:
            _, left = boundary(lambda position: text_at(position) == starts[-1][1], left, right)
            starts.append((left, text_at(left)))
    ends = [start for start, _ in starts[1:]] + [1.0]
    middles = [((start + end) / 2, text) for (start, text), end in zip(starts, ends, strict=True)]
    return [evidence[0], *middles[1:-1], evidence[-1]]


def _numeric_edges(text_at: TextAt, evidence: Evidence, scale: Scale) -> list[tuple[float, str]]:
    """Where the numbers end, on a knob that has a word such as "Off" beyond them."""
    positions = [position for position, _ in evidence]
    first, last = positions.index(scale.points[0][0]), positions.index(scale.points[-1][0])
    pairs = [(first, first - 1)] * (first > 0) + [(last, last + 1)] * (last < len(positions) - 1)
    edges = [
        boundary(lambda at: number_in(text_at(at), scale) is not None, positions[inside], positions[outside])[0]
        for inside, outside in pairs
    ]
    return [(edge, text_at(edge)) for edge in edges]


def _curve(points: list[tuple[float, float]]) -> Curve:
    def straight(values: list[float], tolerance: float) -> bool:
        (start, _), (end, _) = points[0], points[-1]
        return all(
            abs((value - values[0]) / (values[-1] - values[0]) - (position - start) / (end - start)) <= tolerance
            for (position, _), value in zip(points, values, strict=True)
        )

    numbers = [number for _, number in points]
    whole = all(number == round(number) for number in numbers)
    if straight(numbers, 0.02 + (0.5 / abs(numbers[-1] - numbers[0]) if whole else 0)):
        return "linear"
    return "log" if min(numbers) > 0 and straight([math.log(number) for number in numbers], 0.03) else "curved"
