"""Puts effects and generators on the timeline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from sidechain import effects
from sidechain.audio.reader import open_audio
from sidechain.editor import mixing, timeline
from sidechain.editor.draft import Draft, check_length, smoothing
from sidechain.editor.model import Piece, Pieces, Track
from sidechain.editor.ops.operation import Channels, MoveLabels, Name, SampleRate, chosen, labels_follow
from sidechain.editor.ops.ranges import place, stretch_labels
from sidechain.editor.selection import Seconds, Selection, SpanS, one_track, seconds
from sidechain.editor.snapshot import TrackName
from sidechain.effects import Effect, Generator, Result, Signal
from sidechain.effects.spool import spooled
from sidechain.errors import SidechainError
from sidechain.progress import Progress, no_progress, part_of

Process = Callable[[Track, int, int, Progress], Result]
"""Makes what takes the place of a track's frames from a start to an end."""

_INAUDIBLE = 1e-6


class Target(Selection, frozen=True, kw_only=True):
    """What every effect takes beside its own arguments."""

    tail: Annotated[
        bool | None,
        Meta(description="Let reverb and echo ring on over what follows. Default: only at the track's end"),
    ] = None
    control_track: Annotated[
        list[TrackName] | TrackName | None, Meta(description="What steers ducking, or a plugin's sidechain")
    ] = None
    reference_file: Annotated[str | None, Meta(description="For effects that match a reference")] = None
    move_labels: MoveLabels = None

    def indices(self, draft: Draft) -> list[int]:
        """By default a track does not steer itself."""
        steering = [] if self.control_track is None or self.tracks is not None else draft.indices(self.control_track)
        return [index for index in draft.indices(self.tracks) if index not in steering]

    def control(self, draft: Draft, track: Track, start: int, end: int) -> Signal | None:
        if self.control_track is None:
            return None
        return draft.mix(self.control_track, sample_rate=track.sample_rate).part(start, end)


def rework(
    draft: Draft,
    target: Target,
    process: Process,
    *,
    changes_length: bool = False,
    moved: Callable[[float], float] = lambda fraction: fraction,
) -> None:
    """Replaces each range of each track with what `process` makes of it."""
    indices = target.indices(draft)
    tracks = [(index, track) for index, track in chosen(draft, indices) if track.pieces]
    first_s = min((track.start_s for _, track in tracks), default=0)
    last_s = max((track.end_s for _, track in tracks), default=0)
    spans = [(max(start, first_s), min(end, last_s)) for start, end in target.spans(draft)]
    spans = [(start, end) for start, end in spans if start < end]
    follow, outer, lengths_s, done = labels_follow(draft, indices, target.move_labels), draft.progress, {}, 0
    for number, (index, track) in enumerate(tracks):
        replacements: list[timeline.Replacement] = []
        ringing: list[tuple[int, Signal]] = []
        for at, span in enumerate(spans):
            start, end = track.frame(span[0]), track.frame(span[1])
            if not changes_length:  # otherwise all tracks take the whole range, to stay together
                start, end = max(start, track.start), min(end, track.end)
            if start >= end or not (changes_length or timeline.overlapping(track.pieces, start, end)):
                continue
            step, steps = number * len(spans) + at, len(tracks) * len(spans)
            result = process(track, start, end, part_of(outer, step / steps, (step + 1) / steps))
            output = mixing.conformed(result.output, track.sample_rate, mixing.speakers(draft.signal(track)))
            body = output.frames - result.tail_frames
            rings = result.tail_frames > 0 and (target.tail or (target.tail is None and end >= track.end))
            stored = draft.store(output if rings else output.part(0, body), no_progress)
            pieces = _laid_out(draft, track, start, end, replace(stored, frames=body), moved)
            if rings:
                tail = replace(track, pieces=(replace(stored, offset=body, frames=stored.frames - body),))
                gained = sum(each[3] - (each[1] - each[0]) for each in replacements)
                ringing.append((start + gained + body, draft.signal(tail)))
            replacements.append((start, end, pieces, body))
            lengths_s[span], done = body / track.sample_rate, done + 1
            draft.notes += [f"{track.name}: {note}" if len(tracks) > 1 else note for note in result.notes]
        draft.change_track(index, pieces=timeline.replaced(track.pieces, replacements, target.smooth(track)))
        for position, tail_signal in ringing:
            _mix_in(draft, index, position, tail_signal)
    if not done:
        raise SidechainError("There is no audio in this range on these tracks.")
    if changes_length and follow:
        stretch_labels(draft, [(*span, length) for span, length in sorted(lengths_s.items())], moved)


def _laid_out(draft: Draft, track: Track, start: int, end: int, new: Piece, moved: Callable[[float], float]) -> Pieces:
    """`new` divided into the clips that the range had. A gap between them stays as far as it is still silent."""
    clips = timeline.clips(timeline.detached(old := timeline.excerpt(track.pieces, start, end, 0)))
    if not clips:
        return ()
    signal, smooth = draft.signal(replace(track, pieces=(new,))), smoothing(track)
    edges = [
        [round(moved(each / (end - start)) * new.frames) for each in (clip[0].start, clip[-1].end)] for clip in clips
    ]
    if any(left >= right for left, right in edges) or edges != sorted(edges):
        clips, edges = clips[:1], [[0, new.frames]]
    if _sounding(signal, 0, edges[0][0]):
        edges[0][0] = 0
    for edge, following in zip(edges, [*(each[0] for each in edges[1:]), new.frames], strict=True):
        edge[1] += _sounding(signal, edge[1], following)
    pieces = [
        replace(new, start=left, offset=left, frames=right - left, name=clip[0].name, color=clip[0].color)
        for clip, (left, right) in zip(clips, edges, strict=True)
    ]
    for at in range(1, len(pieces)):
        if pieces[at - 1].end == pieces[at].start:
            pieces[at - 1], pieces[at] = (
                replace(pieces[at - 1], smooth_out=smooth),
                replace(pieces[at], smooth_in=smooth),
            )
    return (replace(pieces[0], joined=old[0].joined), *pieces[1:])


def _sounding(signal: Signal, start: int, end: int) -> int:
    """How many frames of the range lie before its closing silence."""
    frames = done = 0
    for block in signal.blocks(start, end):
        loud = np.flatnonzero((np.abs(block) > _INAUDIBLE).any(axis=0))
        frames, done = done + int(loud[-1]) + 1 if len(loud) else frames, done + block.shape[1]
    return frames


def _mix_in(draft: Draft, index: int, at: int, tail: Signal) -> None:
    track = draft.state.tracks[index]
    frames, speakers = _sounding(tail, 0, tail.frames), mixing.speakers(tail)
    if not frames:
        return
    parts = [(each, mixing.routing(speakers, speakers)) for each in (tail, draft.signal(track).part(at, at + frames))]
    look = timeline.before(track.pieces, at, 0)[-1]
    piece = draft.store(mixing.summed(parts, track.sample_rate, speakers, frames))
    piece = replace(piece, joined=True, name=look.name, color=look.color)
    draft.change_track(index, pieces=timeline.replaced(track.pieces, [(at, at + frames, (piece,), frames)], 0))


@dataclass(frozen=True)
class ApplyEffects:
    """Effects one after another, in one pass over each track of `target`."""

    chain: Sequence[Effect]
    target: Target = Target()  # noqa: RUF009 - it is frozen

    def run(self, draft: Draft) -> None:
        def process(track: Track, start: int, end: int, progress: Progress) -> Result:
            whole = draft.signal(track)
            around = track.frame(max(each.surroundings_s for each in self.chain))
            return effects.apply(
                self.chain,
                whole.part(start, end),
                tail=bool(self.target.tail or (self.target.tail is None and end >= track.end)),
                second=self._second(draft, track, start, end),
                before=whole.part(max(track.start, start - around), max(track.start, start)) if around else None,
                after=whole.part(end, max(end, min(track.end, end + around))) if around else None,
                progress=progress,
            )

        def moved(fraction: float) -> float:
            for each in self.chain:
                fraction = each.moved(fraction)
            return fraction

        rework(draft, self.target, process, changes_length=any(each.changes_length for each in self.chain), moved=moved)

    def _second(self, draft: Draft, track: Track, start: int, end: int) -> Signal | None:
        kinds = {each.second for each in self.chain}
        for kind, name in (("control", "control_track"), ("reference", "reference_file")):
            if (kind in kinds) != (getattr(self.target, name) is not None):
                raise SidechainError(f"This effect {'needs' if kind in kinds else 'takes no'} `{name}`.")
        if self.target.reference_file is not None:
            with open_audio(self.target.reference_file, track.sample_rate) as source:
                return spooled(Signal(track.sample_rate, source.channels, 0, lambda *_: []), source.blocks())
        if "noise" in kinds and draft.state.noise:
            noise = draft.signal(draft.state.noise)
            return mixing.conformed(noise, track.sample_rate, mixing.speakers(noise))
        return self.target.control(draft, track, start, end)


class SetNoiseProfile(Selection, frozen=True, kw_only=True):
    """Marks a range of one track as noise alone, for noise reduction. With no range, it uses the pauses again."""

    def run(self, draft: Draft) -> None:
        if not self.names_times:
            draft.change(noise=None)
            return
        track, (start_s, end_s) = draft.state.tracks[one_track(draft, self.tracks)], self.span(draft)
        pieces = timeline.detached(timeline.excerpt(track.pieces, track.frame(start_s), track.frame(end_s), 0))
        if not any(piece.media for piece in pieces):
            raise SidechainError("There is no audio in this range.")
        draft.change(noise=replace(track, pieces=pieces, chain=None))


class Placement(Selection, frozen=True, kw_only=True):
    """What every generator takes beside its own arguments. With no `tracks` it makes a new track."""

    duration_s: Annotated[Seconds | None, Meta(description="Inserts this much at start_s; or give end_s")] = None
    name: Annotated[Name | None, Meta(description="Of a new track")] = None
    channels: Annotated[Channels, Meta(description="Of a new track")] = 1
    sample_rate_hz: Annotated[SampleRate | None, Meta(description="Of a new track. Default: the project's")] = None
    move_labels: MoveLabels = None


@dataclass(frozen=True)
class Generate:
    generator: Generator
    name: str
    where: Placement

    def run(self, draft: Draft) -> None:
        where = self.where
        if where.tracks is None:
            start_s, end_s = self._on_new_track(draft)
            index = draft.add_track(
                Track(where.name or self.name, where.sample_rate_hz or draft.state.sample_rate, where.channels)
            )
            draft.notes.append(f"Added the track {draft.state.tracks[index].name!r}.")
            indices, follow = [index], False
        else:
            indices = draft.indices(where.tracks)
            start_s, end_s = place(draft, where) if where.names_times else (0.0, 0.0)
            follow = labels_follow(draft, indices, where.move_labels)
        length_s = end_s - start_s if where.duration_s is None else where.duration_s
        if length_s <= 0:
            raise SidechainError("Say how long: give duration_s, or start_s and end_s.")
        check_length(start_s + length_s)
        if follow and length_s != end_s - start_s:
            stretch_labels(draft, [(start_s, end_s, length_s)])
        for index, track in chosen(draft, indices):
            start, end = track.frame(start_s), track.frame(end_s)
            frames = end - start if where.duration_s is None else track.frame(length_s)
            piece = draft.store(effects.generate(self.generator, frames, track.sample_rate, track.channels))
            replacement = (start, end, (replace(piece, name=self.name),), frames)
            draft.change_track(index, pieces=timeline.replaced(track.pieces, [replacement], where.smooth(track)))

    def _on_new_track(self, draft: Draft) -> SpanS:
        where = self.where
        if any(each is not None for each in (where.ranges, where.label, where.label_track, where.clip)):
            return place(draft, where)
        start_s = seconds(where.start_s or 0.0, draft.state, draft.state.tracks)
        return start_s, start_s if where.end_s is None else seconds(where.end_s, draft.state, draft.state.tracks)
