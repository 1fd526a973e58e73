"""Operations on ranges of time."""

import itertools
import secrets
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from sidechain.audio.speakers import speakers_of
from sidechain.editor import timeline
from sidechain.editor.draft import SMOOTH_MS, Draft, check_length, smoothing
from sidechain.editor.model import MOST_PIECES, Piece, Pieces, Track
from sidechain.editor.ops.operation import MoveLabels, chosen, labels_follow
from sidechain.editor.selection import Seconds, Selection, SpanS, in_frames
from sidechain.errors import SidechainError


def remove_time(
    draft: Draft, indices: list[int], spans: Sequence[SpanS], smooth_ms: float, move_labels: bool | None
) -> None:
    """Closes up `spans`, which are in order and apart."""
    if not spans:
        return
    if labels_follow(draft, indices, move_labels):
        _remove_from_labels(draft, spans)
    for index, track in chosen(draft, indices):
        in_track: list[timeline.Span] = []
        slip = track.slip
        for start_s, end_s in spans:
            exact = round((end_s - start_s) * track.sample_rate + slip, 4)
            start, slip = max(track.frame(start_s), in_track[-1][1] if in_track else 0), exact - round(exact)
            in_track += [(start, start + round(exact))] * (round(exact) > 0)
        pieces = timeline.removed(track.pieces, in_track, smoothing(track, smooth_ms), close_gaps=True)
        draft.change_track(index, pieces=pieces, slip=slip)


def _remove_from_labels(draft: Draft, spans: Sequence[SpanS]) -> None:
    starts = [start for start, _ in spans]
    lost = [0.0, *itertools.accumulate(end - start for start, end in spans)]

    def moved(time_s: float) -> float:
        count = bisect_right(starts, time_s)
        return time_s - lost[count] + (max(0.0, spans[count - 1][1] - time_s) if count else 0)

    draft.move_labels(moved, from_s=starts[0])


def stretch_labels(
    draft: Draft, changes: Sequence[tuple[float, float, float]], inside: Callable[[float], float] = lambda share: share
) -> None:
    """Each range from a start to an end now lasts the third value. They are in order and apart."""
    starts = [start for start, _, _ in changes]
    gained = [0.0, *itertools.accumulate(length - (end - start) for start, end, length in changes)]

    def moved(time_s: float, count: int) -> float:
        start, end, length = changes[count - 1]
        if count and time_s < end and start < end:
            return gained[count - 1] + start + length * inside(max(0.0, time_s - start) / (end - start))
        return time_s + gained[count]

    # A label that ends where audio is inserted stays, and one that starts there moves.
    draft.move_labels(
        lambda time_s: moved(time_s, bisect_right(starts, time_s + 1e-9)),
        lambda time_s: moved(time_s, bisect_left(starts, time_s - 1e-9)),
    )


def silent(track: Track, at: int, frames: int) -> Pieces:
    """Silence that goes on with the clip that is at `at`."""
    near = [track.pieces[index] for index in timeline.overlapping(track.pieces, at - 1, at + 1)]
    look = near[-1] if near else Piece(0, 0)
    return (Piece(0, frames, joined=look.start < at or look.joined, name=look.name, color=look.color),) * (frames > 0)


class Delete(Selection, frozen=True, kw_only=True):
    """Removes audio and closes the gap; labels follow."""

    leave_gap: Annotated[bool, Meta(description="Move nothing")] = False
    move_labels: MoveLabels = None

    def run(self, draft: Draft) -> None:
        self.require_times()
        indices, spans = draft.indices(self.tracks), self.spans(draft)
        if not self.leave_gap:
            remove_time(draft, indices, spans, self.smooth_ms, self.move_labels)
            return
        for index, track in chosen(draft, indices):
            pieces = timeline.removed(track.pieces, in_frames(track, spans), self.smooth(track), close_gaps=False)
            draft.change_track(index, pieces=pieces)


class Copy(Selection, frozen=True, kw_only=True):
    """Puts audio on the project's clipboard."""

    def run(self, draft: Draft) -> None:
        _copy(draft, self)


class Cut(Delete, frozen=True, kw_only=True):
    """Copies, then deletes."""

    def run(self, draft: Draft) -> None:
        _copy(draft, self)
        Delete.run(self, draft)


def _copy(draft: Draft, selection: Selection) -> None:
    spans, copies = selection.spans(draft), []
    for _, track in chosen(draft, draft.indices(selection.tracks)):
        copies.append(replace(track, pieces=_only(track, spans, selection.smooth(track), close_gaps=True), chain=None))
    draft.change(clipboard=tuple(copies), clipboard_s=sum(end - start for start, end in spans))


def _only(track: Track, spans: Sequence[SpanS], smooth: int, *, close_gaps: bool) -> Pieces:
    edges = [0, *(edge for span in in_frames(track, spans) for edge in span), max(track.end, track.frame(spans[-1][1]))]
    others = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
    return timeline.removed(track.pieces, others, smooth, close_gaps=close_gaps)


class Paste(Selection, frozen=True, kw_only=True):
    """Inserts the clipboard at start_s, or in place of a range. By default into the tracks that it came from."""

    overwrite: Annotated[bool, Meta(description="Cover what is there, and move nothing")] = False
    move_labels: MoveLabels = None

    def run(self, draft: Draft) -> None:
        copies, length_s = draft.state.clipboard, draft.state.clipboard_s
        if not copies:
            raise SidechainError("The clipboard is empty. Use copy or cut first.")
        indices = draft.indices([each.name for each in copies] if self.tracks is None else self.tracks)
        if len(copies) not in (1, len(indices)):
            raise SidechainError(f"The clipboard holds {len(copies)} tracks, and `tracks` names {len(indices)}.")
        start_s, end_s = place(draft, self)
        end_s = start_s + length_s if self.overwrite else end_s
        if not self.overwrite and labels_follow(draft, indices, self.move_labels):
            stretch_labels(draft, [(start_s, end_s, length_s)])
        for (index, track), copy in zip(chosen(draft, indices), itertools.cycle(copies)):
            if copy.channels > track.channels:
                draft.notes.append(f"The {copy.channels} channels pasted into {track.name!r} were mixed down to fit.")
            new = draft.converted(copy, track.sample_rate, track.speakers or speakers_of(track.channels))
            start, frames = track.frame(start_s), max(track.frame(length_s), new.end)
            replacement = (start, start + frames if self.overwrite else track.frame(end_s), new.pieces, frames)
            depth = max(track.bit_depth or 0, copy.bit_depth or 0) or None
            pieces = timeline.replaced(track.pieces, [replacement], self.smooth(track))
            draft.change_track(index, pieces=pieces, bit_depth=depth)


def place(draft: Draft, selection: Selection) -> SpanS:
    """Where to put something: a point if only start_s is given, else one range."""
    selection.require_times()
    times = selection.times(draft)
    if len(times) != 1:
        raise SidechainError(f"This takes one place, not {len(times)}.")
    is_point = selection.start_s is not None and selection.end_s is None
    return (times[0][0], times[0][0]) if is_point else times[0]


class Trim(Selection, frozen=True, kw_only=True):
    """Keeps only this audio."""

    leave_gap: Annotated[
        bool | None, Meta(description="Keep it where it is. Default: unless it acts on every track")
    ] = None

    def run(self, draft: Draft) -> None:
        self.require_times()
        indices, spans = draft.indices(self.tracks), self.spans(draft)
        everything = labels_follow(draft, indices, None)
        if self.leave_gap or (self.leave_gap is None and not everything):
            for index, track in chosen(draft, indices):
                draft.change_track(index, pieces=_only(track, spans, self.smooth(track), close_gaps=False))
            return
        last_s = max([draft.state.duration_s, *(label.end_s for label in draft.state.labels)]) + 1
        edges = [0.0, *(edge for span in spans for edge in span), last_s]
        others = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
        if everything:
            draft.set_labels(each for each in draft.state.labels if not _point_within(each.start_s, each.end_s, others))
        remove_time(draft, indices, others, self.smooth_ms, None)
        for index in indices:
            draft.change_track(index, slip=0.0)


def _point_within(start_s: float, end_s: float, spans: Sequence[SpanS]) -> bool:
    at = bisect_left(spans, (start_s, 0.0)) - 1
    return start_s == end_s and at >= 0 and spans[at][0] < start_s < spans[at][1]


class Silence(Selection, frozen=True, kw_only=True):
    """Makes audio silent, and moves nothing."""

    def run(self, draft: Draft) -> None:
        self.require_times()
        spans = self.spans(draft)
        for index, track in chosen(draft, draft.indices(self.tracks)):
            replacements = []
            for start, end in in_frames(track, spans):
                quiet = [
                    Piece(each.start, each.frames, joined=each.joined, name=each.name, color=each.color)
                    for each in timeline.excerpt(track.pieces, start, end, 0)
                ]
                replacements.append((start, end, tuple(quiet), end - start))
            draft.change_track(index, pieces=timeline.replaced(track.pieces, replacements, self.smooth(track)))


class InsertSilence(Selection, frozen=True, kw_only=True):
    """Inserts silence at start_s, or in place of a range; what follows moves."""

    duration_s: Seconds
    move_labels: MoveLabels = None

    def run(self, draft: Draft) -> None:
        if not draft.state.tracks:
            draft.add_track(Track("Silence", draft.state.sample_rate, 1))
        indices, (start_s, end_s) = draft.indices(self.tracks), place(draft, self)
        if labels_follow(draft, indices, self.move_labels):
            stretch_labels(draft, [(start_s, end_s, self.duration_s)])
        for index, track in chosen(draft, indices):
            start, frames = track.frame(start_s), track.frame(self.duration_s)
            replacement = (start, track.frame(end_s), silent(track, start, frames), frames)
            draft.change_track(index, pieces=timeline.replaced(track.pieces, [replacement], self.smooth(track)))


class Repeat(Selection, frozen=True, kw_only=True):
    """Plays a range again, `count` more times; what follows moves."""

    count: Annotated[int, Meta(ge=1, le=10_000)] = 1
    smooth_ms: Annotated[
        float, Meta(description="Crossfade where a repeat starts or ends inside a clip", ge=0, le=200)
    ] = SMOOTH_MS
    move_labels: MoveLabels = None

    def run(self, draft: Draft) -> None:
        indices, (start_s, end_s) = draft.indices(self.tracks), self.span(draft)
        if not self.names_times:
            tracks = [track for _, track in chosen(draft, indices)]
            start_s, end_s = min(track.start_s for track in tracks), max(track.end_s for track in tracks)
        check_length((end_s - start_s) * self.count)
        if labels_follow(draft, indices, self.move_labels):
            stretch_labels(draft, [(end_s, end_s, (end_s - start_s) * self.count)])
        for index, track in chosen(draft, indices):
            start, end, smooth = track.frame(start_s), track.frame(end_s), self.smooth(track)
            once = timeline.excerpt(track.pieces, start, end, smooth)
            if len(once) * self.count > MOST_PIECES:
                raise SidechainError(f"A track holds at most {MOST_PIECES} pieces of audio. Use mix_down first.")
            again = timeline.chained(timeline.shifted(once, turn * (end - start)) for turn in range(self.count))
            replacement = (end, end, again, self.count * (end - start))
            draft.change_track(index, pieces=timeline.replaced(track.pieces, [replacement], smooth))


class Split(Selection, frozen=True, kw_only=True):
    """Splits clips at start_s, or at both ends of each range. The sound stays the same."""

    def run(self, draft: Draft) -> None:
        self.require_times()
        points = {edge for span in self.times(draft) for edge in span}
        if min(points, default=0) > draft.state.duration_s:
            raise SidechainError(f"Nothing is at {min(points):g} s: the project lasts {draft.state.duration_s:.3f} s.")
        for index, track in chosen(draft, draft.indices(self.tracks)):
            pieces = timeline.split(track.pieces, map(track.frame, points), self.smooth(track))
            draft.change_track(index, pieces=pieces)


class Join(Selection, frozen=True, kw_only=True):
    """Makes one clip of those that a range touches, with silence in the gaps."""

    def run(self, draft: Draft) -> None:
        spans = self.spans(draft)
        for index, track in chosen(draft, draft.indices(self.tracks)):
            pieces = list(track.pieces)
            touched = [timeline.overlapping(track.pieces, *span) for span in in_frames(track, spans)]
            for first, last in reversed(timeline.merged((each.start, each.stop - 1) for each in touched if each)):
                pieces[first : last + 1] = timeline.joined(track.pieces[first : last + 1])
            draft.change_track(index, pieces=tuple(pieces))


class Duplicate(Selection, frozen=True, kw_only=True):
    """Copies tracks, or a range of them, to new tracks at the same time."""

    move: Annotated[bool, Meta(description="Also take it out of the old tracks, leaving a gap")] = False

    def run(self, draft: Draft) -> None:
        spans = self.spans(draft) if self.names_times else []
        for index, track in chosen(draft, draft.indices(self.tracks)):
            smooth = self.smooth(track)
            pieces = _only(track, spans, smooth, close_gaps=False) if spans else track.pieces
            chain = track.chain and replace(track.chain, id=secrets.token_hex(8))
            added = draft.add_track(replace(track, pieces=pieces, chain=chain))
            draft.notes.append(f"Added the track {draft.state.tracks[added].name!r}.")
            if self.move:
                rest = timeline.removed(track.pieces, in_frames(track, spans), smooth, close_gaps=False)
                draft.change_track(index, pieces=rest if spans else ())
