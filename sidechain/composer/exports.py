"""A piece as stems, as an editor project, and as a MIDI file."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sidechain import paths
from sidechain.composer.plan import Note, Part, Plan
from sidechain.effects.signal import Signal
from sidechain.errors import SidechainError

if TYPE_CHECKING:
    from sidechain.editor import Project

MIDI_SUFFIXES = (".mid", ".midi")
_TICKS_PER_BEAT = 960
_DRUM_CHANNEL = 9


def stem_files(folder: paths.StrPath, names: Sequence[str], *, overwrite: bool) -> dict[str, Path]:
    """Numbered, so that they sort as the parts do and no two names give one file."""
    place = paths.resolved(folder)
    if place.is_file():
        raise SidechainError(f"{place} is a file. Give a folder for the stems.")
    files = {}
    for number, name in enumerate(names, 1):
        safe = re.sub(r"[\W_]+", "_", name).strip("_")[:50] or "part"
        files[name] = paths.output_file(place / f"{number:02}_{safe}.wav", (".wav",), overwrite=overwrite)
    return files


def add_to_project(project: "Project", stems: Mapping[str, Signal]) -> Path:
    """A track for each stem, as one step to undo."""
    with project.change("add stems") as draft:
        for name, stem in stems.items():
            draft.add_signal(stem, name, 0)
    return project.folder


def require_notes(plan: Plan) -> None:
    if not any(part.notes for part in plan.parts):
        raise SidechainError("There are no notes for a MIDI file: only drums and synths with a `freq` have them.")


def write_midi(plan: Plan, file: Path) -> None:
    """A track for each part. Drums are on channel 10, with General MIDI's numbers."""
    import mido

    beat_us = min(round(60e6 / plan.tempo_bpm), 0xFFFFFF)
    song = mido.MidiFile(type=1, ticks_per_beat=_TICKS_PER_BEAT, charset="utf-8")
    song.add_track().append(mido.MetaMessage("set_tempo", tempo=beat_us))
    channels = itertools.cycle(each for each in range(16) if each != _DRUM_CHANNEL)
    for part in (each for each in plan.parts if each.notes):
        track, channel, before = song.add_track(part.name), next(channels), 0
        for tick, is_on, note in _switches(part, 1e6 * _TICKS_PER_BEAT / beat_us):
            played = {"channel": _DRUM_CHANNEL if note.is_drum else channel, "note": note.note}
            kind, velocity = ("note_on", note.velocity) if is_on else ("note_off", 0)
            track.append(mido.Message(kind, velocity=velocity, time=tick - before, **played))
            before = tick
    with paths.written_whole(file) as draft:
        song.save(draft)


def _switches(part: Part, ticks_per_s: float) -> list[tuple[int, bool, Note]]:
    """A note ends no later than the next of its pitch starts, whose own end it would otherwise be taken for."""
    next_start: dict[tuple[int, bool], int] = {}
    switches = []
    for note in sorted(part.notes, key=lambda each: -each.start_s):
        key, start = (note.note, note.is_drum), round(note.start_s * ticks_per_s)
        end = max(start + 1, round((note.start_s + note.length_s) * ticks_per_s))
        if next_start.get(key) != start:
            switches += [(start, True, note), (min(end, next_start.get(key, end)), False, note)]
        next_start[key] = start
    return sorted(switches, key=lambda each: each[:2])
