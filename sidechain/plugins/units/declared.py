"""The dial of an LV2 port, whose value is in the unit that its description declares."""

import math
import re
from dataclasses import dataclass, field

from sidechain.plugins.units.dial import Dial, Landing
from sidechain.plugins.units.meaning import Curve, Meaning, implied_unit
from sidechain.plugins.units.text import Quantity, convert, kind_of, shown

AMPLITUDE = "amplitude"
_LOG_FLOOR = 1e-4  # of the maximum, where a logarithmic port starts at 0


@dataclass(frozen=True)
class Port:
    label: str
    low: float
    high: float
    default: float
    unit: str = ""
    """A unit's usual name, or AMPLITUDE for a gain factor, which is shown in dB."""
    logarithmic: bool = False
    integer: bool = False
    toggle: bool = False
    enumeration: bool = False
    points: dict[str, float] = field(default_factory=dict)


class DeclaredDial(Dial):
    def __init__(self, port: Port) -> None:
        self._port = port
        self._in_db = port.unit == AMPLITUDE and port.low >= 0
        self._listed = port.toggle or (port.enumeration and bool(port.points))
        self._log = port.logarithmic and port.high > port.low >= 0 and not self._listed
        self._offset = 0 if port.low > 0 else port.high * _LOG_FLOOR
        self._is_factor = not port.unit and not port.integer and _looks_like_a_gain_factor(port)
        self.choices = {"Off": 0, "On": port.high or 1} if port.toggle else port.points
        self.steps = len(self.choices) if self._listed else round(port.high - port.low) + 1 if port.integer else 0
        if self._listed:
            self.meaning = Meaning("toggle" if self.steps == 2 else "choice", labels=tuple(self.choices))
            return
        low, high, unit = port.low, port.high, "" if port.unit == AMPLITUDE else port.unit
        curve: Curve = "log" if self._log else "linear"
        if self._in_db:
            self.choices = self.choices | ({} if port.low else {"-inf dB": 0})
            low, high, unit = _db(port.low or self._offset), _db(port.high), "dB"
            curve = "linear" if self._log and port.low else "curved"
        unit = unit or implied_unit(port.label, low, high)
        low, high = float(shown(low)), float(shown(high))
        self.meaning = Meaning("int" if port.integer else "float", unit, low, high, curve, tuple(self.choices))

    def text(self, value: float) -> str:
        if self._port.toggle:
            return "On" if value > 0 else "Off"
        label = min(self.choices, key=lambda each: abs(self.choices[each] - value), default=None)
        if label is not None and (self._listed or math.isclose(self.choices[label], value, rel_tol=1e-6)):
            return label
        real = self.real(value)
        text = shown(-math.inf if real is None else real, self.meaning.unit)
        return f"{text} ({_db(value):.1f} dB)" if self._is_factor else text

    def real(self, value: float) -> float | None:
        if self._listed or (self._in_db and value <= 0):
            return None
        return float(shown(round(_db(value), 4) if self._in_db else value))

    def position(self, value: float) -> float:
        if self._listed:
            return list(self.choices).index(self.text(value)) / max(1, self.steps - 1)
        low, high = self._port.low, self._port.high
        value = min(max(value, low), high)
        if self._log:
            low, high, value = (math.log(each + self._offset) for each in (low, high, value))
        return (value - low) / (high - low) if high > low else 0

    def at_position(self, position: float) -> float:
        if self._listed:
            return list(self.choices.values())[round(position * (self.steps - 1))]
        low, high = self._port.low, self._port.high
        if self._log:
            start = low + self._offset
            return self._snapped(low + start * math.expm1(position * math.log((high + self._offset) / start)))
        return self._snapped(low + position * (high - low))

    def _land(self, quantity: Quantity) -> Landing | None:
        in_db = self._in_db or (self._is_factor and kind_of(quantity.unit) == "level")
        real = None if self._listed else convert(quantity, "dB" if in_db else self.meaning.unit)
        if real is None:
            return None
        value = 10 ** (min(real, 400) / 20) if in_db else real
        snapped = self._snapped(value)
        within = self._port.low <= value <= self._port.high or math.isclose(value, snapped, rel_tol=1e-5)
        return Landing(snapped, clamped=not within)

    def _snapped(self, value: float) -> float:
        value = min(max(value, self._port.low), self._port.high)
        return round(value) if self._port.integer else value


def _looks_like_a_gain_factor(port: Port) -> bool:
    """A level with no unit, whose range takes in 1 and ends at whole multiples of 6 dB, such as 1/64 to 64."""
    if not (0 < port.low <= 1 <= port.high and port.high >= 8 * port.low):
        return False
    doublings = [math.log2(port.low), math.log2(port.high)]
    named = re.search(r"level|gain|thresh|makeup|limit", port.label, re.IGNORECASE)
    return bool(named) and all(abs(each - round(each)) < 0.01 for each in doublings)


def _db(amplitude: float) -> float:
    return 20 * math.log10(amplitude) if amplitude > 0 else -math.inf
