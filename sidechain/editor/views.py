"""A project read back as plain data."""

import math
from typing import Any

import numpy as np

from sidechain.editor import timeline
from sidechain.editor.model import Chain, Label, Pieces, Track
from sidechain.editor.project import Project
from sidechain.editor.snapshot import Snapshot
from sidechain.effects import Signal

Row = dict[str, Any]
_LONGEST_TEXT = 400


def time(time_s: float) -> float:
    """Exact to the sample at any rate."""
    return round(time_s, 7)


def track_rows(view: Snapshot) -> list[Row]:
    return [
        {
            "number": number,
            "name": track.name,
            "start_s": time(track.start_s),
            "end_s": time(track.end_s),
            "sample_rate_hz": track.sample_rate,
            "channels": track.channels,
            "clips": sum(not piece.joined for piece in track.pieces),
            "gain_db": track.gain_db,
            "pan": track.pan,
            "mute": track.mute,
            "solo": track.solo,
            "color": track.color or None,
            "chain": chain_text(view, track.chain),
        }
        for number, track in enumerate(view.state.tracks, 1)
    ]


def chain_text(view: Snapshot, chain: Chain | None) -> str | None:
    if chain is None:
        return None
    return " > ".join(slot.plugin.name + " (bypassed)" * slot.bypassed for slot in view.rack.patch(chain))


def clip_rows(tracks: list[Track], start_s: float = 0, end_s: float = math.inf) -> list[Row]:
    return [
        _clip_row(track, number, clip)
        for track in tracks
        for number, clip in enumerate(timeline.clips(track.pieces), 1)
        if clip[0].start < end_s * track.sample_rate and clip[-1].end > start_s * track.sample_rate
    ]


def _clip_row(track: Track, number: int, clip: Pieces) -> Row:
    first, last, rate = clip[0], clip[-1], track.sample_rate
    stretch = next((piece.stretch for piece in clip if piece.stretch), None)
    fade_in = max([0, *(fade.end - first.offset for fade in first.fades if fade.rising)])
    fade_out = max([0, *(last.offset + last.frames - fade.begin for fade in last.fades if not fade.rising)])
    return {
        "track": track.name,
        "clip": number,
        "name": first.name,
        "start_s": time(first.start / rate),
        "end_s": time(last.end / rate),
        "gain_db": first.gain_db,
        "fade_in_s": time(fade_in / rate),
        "fade_out_s": time(fade_out / rate),
        "semitones": stretch.semitones if stretch else 0,
        "speed": round(stretch.speed, 6) if stretch else 1,
        "color": first.color or None,
    }


def label_row(label: Label) -> Row:
    text = label.text if len(label.text) <= 10 * _LONGEST_TEXT else label.text[: 10 * _LONGEST_TEXT] + "…"
    return {
        "id": label.id,
        "start_s": time(label.start_s),
        "end_s": time(label.end_s),
        "text": text,
        "label_track": label.track,
    }


def tag_rows(view: Snapshot) -> dict[str, str]:
    tags = list(view.state.tags.items())
    longest = max(40, min(_LONGEST_TEXT, 4000 // max(1, len(tags))))
    return {name: value if len(value) <= longest else value[:longest] + "…" for name, value in tags[:100]}


def history_rows(project: Project) -> list[Row]:
    """The latest first."""
    history = project.history
    return [
        {"step": step.number, "did": step.description, "at": step.made_at, "undone": index > history.index}
        for index, step in reversed(list(enumerate(history.steps)))
    ]


def sample_rows(signal: Signal, first_frame: int, offset: int, limit: int) -> list[Row]:
    samples = signal.samples(min(offset, signal.frames), min(offset + limit, signal.frames))
    return [
        {
            "frame": first_frame + offset + at,
            # The fewest digits that give the same float32.
            **{f"ch{channel}": float(np.format_float_scientific(value)) for channel, value in enumerate(frame, 1)},
        }
        for at, frame in enumerate(samples.T)
    ]
