"""Notes as people write them. Middle C is C4, MIDI note 60."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from sidechain.errors import SidechainError

MAX_MS = 6 * 3_600_000
Milliseconds = Annotated[float, Meta(ge=0, le=MAX_MS)]
Velocity = Annotated[int, Meta(ge=1, le=127)]
MidiValue = Annotated[int, Meta(ge=0, le=127)]

_NAME = re.compile(r"([A-Ga-g])([#♯b♭]?)\s?(-?\d)")
_SEMITONES = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11, "#": 1, "♯": 1}


class Note(Struct, frozen=True, forbid_unknown_fields=True):
    note: MidiValue | str
    start_ms: Milliseconds = 0
    gate_ms: Milliseconds = 500
    velocity: Velocity = 100
    bend_st: float = 0
    bend_end_st: Annotated[float, Meta(description="Glides there over the gate")] | None = None
    pressure: MidiValue | None = None


class ControlChange(Struct, frozen=True, forbid_unknown_fields=True):
    number: MidiValue
    value: MidiValue
    start_ms: Milliseconds = 0


def parse_note_name(name: str) -> int | None:
    """The number of a name such as "C#3", which may lie outside MIDI's range; None for anything else."""
    match = _NAME.fullmatch(name)
    if match is None:
        return None
    letter, accidental, octave = match.groups()
    shift = -1 if accidental in ("b", "♭") else _SEMITONES.get(accidental, 0)
    return (int(octave) + 1) * 12 + _SEMITONES[letter.lower()] + shift


def note_number(note: int | str) -> int:
    """A MIDI note from its number or name."""
    text = str(note).strip()
    number = int(text) if text.isdecimal() and len(text) < 4 else parse_note_name(text)
    if number is None or not 0 <= number <= 127:
        raise SidechainError(f"{text[:40]!r} is not a note. Give 0 to 127, or a name such as C4 (60) or F#2.")
    return number
