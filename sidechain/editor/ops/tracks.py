"""Operations on whole tracks, and on the project's tags."""

import dataclasses
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from sidechain.audio import tags
from sidechain.audio.speakers import speakers_of
from sidechain.editor import timeline
from sidechain.editor.draft import Draft, distinct
from sidechain.editor.model import Track
from sidechain.editor.ops.operation import (
    Channels,
    Color,
    GainDb,
    MoveLabels,
    Name,
    SampleRate,
    checked_color,
    chosen,
    given,
    labels_follow,
)
from sidechain.editor.selection import Arguments, OnTracks, Seconds, one_track
from sidechain.errors import SidechainError


class AddTrack(Arguments, frozen=True, kw_only=True):
    """Adds an empty track."""

    name: Name = "Track"
    channels: Channels = 1
    sample_rate_hz: Annotated[SampleRate | None, Meta(description="Default: the project's")] = None

    def run(self, draft: Draft) -> None:
        index = draft.add_track(Track(self.name, self.sample_rate_hz or draft.state.sample_rate, self.channels))
        draft.notes.append(f"Added the track {draft.state.tracks[index].name!r}.")


class RemoveTrack(OnTracks, frozen=True, kw_only=True):
    """Removes the tracks named."""

    def run(self, draft: Draft) -> None:
        if self.tracks is None:
            raise SidechainError("Name the tracks to remove in `tracks`.")
        gone = draft.indices(self.tracks)
        draft.change(tracks=tuple(track for index, track in enumerate(draft.state.tracks) if index not in gone))


class SetTrack(OnTracks, frozen=True, kw_only=True):
    """Sets tracks' name, gain, pan, mute, solo, colour or position."""

    name: Name | None = None
    gain_db: GainDb | None = None
    pan: Annotated[float, Meta(description="-1 is left", ge=-1, le=1)] | None = None
    mute: bool | None = None
    solo: bool | None = None
    color: Color | None = None
    position: Annotated[int, Meta(description="In the list of tracks, from 1", ge=1, le=1000)] | None = None

    def run(self, draft: Draft) -> None:
        changes = given(self, "gain_db", "pan", "mute", "solo")
        changes |= {} if self.color is None else {"color": checked_color(self.color)}
        for index in draft.indices(self.tracks):
            draft.change_track(index, **changes)
        if self.name is not None:
            index, name = one_track(draft, self.tracks), self.name.strip()
            others = [track.name for at, track in enumerate(draft.state.tracks) if at != index]
            if not name or distinct(name, others) != name:
                raise SidechainError(f"A track needs a name that no other has, not {name!r}.")
        if self.name is not None or self.position is not None:
            index, tracks = one_track(draft, self.tracks), list(draft.state.tracks)
            track = tracks.pop(index)
            tracks.insert((self.position or index + 1) - 1, replace(track, name=(self.name or track.name).strip()))
            draft.change(tracks=tuple(tracks))


class Resample(OnTracks, frozen=True, kw_only=True):
    """Converts tracks to another sample rate."""

    sample_rate_hz: SampleRate

    def run(self, draft: Draft) -> None:
        for index, track in chosen(draft, draft.indices(self.tracks)):
            new = draft.converted(track, self.sample_rate_hz, track.speakers or speakers_of(track.channels))
            draft.change_track(index, pieces=new.pieces, sample_rate=self.sample_rate_hz, slip=0.0)


class SetChannels(OnTracks, frozen=True, kw_only=True):
    """Converts tracks to mono (the mean of left and right), stereo or surround."""

    channels: Channels

    def run(self, draft: Draft) -> None:
        for index, track in chosen(draft, draft.indices(self.tracks)):
            new = draft.converted(track, track.sample_rate, speakers_of(self.channels))
            draft.change_track(index, pieces=new.pieces, channels=new.channels, speakers=new.speakers)


class SplitChannels(OnTracks, frozen=True, kw_only=True):
    """Replaces a track with one mono track for each channel, as for two microphones recorded left and right."""

    def run(self, draft: Draft) -> None:
        index = one_track(draft, self.tracks)
        track = draft.state.tracks[index]
        whole = draft.signal(track).part(track.start, track.end)
        for channel in range(track.channels):
            one = whole.mapped(lambda block, _, at=channel: block[at : at + 1])  # type: ignore[misc]
            name = f"{track.name} {'LR'[channel] if track.channels == 2 else channel + 1}"
            added = draft.add_signal(dataclasses.replace(one, channels=1, speakers=None), name, track.start_s)
            draft.change_track(added, gain_db=track.gain_db, mute=track.mute, bit_depth=track.bit_depth)
        RemoveTrack(tracks=index + 1).run(draft)


class MixDown(OnTracks, frozen=True, kw_only=True):
    """Renders tracks, with their gain, pan and chains, to one new track in their place. By default all those heard."""

    name: Name = "Mix"
    channels: Channels | None = None
    keep: Annotated[bool, Meta(description="Keep the old tracks, muted")] = False

    def run(self, draft: Draft) -> None:
        heard = draft.audible(self.tracks)
        mix = draft.mix([track.name for track in heard], channels=self.channels)
        start = round(min(track.start_s for track in heard) * mix.sample_rate)
        names = {track.name for track in heard}
        old = [replace(track, mute=True, solo=False) if track.name in names else track for track in draft.state.tracks]
        draft.change(tracks=tuple(track for track in old if self.keep or track.name not in names))
        index = draft.add_signal(mix.part(start, mix.frames), self.name, start / mix.sample_rate)
        depth = max(track.bit_depth or 0 for track in heard) or None
        draft.change_track(index, bit_depth=depth, solo=any(track.solo for track in heard))
        draft.notes.append(f"Mixed {len(heard)} tracks to {draft.state.tracks[index].name!r}.")


class Align(OnTracks, frozen=True, kw_only=True):
    """Moves whole tracks: end to end in the order named, or to start or end together."""

    mode: Literal["end_to_end", "starts", "ends"] = "end_to_end"
    at_s: Annotated[Seconds | None, Meta(description="Where they start or end. Default: as the first does")] = None
    gap_s: Annotated[float, Meta(description="Between them, end to end; below 0 they overlap", ge=-3600, le=3600)] = 0
    move_labels: MoveLabels = None

    def run(self, draft: Draft) -> None:
        indices = draft.indices(self.tracks)
        tracks = [(index, track) for index, track in chosen(draft, indices) if track.pieces]
        if not tracks:
            raise SidechainError("There is no audio on these tracks.")
        first = tracks[0][1]
        at_s = (first.end_s if self.mode == "ends" else first.start_s) if self.at_s is None else self.at_s
        follow, moves_s = labels_follow(draft, indices, self.move_labels), set()
        for index, track in tracks:
            move = track.frame(at_s) - (track.end if self.mode == "ends" else track.start)
            draft.change_track(index, pieces=timeline.shifted(track.pieces, move))
            moves_s.add(move / track.sample_rate)
            if self.mode == "end_to_end":
                at_s = draft.state.tracks[index].end_s + self.gap_s
        if follow and max(moves_s) - min(moves_s) < 1e-3:
            draft.move_labels(lambda time_s: max(0.0, time_s + max(moves_s)))


class SetMetadata(Arguments, frozen=True, kw_only=True):
    """Sets the tags and cover art that exports get."""

    tags: Annotated[
        dict[Name, Annotated[str, Meta(max_length=100_000)] | int | None],
        Meta(description="title, artist, album, date, genre, track, comment or any other; empty removes one"),
    ] = field(default_factory=dict)
    cover_file: Annotated[str | None, Meta(description="A JPEG or PNG; empty removes it")] = None

    def run(self, draft: Draft) -> None:
        merged = draft.state.tags | {tags.tag_name(name): str(value or "") for name, value in self.tags.items()}
        if len(merged) > 200:
            raise SidechainError("A project holds at most 200 tags.")
        draft.change(tags={name: value for name, value in merged.items() if name and value})
        if self.cover_file is not None:
            draft.change(cover=self.cover_file and draft.folder.add_bytes(tags.read_cover(self.cover_file)))
