"""Operations on clips. All but crossfades can be changed or taken off again later."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from sidechain.audio.speakers import speakers_of
from sidechain.editor import mixing, timeline
from sidechain.editor.draft import Draft, smoothing
from sidechain.editor.model import Fade, FadeShape, Piece, Pieces, Stretch, Track
from sidechain.editor.ops.operation import Color, GainDb, MoveLabels, Name, checked_color, chosen, given, labels_follow
from sidechain.editor.ops.ranges import remove_time, stretch_labels
from sidechain.editor.selection import OnTracks, Seconds, Selection, Time, one_clip, seconds
from sidechain.editor.snapshot import TrackName
from sidechain.effects import stretched
from sidechain.errors import SidechainError

_SLOWEST, _FASTEST = 0.1, 10
_STRETCH_MARGIN_S = 0.5


class OnClip(OnTracks, frozen=True, kw_only=True):
    clip: Annotated[int | str | None, Meta(description="Number from 1, or name. Default: the track's only one")] = None


def _without(track: Track, clip: Pieces) -> Pieces:
    return timeline.removed(track.pieces, [(clip[0].start, clip[-1].end)], 0, close_gaps=False)


def _placed(track: Track, others: Pieces, clip: Pieces) -> Pieces:
    start, end = clip[0].start, clip[-1].end
    if start < 0:
        raise SidechainError(f"The clip would start at {start / track.sample_rate:g} s, before the project does.")
    if found := timeline.overlapping(others, start, end):
        at_s = max(start, others[found[0]].start) / track.sample_rate
        raise SidechainError(f"The clip would cover audio of {track.name!r} at {at_s:g} s. Move or delete that first.")
    return (*others[: found.start], *clip, *others[found.start :])


def faded(pieces: Pieces, start: int, end: int, *, rising: bool, shape: FadeShape) -> Pieces:
    """With one more fade over the track's frames from `start` to `end`, and silence beyond its quiet end."""

    def added(piece: Piece) -> Piece:
        origin = piece.start - piece.offset
        return replace(piece, fades=(*piece.fades, Fade(start - origin, end - origin, rising, shape)))

    return tuple(added(piece) if (piece.start < end if rising else piece.end > start) else piece for piece in pieces)


class SetClip(OnClip, frozen=True, kw_only=True):
    """Sets a clip's name, colour, gain, fades, pitch or speed, leaving its original audio as it is."""

    name: Name | None = None
    color: Color | None = None
    gain_db: GainDb | None = None
    fade_in_s: Annotated[Seconds | None, Meta(description="0 takes it off")] = None
    fade_out_s: Seconds | None = None
    fade_shape: FadeShape = "linear"
    semitones: Annotated[float, Meta(description="From the original; 0 resets", ge=-24, le=24)] | None = None
    speed: Annotated[float | None, Meta(description="Of the original, pitch kept; 1 resets. Later clips move")] = None
    duration_s: Annotated[Seconds | None, Meta(description="Sets the speed so that it lasts this long")] = None
    render: Annotated[bool, Meta(description="Make its pitch and speed the new original")] = False
    move_labels: MoveLabels = None

    def run(self, draft: Draft) -> None:
        index, old = one_clip(draft, self.tracks, self.clip)
        track, start, end = draft.state.tracks[index], old[0].start, old[-1].end
        changes = given(self, "name", "gain_db") | ({} if self.color is None else {"color": checked_color(self.color)})
        clip = tuple(replace(piece, **changes) for piece in timeline.shifted(old, -start))
        if self.semitones is not None or self.speed is not None or self.duration_s is not None:
            clip = self._stretched(draft, track, clip)
        if self.render:
            clip = tuple(replace(piece, stretch=None) for piece in clip)
        frames = clip[-1].end
        for length_s, rising in ((self.fade_in_s, True), (self.fade_out_s, False)):
            if length_s is not None:
                if (length := track.frame(length_s)) > frames:
                    raise SidechainError(f"The fade is longer than the clip ({frames / track.sample_rate:.3f} s).")
                clip = tuple(replace(each, fades=tuple(f for f in each.fades if f.rising != rising)) for each in clip)
                first = 0 if rising else frames - length
                clip = faded(clip, first, first + length, rising=rising, shape=self.fade_shape) if length else clip
        if frames != end - start and labels_follow(draft, [index], self.move_labels):
            stretch_labels(draft, [(start / track.sample_rate, end / track.sample_rate, frames / track.sample_rate)])
        draft.change_track(index, pieces=timeline.replaced(track.pieces, [(start, end, clip, frames)], 0))

    def _stretched(self, draft: Draft, track: Track, clip: Pieces) -> Pieces:
        if self.speed is not None and self.duration_s is not None:
            raise SidechainError("Give speed or duration_s, not both.")
        now = next((piece.stretch for piece in clip if piece.stretch), Stretch("", 0, 0, 0, 1))
        semitones = now.semitones if self.semitones is None else self.semitones
        original = _rescaled(clip, {}, 1)
        speed = now.speed if self.speed is None else self.speed
        if self.duration_s is not None:
            speed = original[-1].end / max(1, track.frame(self.duration_s))
        if not _SLOWEST <= speed <= _FASTEST:
            raise SidechainError(f"The speed must be from {_SLOWEST} to {_FASTEST}, not {speed:g}.")
        if (semitones, speed) == (0, 1):
            return original
        renders, margin = {}, track.frame(_STRETCH_MARGIN_S)
        for name in {piece.media for piece in original} - {""}:
            used = [piece for piece in original if piece.media == name]
            first = max(0, min(piece.offset for piece in used) - margin)
            last = min(draft.state.media[name].frames, max(piece.offset + piece.frames for piece in used) + margin)
            source = draft.signal(replace(track, pieces=(Piece(0, last - first, name, first),)))
            result = stretched(source, speed=speed, semitones=semitones)
            # Each piece's ends are rounded, so one may reach a frame further.
            renders[name] = (
                draft.store(result.part(0, result.frames + 2)).media,
                Stretch(name, first, last, semitones, speed),
            )
        return _rescaled(original, renders, speed)


def _rescaled(clip: Pieces, renders: dict[str, tuple[str, Stretch]], speed: float) -> Pieces:
    """The clip, from frame 0, on the stretched `renders` of its media; with none, back on its original media."""
    pieces: list[Piece] = []
    position = 0.0
    clip_speed = next((piece.stretch.speed for piece in clip if piece.stretch), 1)
    for piece in clip:
        media, stretch, scale, shift = piece.media, None, 1 / speed, 0.0
        if piece.media in renders:
            media, stretch = renders[piece.media]
            shift = -stretch.offset / speed
        elif piece.stretch:
            media, scale, shift = piece.stretch.media, piece.stretch.speed, piece.stretch.offset
        elif not piece.media:
            scale *= clip_speed
        start, position = round(position), position + piece.frames * scale
        offset, frames = round(piece.offset * scale + shift), round(position) - start
        # Rounding must neither lose the original's end nor reach past it.
        if piece.stretch and piece.stretch.end - offset - frames <= scale:
            frames = piece.stretch.end - offset
            position = start + frames
        fades = tuple(
            replace(fade, begin=round(fade.begin * scale + shift), end=round(fade.end * scale + shift))
            for fade in piece.fades
        )
        if frames > 0:
            pieces.append(
                replace(piece, start=start, frames=frames, media=media, offset=offset, stretch=stretch, fades=fades)
            )
    if not pieces:
        raise SidechainError("The clip would be shorter than one sample.")
    return timeline.detached(tuple(pieces))


class MoveClip(OnClip, frozen=True, kw_only=True):
    """Moves a clip in time, or to another track."""

    start_s: Time | None = None
    to_track: TrackName | None = None

    def run(self, draft: Draft) -> None:
        index, clip = one_clip(draft, self.tracks, self.clip)
        source = draft.state.tracks[index]
        draft.change_track(index, pieces=_without(source, clip))
        index = index if self.to_track is None else draft.index(self.to_track)
        target, start_s = draft.state.tracks[index], clip[0].start / source.sample_rate
        start_s = start_s if self.start_s is None else seconds(self.start_s, draft.state, [target])
        if source.channels > target.channels:
            draft.notes.append(f"The clip's {source.channels} channels were mixed down to fit {target.name!r}.")
        alone = replace(source, pieces=timeline.shifted(clip, -clip[0].start))
        clip = draft.converted(alone, target.sample_rate, target.speakers or speakers_of(target.channels)).pieces
        if not clip:
            raise SidechainError("The clip would be shorter than one sample.")
        pieces = _placed(target, target.pieces, timeline.shifted(clip, target.frame(start_s)))
        draft.change_track(index, pieces=pieces, bit_depth=max(source.bit_depth or 0, target.bit_depth or 0) or None)


class TrimClip(OnClip, frozen=True, kw_only=True):
    """Moves a clip's edges to these times of the project. Moving one outwards shows hidden audio again."""

    start_s: Time | None = None
    end_s: Time | None = None

    def run(self, draft: Draft) -> None:
        index, clip = one_clip(draft, self.tracks, self.clip)
        track, first, last = draft.state.tracks[index], clip[0], clip[-1]
        start = first.start if self.start_s is None else track.frame(seconds(self.start_s, draft.state, [track]))
        end = last.end if self.end_s is None else track.frame(seconds(self.end_s, draft.state, [track]))
        lead = first.offset * bool(first.media)
        tail = draft.state.media[last.media].frames - last.offset - last.frames if last.media else 0
        if not first.start - lead <= start < end <= last.end + tail:
            earliest, latest = ((first.start - lead) / track.sample_rate, (last.end + tail) / track.sample_rate)
            raise SidechainError(f"The clip has audio from {max(0, earliest):.6g} to {latest:.6g} s; keep within that.")
        whole = list(clip)
        if start != first.start:
            whole[0] = replace(first, start=first.start - lead, offset=first.offset - lead, frames=first.frames + lead)
            whole[0] = replace(whole[0], smooth_in=0)
        if end != last.end:
            whole[-1] = replace(whole[-1], frames=whole[-1].frames + tail, smooth_out=0)
        trimmed = timeline.detached(timeline.within(tuple(whole), start, end, smoothing(track)))
        if not trimmed:
            raise SidechainError("Nothing of the clip would be left.")
        draft.change_track(index, pieces=_placed(track, _without(track, clip), trimmed))


class CrossfadeClips(OnClip, frozen=True, kw_only=True):
    """Overlaps the end of a clip with the start of the next, which moves earlier with all that follows it."""

    duration_s: Seconds = 1.0
    shape: FadeShape = "equal_power"
    move_labels: MoveLabels = None

    def run(self, draft: Draft) -> None:
        index, left = one_clip(draft, self.tracks, self.clip or 1)
        track = draft.state.tracks[index]
        later = timeline.clips(timeline.after(track.pieces, left[-1].end, 0))
        if not later:
            raise SidechainError("No clip follows this one on its track. For two tracks, use crossfade_tracks.")
        right, frames, rate = later[0], track.frame(self.duration_s), track.sample_rate
        most = min(left[-1].end - left[0].start, right[-1].end - right[0].start)
        if not 0 < frames <= most:
            raise SidechainError(f"duration_s must be over 0 and at most {most / rate:.3f}, the shorter clip's length.")
        start, parts = left[-1].end - frames, []
        for clip, first, rising in ((left, start, False), (right, right[0].start, True)):
            side = replace(track, pieces=faded(clip, first, first + frames, rising=rising, shape=self.shape))
            signal = draft.signal(side).part(first, first + frames)
            parts.append((signal, mixing.routing(mixing.speakers(signal), mixing.speakers(signal))))
        overlap = draft.store(mixing.summed(parts, rate, mixing.speakers(signal), frames))
        overlap = replace(overlap, name=left[0].name, color=left[0].color, joined=start > left[0].start)
        # The overlap goes over the start of the second clip, so that its labels stay on their audio.
        replacement = (right[0].start, right[0].start + frames, (overlap,), frames)
        draft.change_track(index, pieces=timeline.replaced(track.pieces, [replacement], 0))
        remove_time(draft, [index], [(start / rate, right[0].start / rate)], 0, self.move_labels)
        pieces = draft.state.tracks[index].pieces
        found = timeline.overlapping(pieces, left[0].start, start + right[-1].end - right[0].start)
        one = timeline.joined(pieces[found.start : found.stop])
        draft.change_track(index, pieces=(*pieces[: found.start], *one, *pieces[found.stop :]))


class CrossfadeTracks(Selection, frozen=True, kw_only=True):
    """Fades the first of two tracks out and the second in, over a range or by default where they overlap."""

    shape: FadeShape = "equal_power"

    def run(self, draft: Draft) -> None:
        indices = draft.indices(self.tracks)
        if len(indices) != 2:
            raise SidechainError("Name two tracks: the one to fade out, then the one to fade in.")
        tracks = chosen(draft, indices)
        start_s, end_s = max(track.start_s for _, track in tracks), min(track.end_s for _, track in tracks)
        start_s, end_s = self.span(draft) if self.names_times else (start_s, end_s)
        if end_s <= start_s:
            raise SidechainError("The tracks do not overlap. Use align with a negative gap_s first.")
        for (index, track), rising in zip(tracks, (False, True), strict=True):
            start, end = track.frame(start_s), track.frame(end_s)
            pieces: list[Piece] = []
            for clip in timeline.clips(track.pieces):
                is_touched = clip[0].start < end and clip[-1].end > start
                pieces += faded(clip, start, end, rising=rising, shape=self.shape) if is_touched else clip
            draft.change_track(index, pieces=tuple(pieces))
