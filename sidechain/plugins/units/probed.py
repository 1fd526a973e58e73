"""The dial of a parameter that is known only by its value text."""

import math
from collections.abc import Callable

from sidechain.plugins.units.dial import Dial, Landing, in_unit
from sidechain.plugins.units.meaning import Meaning
from sidechain.plugins.units.probe import Scale, TextAt, boundary, find_scale, number_in
from sidechain.plugins.units.text import Quantity, convert, parse

_EDGE_MARGIN = 0.004  # of a stretch of equal text, kept clear so that rounding cannot leave it


class ProbedDial(Dial):
    """Its values are positions. The plugin's own text-to-value parser is never asked: many are wrong."""

    def __init__(self, meaning: Meaning, text_at: TextAt, steps: int, default: float) -> None:
        self.meaning, self._text_at, self._default = meaning, text_at, default
        self._true_steps = steps
        positions = {text: position for position, text in reversed(meaning.evidence)}
        positions |= {text: position for position, text in meaning.evidence[-1:] if position == 1}
        self.choices = {label: positions[label] for label in meaning.labels}
        self.steps = steps or (len(self.choices) if meaning.kind in ("choice", "toggle") else 0)
        self._scale = None if meaning.min is None else find_scale(meaning.evidence)

    def text(self, value: float) -> str:
        return self._text_at(value)

    def real(self, value: float) -> float | None:
        return None if self._scale is None else self._number_at(value, self._scale)

    def position(self, value: float) -> float:
        return value

    def at_position(self, position: float) -> float:
        steps = self._true_steps
        return round(position * (steps - 1)) / (steps - 1) if steps >= 2 else position

    def _number_at(self, position: float, scale: Scale) -> float | None:
        number = number_in(self._text_at(position), scale)
        if number is None and scale.points[0][1] * scale.points[-1][1] < 0:
            # A word at the middle of a bipolar knob, such as "C", is its zero.
            return 0.0 if scale.points[0][0] < position < scale.points[-1][0] else None
        return number

    def _land(self, quantity: Quantity) -> Landing | None:
        if self._scale is None:
            return None
        scale, target = self._scale, convert(quantity, self.meaning.unit)
        if target is None:
            scale, target = self._second_scale(self._scale, quantity.unit), quantity.value
            if len({number for _, number in scale.points}) < 2:
                return None
        for value in self.choices.values():
            if math.isinf(target) and in_unit(parse(self._text_at(value)), scale.unit) == target:
                return Landing(value)

        sign = 1 if scale.points[-1][1] > scale.points[0][1] else -1
        rising = [(position, sign * number) for position, number in scale.points]
        (first, lowest), (last, highest) = rising[0], rising[-1]
        target *= sign
        if not lowest < target < highest:
            end, limit = (first, lowest) if target <= lowest else (last, highest)
            return Landing(self.at_position(end), clamped=not math.isclose(target, limit, rel_tol=1e-5, abs_tol=1e-9))

        def number_at(position: float) -> float:
            number = self._number_at(self.at_position(position), scale)
            # A word amid the numbers counts as the number sampled nearest to it.
            return min(rising, key=lambda point: abs(point[0] - position))[1] if number is None else sign * number

        return Landing(self.at_position(self._search(number_at, rising, target)))

    def _second_scale(self, scale: Scale, unit: str) -> Scale:
        """The scale of the dB in a text such as "50% (-6.0 dB)"."""
        points = []
        for position, text in self.meaning.evidence:
            number = in_unit(parse(text, grouped=scale.grouped)[1:], unit)
            if number is not None:
                points.append((position, max(-1e9, min(number, 1e9))))
        return Scale(unit, scale.grouped, points)

    def _search(self, number_at: Callable[[float], float], points: list[tuple[float, float]], target: float) -> float:
        """The position of `target`, finer than the text shows it.

        Text rounds, so where it changes the true value is halfway between the two numbers shown. The two ends of the
        stretch that shows the nearest number are found that way, and the position is interpolated between them.
        """

        def edge(passed: Callable[[float], bool]) -> tuple[float, float, float]:
            """Where the numbers come to satisfy `passed`, and those shown on either side."""
            after = next((index for index, (_, number) in enumerate(points) if passed(number)), None)
            if after is None or after == 0:
                position, number = points[-1 if after is None else 0]
                return position, number, number
            below, above = boundary(lambda at: not passed(number_at(at)), points[after - 1][0], points[after][0])
            return (below + above) / 2, number_at(below), number_at(above)

        crossing = edge(lambda number: number >= target)
        _, below, above = crossing
        if above - target <= target - below:
            nearest, start, end = above, crossing, edge(lambda number: number > above)
        else:
            nearest, start, end = below, edge(lambda number: number >= below), crossing
        low, high = (start[1] + start[2]) / 2, (end[1] + end[2]) / 2
        if self.meaning.curve == "log" and low * high > 0:
            low, high, target = (math.log(abs(each)) for each in (low, high, target))
        fraction = (target - low) / (high - low) if high != low and not self._true_steps else 0.5
        position = start[0] + (end[0] - start[0]) * min(max(fraction, _EDGE_MARGIN), 1 - _EDGE_MARGIN)

        # 0 dB should be exactly the plugin's 0 dB.
        closeness = max((end[0] - start[0]) * _EDGE_MARGIN, 2e-7 * position)
        for tidy in (self._default, round(position, 3), position):
            if abs(tidy - position) <= closeness and abs(number_at(tidy) - nearest) <= 1e-9 * abs(nearest):
                return tidy
        return position
