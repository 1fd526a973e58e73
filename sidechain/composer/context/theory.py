"""Notes, chords, scales and ramps. Notes are MIDI numbers, which may have fractions; middle C is C4, 60."""

import itertools
import math
import re
from collections.abc import Iterable
from typing import SupportsFloat

from sidechain.audio.notes import parse_note_name
from sidechain.composer.plan import Curve
from sidechain.errors import SidechainError, unknown_name

Pitch = str | SupportsFloat

_MAJOR, _MINOR = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)
_MODES = ("ionian", "dorian", "phrygian", "lydian", "mixolydian", "aeolian", "locrian")
SCALES = {
    "major": _MAJOR,
    "minor": _MINOR,
    **{name: tuple(sorted((step - root) % 12 for step in _MAJOR)) for name, root in zip(_MODES, _MAJOR, strict=True)},
    "harmonic_minor": (0, 2, 3, 5, 7, 8, 11),
    "melodic_minor": (0, 2, 3, 5, 7, 9, 11),
    "major_pentatonic": (0, 2, 4, 7, 9),
    "minor_pentatonic": (0, 3, 5, 7, 10),
    "blues": (0, 3, 5, 6, 7, 10),
    "whole_tone": (0, 2, 4, 6, 8, 10),
    "chromatic": tuple(range(12)),
}
CHORDS = {
    "": (0, 4, 7),
    "m": (0, 3, 7),
    "dim": (0, 3, 6),
    "aug": (0, 4, 8),
    "5": (0, 7),
    "sus2": (0, 2, 7),
    "sus4": (0, 5, 7),
    "6": (0, 4, 7, 9),
    "m6": (0, 3, 7, 9),
    "69": (0, 4, 7, 9, 14),
    "7": (0, 4, 7, 10),
    "maj7": (0, 4, 7, 11),
    "m7": (0, 3, 7, 10),
    "mmaj7": (0, 3, 7, 11),
    "m7b5": (0, 3, 6, 10),
    "dim7": (0, 3, 6, 9),
    "7sus4": (0, 5, 7, 10),
    "add9": (0, 4, 7, 14),
    "madd9": (0, 3, 7, 14),
    "9": (0, 4, 7, 10, 14),
    "maj9": (0, 4, 7, 11, 14),
    "m9": (0, 3, 7, 10, 14),
    "7b9": (0, 4, 7, 10, 13),
    "7#9": (0, 4, 7, 10, 15),
    "7#5": (0, 4, 8, 10),
    "maj7#11": (0, 4, 7, 11, 18),
    "11": (0, 7, 10, 14, 17),
    "m11": (0, 3, 7, 10, 14, 17),
    "13": (0, 4, 10, 14, 21),
}
_SPELLINGS = {"major": "maj", "minor": "m", "min": "m", "M": "maj", "Δ": "maj", "-": "m", "°": "dim", "+": "aug"}
_SPELLINGS |= {"Maj": "maj", "Min": "m", "ø": "m7b5", "♭": "b", "♯": "#", "6/9": "69", " ": "", "(": "", ")": ""}
_SPELLED = re.compile("|".join(map(re.escape, sorted(_SPELLINGS, key=len, reverse=True))))
_CHORD = re.compile(r"([A-Ga-g][#♯b♭]?)(.*?)(?:/([A-Ga-g][#♯b♭]?))?")


def midi(note: Pitch) -> float:
    """The number of a note such as "F#3"; a number stays as it is."""
    number = parse_note_name(note.strip()) if isinstance(note, str) else float(note)
    if number is None:
        raise SidechainError(f"{str(note)[:40]!r} is not a note. Give a name with its octave, such as C4 or F#2.")
    if not -36 <= number <= 140:
        raise SidechainError(f"Note {number:g} is outside MIDI's range. To give a frequency, use freq={number:g}.")
    return int(number) if number == int(number) else number


def pitches(notes: Pitch | Iterable[Pitch]) -> list[float]:
    """One note, a list of them, or names with spaces or commas between."""
    if isinstance(notes, str):
        return [midi(name) for name in notes.replace(",", " ").split()]
    return [midi(each) for each in notes] if isinstance(notes, Iterable) else [midi(notes)]


def m2h(note: Pitch) -> float:
    """A note's frequency in Hz."""
    return float(440 * 2 ** ((midi(note) - 69) / 12))


def h2m(hz: float) -> float:
    return 69 + 12 * math.log2(hz / 440)


def db(level_db: float) -> float:
    """The factor for a level."""
    return float(10 ** (level_db / 20))


def chord(name: str, octave: int = 4, inversion: int = 0) -> list[float]:
    """The notes of a chord such as "Am7" or "C/E", with its root in `octave`."""
    match = _CHORD.fullmatch(name.strip())
    if match is None:
        raise SidechainError(f"{name[:40]!r} is not a chord. Give a name such as C, F#m7 or Bb/D.")
    root, spelled, bass = match.groups()
    quality = _SPELLED.sub(lambda found: _SPELLINGS[found[0]], spelled)
    quality = {"maj": "", "sus": "sus4", "m7b57": "m7b5"}.get(quality, quality)
    if quality not in CHORDS:
        raise SidechainError(f"No chord {name[:40]!r}. After the root comes nothing or one of: {' '.join(CHORDS)}.")
    steps = CHORDS[quality]
    notes = sorted(
        midi(f"{root}{octave}") + steps[each % len(steps)] + 12 * (each // len(steps))
        for each in range(inversion, inversion + len(steps))
    )
    return [notes[0] - ((notes[0] - midi(f"{bass}4")) % 12 or 12), *notes] if bass else notes


def scale(root: Pitch, name: str = "major", octaves: int = 1) -> list[float]:
    """The notes of a scale, upwards from `root`."""
    steps = SCALES.get(re.sub(r"[\s-]+", "_", name.strip().lower()))
    if steps is None:
        raise unknown_name("scale", name, SCALES)
    return [midi(root) + 12 * octave + step for octave in range(octaves) for step in steps]


def curve(points: Iterable[tuple[float, float]], exponential: bool = False) -> Curve:
    """A value that moves through (time in seconds, value) points, and holds before and after them."""
    pairs = [(float(time_s), float(value)) for time_s, value in points]
    if not pairs or not all(map(math.isfinite, itertools.chain(*pairs))):
        raise SidechainError("A ramp needs at least one point, and finite numbers.")
    times_s, values = zip(*pairs, strict=True)
    if times_s[0] < 0 or list(times_s) != sorted(times_s):
        raise SidechainError("A ramp's times must start at 0 or later, and go forwards.")
    return Curve(times_s, values, exponential)
