"""A parameter seen in real units."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

from sidechain.errors import SidechainError, unknown_name
from sidechain.plugins.units.meaning import Meaning
from sidechain.plugins.units.text import Quantity, convert, kind_of, parse_typed, plain, shown

_SWITCH_WORDS = {**dict.fromkeys(("off", "false", "no", "0"), 0), **dict.fromkeys(("on", "true", "yes", "1"), 1)}


class Landing(NamedTuple):
    value: float
    clamped: bool = False


class Dial(ABC):
    """Converts among three things: the plugin's own *value*, the knob's *position* from 0 to 1, and the *real* number.

    A dial holds for one mode of the plugin. Errors leave the parameter's name to the caller.
    """

    meaning: Meaning
    choices: dict[str, float]
    """The value of each of the meaning's labels."""
    steps: int
    """How many values there are; 0 when continuous."""

    @abstractmethod
    def text(self, value: float) -> str: ...

    @abstractmethod
    def real(self, value: float) -> float | None:
        """None where the text is a word or infinite."""

    @abstractmethod
    def position(self, value: float) -> float: ...

    @abstractmethod
    def at_position(self, position: float) -> float: ...

    @abstractmethod
    def _land(self, quantity: Quantity) -> Landing | None:
        """The value nearest to `quantity`; None if its unit does not fit."""

    def at_real(self, real: float) -> Landing:
        landing = self._land(Quantity(real, self.meaning.unit))
        if landing is None:
            raise SidechainError(f"it has no numeric scale. {self._accepted()}")
        return landing

    def at_choice(self, label: str) -> Landing:
        value = self._labelled(label)
        if value is not None:
            return Landing(value)
        if not self.choices:
            raise SidechainError(f"it has no choices. {self._accepted()}")
        raise unknown_name("choice", label, self.choices)

    def at_text(self, text: str) -> Landing:
        if (value := self._labelled(text)) is not None:
            return Landing(value)
        if self.meaning.min is None:
            return self.at_choice(text)
        quantity = parse_typed(text)
        if quantity is None:
            raise SidechainError(f"{text[:80]!r} is not a value. {self._accepted()}")
        if (landing := self._land(quantity)) is None:
            raise SidechainError(f"{text[:80]!r} is in the wrong kind of unit. {self._accepted()}")
        return landing

    def at_perceptual(self, fraction: float) -> float:
        """The value `fraction` of the way along a scale whose equal steps sound equal."""
        if self.meaning.kind in ("choice", "toggle") and self.choices:
            return list(self.choices.values())[round(fraction * (len(self.choices) - 1))]
        ratio = self._hidden_ratio
        return self.at_position(fraction if ratio == 1 else (ratio**fraction - 1) / (ratio - 1))

    def perceptual(self, value: float) -> float:
        """The inverse of `at_perceptual`."""
        if self.meaning.kind in ("choice", "toggle") and self.choices:
            values = list(self.choices.values())
            nearest = min(values, key=lambda each: (self.text(each) != self.text(value), abs(each - value)))
            return values.index(nearest) / max(1, len(values) - 1)
        ratio, position = self._hidden_ratio, self.position(value)
        return position if ratio == 1 else math.log1p(position * (ratio - 1)) / math.log(ratio)

    @cached_property
    def _hidden_ratio(self) -> float:
        """End over start of a knob that is linear in something heard by ratios; else 1."""
        meaning = self.meaning
        if meaning.curve != "linear" or meaning.min is None or meaning.max is None or meaning.min < 0:
            return 1
        by_ratios = kind_of(meaning.unit) in ("frequency", "time", "ratio") or meaning.max >= 50 * meaning.min > 0
        if not by_ratios or meaning.max < 4 * meaning.min or meaning.unit == "%":
            return 1
        ratio = meaning.max / max(meaning.min, meaning.max / (10_000 if meaning.min else 1000))
        rises = (self.real(self.at_position(0.25)) or 0) <= (self.real(self.at_position(0.75)) or 0)
        return ratio if rises else 1 / ratio

    def _labelled(self, label: str) -> float | None:
        if label in self.choices:
            return self.choices[label]
        asked = _folded(label)
        for each, value in self.choices.items():
            if _folded(each) == asked:
                return value
        if self.meaning.kind == "toggle" and asked in _SWITCH_WORDS:
            values = list(self.choices.values())
            words = [_SWITCH_WORDS.get(_folded(each)) for each in self.choices]
            if words in ([0, 1], [1, 0]):
                return values[words.index(_SWITCH_WORDS[asked])]
        return None

    def _accepted(self) -> str:
        meaning, ways = self.meaning, []
        if meaning.min is not None and meaning.max is not None:
            bare = "" if meaning.unit else " (it shows no unit)"
            ways.append(f"{shown(meaning.min, meaning.unit)} to {shown(meaning.max, meaning.unit)}{bare}")
        if self.choices:
            ways.append(f"a choice of {', '.join(list(self.choices)[:32])}")
        return f"It takes {', or '.join(ways) or 'normalized, 0 to 1'}."


def in_unit(quantities: tuple[Quantity, ...], unit: str) -> float | None:
    """The first of `quantities` that can be given in `unit`."""
    return next((value for each in quantities if (value := convert(each, unit)) is not None), None)


def _folded(label: str) -> str:
    return plain(label).casefold().replace(" ", "").replace("∞", "inf")
