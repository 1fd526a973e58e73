"""Which tracks and times an operation acts on."""

import fnmatch
import re
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from sidechain.editor import mixing, timeline
from sidechain.editor.draft import SMOOTH_MS, smoothing
from sidechain.editor.label_files import clock_seconds
from sidechain.editor.model import LONGEST_S, Label, Pieces, State, Track
from sidechain.editor.render import LONGEST_SMOOTHING_MS
from sidechain.editor.snapshot import Snapshot, TrackName
from sidechain.errors import SidechainError, unknown_name

SpanS = tuple[float, float]
Seconds = Annotated[float, Meta(ge=0, le=LONGEST_S)]
Time = Seconds | str
LabelName = str | int
SNAP_S = 0.01


class Arguments(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class OnTracks(Arguments, frozen=True, kw_only=True):
    tracks: Annotated[
        list[TrackName] | TrackName | None, Meta(description="Names, or numbers from 1. Default: all")
    ] = None


class Selection(OnTracks, frozen=True, kw_only=True):
    start_s: Annotated[
        Time | None, Meta(description='Seconds, "1:23.5", "end", "track_start" or "track_end". Default: 0')
    ] = None
    end_s: Annotated[Time | None, Meta(description="Likewise. Default: the end")] = None
    ranges: Annotated[
        list[tuple[Seconds, Seconds]] | None, Meta(description="Many [start_s, end_s], all as before this operation")
    ] = None
    label: Annotated[
        list[LabelName] | LabelName | None,
        Meta(description='The ranges of labels: ids, or texts in any case, where "*" stands for anything'),
    ] = None
    label_track: Annotated[str | None, Meta(description="Only labels on this label track")] = None
    clip: Annotated[int | str | None, Meta(description="The range of a clip of one track: number from 1, or name")] = (
        None
    )
    snap: Annotated[bool, Meta(description="Move each time to the nearest zero crossing")] = False
    smooth_ms: Annotated[
        float, Meta(description="Crossfade that keeps a cut from clicking", ge=0, le=LONGEST_SMOOTHING_MS)
    ] = SMOOTH_MS

    @property
    def names_times(self) -> bool:
        given = (self.start_s, self.end_s, self.ranges, self.label, self.label_track, self.clip)
        return any(each is not None for each in given)

    def smooth(self, track: Track) -> int:
        return smoothing(track, self.smooth_ms)

    def times(self, view: Snapshot) -> list[SpanS]:
        """As given, on the samples of the tracks' highest rate. They may be empty, overlap, or lie past the end."""
        state, tracks = view.state, [view.state.tracks[index] for index in view.indices(self.tracks)]
        by_label = self.label is not None or self.label_track is not None
        ways = (self.start_s is not None or self.end_s is not None, self.ranges is not None, by_label)
        if sum(ways) + (self.clip is not None) > 1:
            raise SidechainError("Give only one of start_s and end_s, ranges, label and clip.")
        if not tracks:
            raise SidechainError("The project has no tracks. Use import_audio, or a generator.")
        rate = max(track.sample_rate for track in [each for each in tracks if each.pieces] or tracks)
        if self.clip is not None:
            index, clip = one_clip(view, self.tracks, self.clip)
            return [(clip[0].start / state.tracks[index].sample_rate, clip[-1].end / state.tracks[index].sample_rate)]
        if by_label:
            spans = [(each.start_s, each.end_s) for each in labels_named(state, self.label, self.label_track)]
        elif self.ranges is not None:
            spans = self.ranges
        else:
            start_s = seconds(self.start_s or 0.0, state, tracks)
            spans = [
                (start_s, max(start_s, state.duration_s) if self.end_s is None else seconds(self.end_s, state, tracks))
            ]
        for start_s, end_s in spans:
            if end_s < start_s:
                raise SidechainError(f"A range ends ({end_s:g} s) before it starts ({start_s:g} s).")
        if self.snap:
            snapped = {each: zero_crossing(view, self.tracks, each) for span in spans for each in span}
            spans = [(snapped[start_s], snapped[end_s]) for start_s, end_s in spans]
        return [(round(start_s * rate) / rate, round(end_s * rate) / rate) for start_s, end_s in spans]

    def spans(self, view: Snapshot) -> list[SpanS]:
        """In order, apart, and within the project. There is at least one."""
        given, duration_s = self.times(view), view.state.duration_s
        by_label = self.label is not None or self.label_track is not None
        for start_s, _ in given:
            if start_s >= duration_s and not by_label:
                raise SidechainError(f"There is no audio from {start_s:g} s: the project lasts {duration_s:.3f} s.")
        spans = timeline.merged((start, min(end, duration_s)) for start, end in given if start < min(end, duration_s))
        if not spans:
            why = "these labels are points, or lie past the end" if by_label else "end_s must be after start_s"
            raise SidechainError(f"The range is empty: {why}.")
        return spans

    def span(self, view: Snapshot) -> SpanS:
        spans = self.spans(view)
        if len(spans) > 1:
            raise SidechainError(f"This takes one range, not {len(spans)}.")
        return spans[0]

    def require_times(self) -> None:
        if not self.names_times:
            raise SidechainError("Say which audio: give start_s and end_s, ranges, label or clip.")


def in_frames(track: Track, spans: Sequence[SpanS]) -> list[timeline.Span]:
    found = [(track.frame(start_s), track.frame(end_s)) for start_s, end_s in spans]
    return [(start, end) for start, end in found if start < end]


def seconds(time: float | str, state: State, tracks: Sequence[Track]) -> float:
    if not isinstance(time, str):
        return time
    named = {
        "start": 0.0,
        "end": state.duration_s,
        "track_start": min((track.start_s for track in tracks if track.pieces), default=0.0),
        "track_end": max((track.end_s for track in tracks), default=0.0),
    }
    found = named.get(time.strip().lower(), clock_seconds(time))
    if found is None or found > LONGEST_S:
        raise SidechainError(f'{time[:40]!r} is not a time. Give seconds, "1:23.5", or one of {", ".join(named)}.')
    return found


def labels_named(state: State, label: Sequence[LabelName] | LabelName | None, label_track: str | None) -> list[Label]:
    """In order of time. Naming a label that does not exist is an error."""
    labels = list(state.labels)
    if label_track is not None:
        name = label_track_named(state, label_track)
        labels = [each for each in labels if each.track == name]
    if not labels:
        raise SidechainError("There are no labels. Make some with add_labels, label_sounds or import_labels.")
    if label is None:
        return labels
    ids, chosen = {each.id for each in labels}, set()
    for wanted in [label] if isinstance(label, str | int) else label:
        found = [wanted] * (wanted in ids) if isinstance(wanted, int) else _matching(labels, wanted)
        if not found and isinstance(wanted, str) and wanted.isdecimal() and len(wanted) < 9:
            found = [int(wanted)] * (int(wanted) in ids)
        if not found and isinstance(wanted, int):
            raise SidechainError(f'No label has the id {wanted}. get_project(show="labels") lists them.')
        if not found:
            raise unknown_name("label", str(wanted), [each.text[:60] for each in labels[:2000]])
        chosen.update(found)
    return [each for each in labels if each.id in chosen]


def _matching(labels: Sequence[Label], wanted: str) -> list[int]:
    pattern = re.compile(fnmatch.translate(re.sub(r"([\[?])", r"[\1]", wanted.strip().casefold())))
    return [each.id for each in labels if pattern.match(each.text.strip().casefold())]


def label_track_named(state: State, name: str) -> str:
    for each in state.label_tracks:
        if each.casefold() == name.strip().casefold():
            return each
    raise unknown_name("label track", name, state.label_tracks)


def one_track(view: Snapshot, tracks: Sequence[TrackName] | TrackName | None) -> int:
    indices = view.indices(tracks)
    if len(indices) != 1:
        raise SidechainError(f"Name one track in `tracks`; this is {len(indices)}.")
    return indices[0]


def one_clip(
    view: Snapshot, tracks: Sequence[TrackName] | TrackName | None, clip: int | str | None
) -> tuple[int, Pieces]:
    """Its track's index and its pieces. `clip` may be left out on a track that has one."""
    index = one_track(view, tracks)
    clips = timeline.clips(view.state.tracks[index].pieces)
    if isinstance(clip, str):
        found = [each for each in clips if each[0].name.casefold() == clip.strip().casefold()]
        if len(found) == 1:
            return index, found[0]
        if found:
            raise SidechainError(f"{len(found)} clips are named {clip[:80]!r}. Give the number of one.")
        if not (clip.isdecimal() and len(clip) < 9):
            raise unknown_name("clip", clip, [each[0].name for each in clips])
    number = 1 if clip is None and len(clips) == 1 else int(clip or 0)
    if not 1 <= number <= len(clips):
        raise SidechainError(f"Give `clip` as a number from 1; {view.state.tracks[index].name!r} has {len(clips)}.")
    return index, clips[number - 1]


def zero_crossing(view: Snapshot, tracks: Sequence[TrackName] | TrackName | None, time_s: float) -> float:
    """The sample nearest to zero at the nearest crossing of the tracks' sum, or `time_s` if there is none close by."""
    chosen = [view.state.tracks[index] for index in view.indices(tracks)]
    rate = max((track.sample_rate for track in chosen), default=view.state.sample_rate)
    at, reach = round(time_s * rate), round(SNAP_S * rate)
    first = max(0, at - reach)
    wave = np.zeros(at + reach - first)
    for track in chosen:
        wave += mixing.conformed(view.signal(track), rate, ("FC",)).samples(first, at + reach)[0]
    crossings = np.flatnonzero(wave[:-1] * wave[1:] <= 0)
    if not len(crossings) or not 0 < time_s < view.state.duration_s:
        return time_s
    frames = first + crossings + (np.abs(wave[crossings + 1]) < np.abs(wave[crossings]))
    return int(frames[np.abs(frames - at).argmin()]) / rate
