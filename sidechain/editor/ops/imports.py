"""Brings audio files in."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from sidechain.audio.buffer import Samples
from sidechain.audio.encoder import FLOAT_BITS
from sidechain.audio.reader import Source, open_audio
from sidechain.audio.speakers import speakers_of
from sidechain.audio.tags import Metadata, read_metadata
from sidechain.editor import timeline
from sidechain.editor.draft import Draft, check_length, smoothing
from sidechain.editor.model import Track
from sidechain.editor.ops.operation import Name
from sidechain.editor.selection import Arguments, Time, seconds
from sidechain.editor.snapshot import TrackName


class ImportAudio(Arguments, frozen=True, kw_only=True):
    """Copies an audio file, or a video's sound, to a new track. The first brings its tags, cover and chapters."""

    path: str
    name: Name | None = None
    start_s: Annotated[Time, Meta(description='Where it goes; "end" appends it')] = 0.0
    to_track: Annotated[TrackName | None, Meta(description="Insert it into this track instead")] = None

    def run(self, draft: Draft) -> None:
        index = None if self.to_track is None else draft.index(self.to_track)
        start_s = seconds(
            self.start_s, draft.state, draft.state.tracks if index is None else [draft.state.tracks[index]]
        )
        is_first = not any(track.pieces for track in draft.state.tracks)
        with open_audio(self.path) as source:
            check_length(start_s + source.duration_s)
            metadata, rate, channels = read_metadata(source.path), source.sample_rate, source.channels
            bits = metadata.bit_depth or FLOAT_BITS
            piece = draft.keep(*draft.folder.add_audio(_blocks(draft, source, bits), rate, channels, bits))
        draft.notes += source.problems
        draft.change(sources=tuple(dict.fromkeys([*draft.state.sources, str(source.path)])))
        if source.encoding.startswith(("pcm_s32", "pcm_f64")):
            draft.notes.append(f"{source.path.name} is {source.encoding}; it is kept as 32-bit float, good to 24 bits.")
        name = "".join(each if each.isprintable() else "_" for each in self.name or source.path.stem)[:200]
        speakers = () if source.speakers == speakers_of(channels) else source.speakers
        track = Track(
            name, rate, channels, (replace(piece, name=name),), bit_depth=metadata.bit_depth, speakers=speakers
        )
        if index is None:
            draft.add_track(replace(track, pieces=timeline.shifted(track.pieces, track.frame(start_s))))
        else:
            target = draft.state.tracks[index]
            new = draft.converted(track, target.sample_rate, target.speakers or speakers_of(target.channels))
            at = target.frame(start_s)
            pieces = timeline.replaced(target.pieces, [(at, at, new.pieces, new.end)], smoothing(target))
            draft.change_track(index, pieces=pieces, bit_depth=max(target.bit_depth or 0, track.bit_depth or 0) or None)
            if channels > target.channels:
                draft.notes.append(f"Its {channels} channels were mixed down to fit {target.name!r}.")
        if is_first:
            _adopt(draft, metadata, start_s)


def _blocks(draft: Draft, source: Source, bits: int) -> Iterator[Samples]:
    done = broken = 0
    for block in source.blocks():
        draft.progress(min(0.99, done / max(1, source.frames)))
        done += block.shape[1]
        check_length(done / source.sample_rate)
        if bits == FLOAT_BITS and not (finite := np.isfinite(block)).all():
            broken += block.size - int(finite.sum())
            block[~finite] = 0
        yield block
    if broken:
        draft.notes.append(f"{broken} samples of {source.path.name} were NaN or infinite, and were taken as 0.")


def _adopt(draft: Draft, metadata: Metadata, start_s: float) -> None:
    draft.change(tags=metadata.tags | draft.state.tags)
    if metadata.cover and not draft.state.cover:
        draft.change(cover=draft.folder.add_bytes(metadata.cover))
    sound = [each for each in metadata.chapters if 0 <= each.start_s <= each.end_s <= 1e5]
    if sound:
        draft.add_labels([(start_s + each.start_s, start_s + each.end_s, each.title) for each in sound], "Chapters")
