"""Reads value text, a plugin's or a person's, as numbers with units."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from sidechain.audio.notes import parse_note_name
from sidechain.errors import SidechainError

RATIO, INVERSE_RATIO, PAN, NOTE = ":1", "1:", "pan", "note"

# Each unit's kind, its size in that kind's first unit, and its other spellings.
_UNITS: dict[str, tuple[str, float, str]] = {
    "Hz": ("frequency", 1, "hertz"),
    "kHz": ("frequency", 1000, "kilohertz"),
    "ms": ("time", 1, "msec msecs millisecond milliseconds"),
    "μs": ("time", 0.001, "us usec"),
    "s": ("time", 1000, "sec secs second seconds"),
    "min": ("time", 60_000, "mins minute minutes"),
    "dB": ("level", 1, "dbfs decibel decibels"),
    "dBTP": ("level", 1, ""),
    "LU": ("level", 1, ""),
    "LUFS": ("level", 1, "lkfs"),
    "cents": ("interval", 1, "cent ct cts"),
    "st": ("interval", 100, "semi semis semitone semitones"),
    "oct": ("interval", 1200, "octs octave octaves"),
    "%": ("percent", 1, "pc percent"),
    "deg": ("angle", 1, "° degree degrees"),
    "bpm": ("tempo", 1, ""),
    "x": ("factor", 1, "×"),
    "samples": ("samples", 1, "sample samp smp smpl frames"),
    "m": ("length", 1, "meter meters metre metres"),
    "cm": ("length", 0.01, ""),
    "mm": ("length", 0.001, ""),
}
_SPELLINGS = {each.casefold(): unit for unit, (_, _, others) in _UNITS.items() for each in (unit, *others.split())}

_NUMBER = r"(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*\.?|[.,]\d+)(?:e[-+]?\d{1,3})?|inf(?:inity)?|∞|oo"
_QUANTITY = re.compile(rf"[<>~±x]?\s*([-+]?)\s*({_NUMBER})\s*((?:[^\W\d]|[%°×])[^\d()]*|)", re.IGNORECASE)
_RATIO = re.compile(rf"({_NUMBER})\s*:\s*({_NUMBER})", re.IGNORECASE)
_PAN = re.compile(rf"(?:(l|r|left|right)\s*({_NUMBER})\s*%?|({_NUMBER})\s*%?\s*(l|r|left|right))", re.IGNORECASE)
_PARTS = re.compile(r"[()\[\]|]| / ")
_DASHES = str.maketrans(dict.fromkeys("−–—‐‑", "-"))
_THOUSANDS_OR_DECIMAL = re.compile(r"(?<![\d.,])[1-9]\d{0,2},\d{3}(?![\d.,])")


class Quantity(NamedTuple):
    value: float
    unit: str


def plain(text: str) -> str:
    """`text` with odd spaces, dashes and widths made ordinary."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_DASHES).split())


def unit_named(spelling: str) -> str:
    """The usual name of a unit; one that is not known keeps its spelling."""
    spelling = plain(spelling).strip("()[]. ")
    return _SPELLINGS.get(spelling.casefold(), spelling)


def kind_of(unit: str) -> str:
    return _UNITS[unit][0] if unit in _UNITS else "ratio" if unit in (RATIO, INVERSE_RATIO) else unit.casefold()


def convert(quantity: Quantity, unit: str) -> float | None:
    """`quantity` in `unit`, or None if they are of different kinds. A bare number is taken to be in `unit`."""
    if quantity.unit in (unit, ""):
        return quantity.value
    if kind_of(quantity.unit) != kind_of(unit):
        return None
    if unit in (RATIO, INVERSE_RATIO):
        return 1 / quantity.value if quantity.value else math.inf
    return quantity.value * _UNITS[quantity.unit][1] / _UNITS[unit][1] if unit in _UNITS else quantity.value


@lru_cache(maxsize=8192)
def parse(text: str, *, grouped: bool = False) -> tuple[Quantity, ...]:
    """What `text` says, once for each unit that it is said in; nothing if it is a word.

    A lone comma is a decimal comma, unless `grouped` says that it sets off thousands.
    """
    parts = [_parse_part(part.strip(), grouped) for part in _PARTS.split(plain(text))]
    return () if parts[0] is None else tuple(part for part in parts if part is not None)


def parse_typed(text: str) -> Quantity | None:
    """A person's text, in which nothing tells what a comma means."""
    if ambiguous := _THOUSANDS_OR_DECIMAL.search(text):
        number = ambiguous.group()
        raise SidechainError(f"{number!r} could be {number.replace(',', '')} or {number.replace(',', '.')}. Write one.")
    return next(iter(parse(text)), None)


def _parse_part(text: str, grouped: bool) -> Quantity | None:
    try:
        if pan := _PAN.fullmatch(text):
            side, amount = pan[1] or pan[4], _number(pan[2] or pan[3], grouped)
            return Quantity(-amount if side[0] in "lL" else amount, PAN)
        if match := _QUANTITY.fullmatch(text):
            return _quantity(match, grouped)
        if ratio := _RATIO.fullmatch(text):
            left, right = _number(ratio[1], grouped), _number(ratio[2], grouped)
            return Quantity(right, INVERSE_RATIO) if left == 1 != right else Quantity(left / right, RATIO)
    except (ValueError, ZeroDivisionError):
        return None
    note = parse_note_name(text)
    return None if note is None else Quantity(note, NOTE)


def _quantity(match: re.Match[str], grouped: bool) -> Quantity | None:
    value, unit = _number(match[2], grouped) * (-1 if match[1] == "-" else 1), unit_named(match[3])
    if math.isinf(value) and unit and unit not in _UNITS:  # a word such as "Info"
        return None
    return Quantity(value * 1000, "") if unit in ("k", "K") else Quantity(value, unit)


def _number(text: str, grouped: bool) -> float:
    if text.lower() in ("∞", "oo"):
        return math.inf
    text = text.replace(" ", "").replace("'", "")
    if "," in text:
        comma_is_decimal = text.rfind(",") > text.rfind(".") >= 0 or not (grouped or "." in text or text.count(",") > 1)
        text = text.replace(".", "").replace(",", ".") if comma_is_decimal else text.replace(",", "")
    return float(text)


def shown(value: float, unit: str = "") -> str:
    """Text for a value, to six significant digits."""
    number = f"{value + 0.0:.6g}"
    return f"{number}{unit}" if unit in ("", RATIO) else f"1:{number}" if unit == INVERSE_RATIO else f"{number} {unit}"


def unit_in_label(label: str) -> str:
    """The known unit that a label such as "Cutoff (Hz)" ends with, if any."""
    match = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", label)
    unit = unit_named(match[1]) if match else ""
    return unit if unit in _UNITS else ""
