"""A project while a batch of edits is being made on it. Nothing counts until the project commits it."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse
from typing import Any

from msgspec.structs import replace

from sidechain.audio.encoder import FLOAT_BITS
from sidechain.audio.speakers import Speakers, speakers_of
from sidechain.editor import mixing, timeline
from sidechain.editor.model import LONGEST_S, MOST_LABELS, MOST_PIECES, MOST_TRACKS, Label, Media, Piece, State, Track
from sidechain.editor.snapshot import Snapshot, watched
from sidechain.effects import Signal
from sidechain.errors import SidechainError
from sidechain.progress import Progress, no_progress

SMOOTH_MS = 5.0
LABEL_TRACK = "Labels"
TimeMap = Callable[[float], float]


def is_transcript(label_track: str) -> bool:
    """Whether it is named as transcribing names its label tracks."""
    return re.fullmatch(r"(Transcript|Words)( \d+)?", label_track) is not None


class Draft(Snapshot):
    def __init__(self, start: Snapshot, progress: Progress = no_progress) -> None:
        super().__init__(replace(start.state, media=dict(start.state.media)), start.folder, start.rack)
        self.progress = progress
        self.notes: list[str] = []
        """What the edits found and did, for the user."""

    def change(self, **fields: Any) -> None:
        self.state = replace(self.state, **fields)

    def change_track(self, index: int, **fields: Any) -> None:
        tracks = list(self.state.tracks)
        tracks[index] = _checked(replace(tracks[index], **fields))
        self.change(tracks=tuple(tracks))

    def add_track(self, track: Track) -> int:
        """Its name is made distinct. Gives its index."""
        if len(self.state.tracks) >= MOST_TRACKS:
            raise SidechainError(f"A project holds at most {MOST_TRACKS} tracks.")
        name = distinct(track.name.strip() or "Track", [each.name for each in self.state.tracks])
        self.change(tracks=(*self.state.tracks, _checked(replace(track, name=name))))
        return len(self.state.tracks) - 1

    def add_signal(self, signal: Signal, name: str, start_s: float = 0.0) -> int:
        """Stores `signal` on a new track, and gives its index."""
        piece = replace(self.store(signal), start=round(start_s * signal.sample_rate), name=name)
        return self.add_track(Track(name, signal.sample_rate, signal.channels, (piece,), speakers=unusual(signal)))

    def store(self, signal: Signal, progress: Progress | None = None) -> Piece:
        """Writes `signal` into the project, and gives a piece at frame 0 that plays it."""
        check_length(signal.duration_s)
        if not signal.frames:
            raise SidechainError("The range is shorter than one sample.")
        blocks = watched(signal, progress or self.progress).blocks()
        return self.keep(*self.folder.add_audio(blocks, signal.sample_rate, signal.channels, FLOAT_BITS))

    def keep(self, name: str, media: Media) -> Piece:
        self.state.media[name] = media
        return Piece(0, media.frames, name)

    def converted(self, track: Track, sample_rate: int, speakers: Speakers) -> Track:
        """`track` with each clip rendered at another rate or for other speakers, if it has not got them already."""
        if (track.sample_rate, track.channels) == (sample_rate, len(speakers)):
            return track
        whole, pieces = mixing.conformed(self.signal(track), sample_rate, speakers), []
        for clip in timeline.clips(track.pieces):
            start, end = (round(each * sample_rate / track.sample_rate) for each in (clip[0].start, clip[-1].end))
            if start < end:
                piece = self.store(whole.part(start, end))
                pieces.append(replace(piece, start=start, name=clip[0].name, color=clip[0].color))
        return replace(
            track, sample_rate=sample_rate, channels=len(speakers), speakers=unusual(whole), pieces=tuple(pieces)
        )

    def add_labels(self, rows: Iterable[tuple[float, float, str]], label_track: str | None = None) -> int:
        """Rows of start, end and text, on a label track that is made if need be. Gives their number."""
        names = self.state.label_tracks
        wanted = (label_track or "").strip() or next(filterfalse(is_transcript, names), LABEL_TRACK)
        name = next((each for each in names if each.casefold() == wanted.casefold()), wanted)
        if name not in names and len(names) >= MOST_TRACKS:
            raise SidechainError(f"A project holds at most {MOST_TRACKS} label tracks.")
        new: list[Label] = []
        for number, (start_s, end_s, text) in enumerate(rows, self.state.last_label_id + 1):
            if len(new) + len(self.state.labels) >= MOST_LABELS:
                raise SidechainError(f"A project holds at most {MOST_LABELS} labels.")
            new.append(checked_label(Label(number, round(start_s, 9), round(end_s, 9), text, name)))
        self.change(
            label_tracks=names if name in names else (*names, name), last_label_id=self.state.last_label_id + len(new)
        )
        self.set_labels([*self.state.labels, *new])
        return len(new)

    def set_labels(self, labels: Iterable[Label]) -> None:
        self.change(labels=tuple(sorted(labels, key=lambda label: label.start_s)))

    def move_labels(self, starts: TimeMap, ends: TimeMap | None = None, from_s: float = 0.0) -> None:
        """Maps the times from `from_s` on. A label whose audio is all gone goes too."""
        kept = []
        for label in self.state.labels:
            if label.end_s < from_s:
                kept.append(label)
                continue
            start_s = round(starts(label.start_s), 9)
            end_s = start_s if label.start_s == label.end_s else round((ends or starts)(label.end_s), 9)
            if end_s - start_s > _EMPTY_S or label.end_s - label.start_s <= _EMPTY_S:
                kept.append(Label(label.id, start_s, max(start_s, end_s), label.text, label.track))
        self.change(labels=tuple(kept))

    def finished(self) -> State:
        needed = self.state.files()
        return replace(self.state, media={name: each for name, each in self.state.media.items() if name in needed})


# A cut lands on a sample, and so may miss the edge of the label that it was aimed at by half of one.
_EMPTY_S = 1.3e-4


def smoothing(track: Track, smooth_ms: float = SMOOTH_MS) -> int:
    """Frames on each side of a cut."""
    return track.frame(smooth_ms / 2000)


def unusual(signal: Signal) -> Speakers:
    return () if signal.speakers in (None, speakers_of(signal.channels)) else signal.speakers or ()


def distinct(name: str, taken: Sequence[str] | set[str]) -> str:
    folded, candidate, number = {each.casefold() for each in taken}, name, 1
    while candidate.casefold() in folded:
        number += 1
        candidate = f"{name} {number}"
    return candidate


def check_length(duration_s: float) -> None:
    if duration_s > LONGEST_S:
        raise SidechainError(
            f"That would last {duration_s / 3600:.0f} hours; a project's limit is {LONGEST_S // 3600}."
        )


def checked_label(label: Label) -> Label:
    if not 0 <= label.start_s <= label.end_s <= LONGEST_S:
        raise SidechainError(
            f"The label {label.text[:60]!r} runs from {label.start_s:g} to {label.end_s:g} s. It must not end before "
            f"it starts, and must lie within 0 to {LONGEST_S} s."
        )
    return label


def _checked(track: Track) -> Track:
    check_length(track.end_s)
    if len(track.pieces) > MOST_PIECES:
        raise SidechainError(f"A track holds at most {MOST_PIECES} pieces of audio. Use mix_down to make them one.")
    if track.start < 0:
        raise SidechainError(f"That would move {track.name!r} to {track.start_s:g} s, before the project's start.")
    return track
