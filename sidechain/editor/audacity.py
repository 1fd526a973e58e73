"""Imports an .aup3 or .aup4 project, which is only read."""

import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from msgspec.structs import replace

from sidechain import paths
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES, SAMPLE_RATES
from sidechain.audio.tags import tag_name
from sidechain.editor import timeline
from sidechain.editor.audacity_document import Element, parse
from sidechain.editor.draft import Draft, check_length, distinct
from sidechain.editor.model import Piece, Track
from sidechain.editor.ops.clips import SetClip
from sidechain.effects import Signal
from sidechain.errors import SidechainError

# By sample format: how it is stored, its full scale, and its bit depth.
_FORMATS = {0x20001: ("<i2", 1 << 15, 16), 0x40001: ("<i4", 1 << 23, 24), 0x4000F: ("<f4", 1, 32)}
_FLOAT = 0x4000F
_CLIP_COLOURS = ("", "#a0101a", "#236e23", "black")  # Audacity 3's four instruments


@dataclass(frozen=True)
class ImportAudacity:
    file: Path

    def run(self, draft: Draft) -> None:
        try:
            with _read_only(self.file) as database:
                _Importer(draft, database).project()
        except sa.exc.DBAPIError as error:
            raise SidechainError(f"{self.file} is not an Audacity project, or is damaged: {error.orig}.") from error
        except (ValueError, LookupError, TypeError, ArithmeticError) as error:
            raise SidechainError(f"{self.file} is damaged, or from an unknown version of Audacity: {error}.") from error
        draft.notes[:] = dict.fromkeys(draft.notes)


@contextmanager
def _read_only(file: Path) -> Iterator[sa.Connection]:
    with ExitStack() as stack:
        options, log = {"immutable": "1"}, Path(f"{file}-wal")
        if log.is_file() and log.stat().st_size:
            # Audacity has it open, or crashed. SQLite cannot read the latest changes without writing beside them.
            scratch = paths.private_folder(paths.home() / "scratch")
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)), "copy")
            try:
                shutil.copyfile(file, copy)
                shutil.copyfile(log, f"{copy}-wal")
            except OSError as error:
                raise SidechainError(
                    f"Cannot copy {file} to read it: {error.strerror}. Close it in Audacity."
                ) from error
            file, options = copy, {}
        url = sa.URL.create("sqlite", database=file.as_uri(), query={"uri": "true", **options})
        yield stack.enter_context(sa.create_engine(url, poolclass=sa.NullPool).connect())


class _Importer:
    def __init__(self, draft: Draft, database: sa.Connection) -> None:
        self._draft, self._database = draft, database
        self._blocks = max(1, database.exec_driver_sql("SELECT count(*) FROM sampleblocks").scalar_one())
        self._blocks_read, self._tempo = 0, 0.0

    def project(self) -> None:
        draft = self._draft
        row = self._database.exec_driver_sql("SELECT dict, doc FROM autosave").first()
        if row:
            draft.notes.append("The project had changes that Audacity had not saved; they are included.")
        row = row or self._database.exec_driver_sql("SELECT dict, doc FROM project").first()
        if row is None:
            raise ValueError("it holds no project")
        project = parse(row[0] + row[1])
        self._tempo = project.number("time_signature_tempo")
        tags = {
            tag_name(tag.text("name")): tag.text("value") for each in project.all("tags") for tag in each.all("tag")
        }
        draft.change(tags={name: value for name, value in tags.items() if value and name != "encoder"})
        self._name_effects(project, "the master")
        waves = project.all("wavetrack")
        while waves:
            # In stereo, the left channel is linked to the next.
            is_stereo = len(waves) > 1 and bool(waves[0].number("linked"))
            self._track(waves[: 1 + is_stereo])
            waves = waves[1 + is_stereo :]
        for each in project.all("labeltrack"):
            self._labels(each)
        for tag, what in (("notetrack", "MIDI track"), ("timetrack", "time track")):
            for each in project.all(tag):
                self._lost(f"the {what} {each.text('name')!r}")

    def _lost(self, what: str) -> None:
        self._draft.notes.append(f"Not carried over: {what}.")

    def _name_effects(self, owner: Element, name: str) -> None:
        if count := sum(len(each.all("effect")) for each in owner.all("effects")):
            self._lost(f"{count} real-time effects on {name}")

    def _labels(self, track: Element) -> None:
        labels = track.all("label")
        rows = [
            (max(0, each.number("t")), max(0, each.number("t"), each.number("t1")), each.text("title"))
            for each in labels
        ]
        self._draft.add_labels(rows, distinct(track.text("name") or "Labels", self._draft.state.label_tracks))
        if any(each.number("selLow") > 0 or each.number("selHigh") > 0 for each in labels):
            self._lost("the frequency ranges of labels")

    def _track(self, channels: Sequence[Element]) -> None:
        first = channels[0]
        name, rate, gain = first.text("name") or "Track", round(first.number("rate")), first.number("gain", 1)
        if rate not in SAMPLE_RATES:
            raise ValueError(f"the track {name!r} has a rate of {rate} Hz")
        clips = [sorted(each.all("waveclip"), key=_visible_from) for each in channels]
        if len({tuple(map(_placement, each)) for each in clips}) > 1:
            self._draft.notes.append(f"The channels of {name!r} have different clips, so each is a track of its own.")
            for channel, pan in zip(channels, (-1, 1), strict=True):
                self._track([Element(channel.tag, first.attributes | {"pan": pan}, channel.children)])
            return
        self._name_effects(first, repr(name))
        formats = [
            int(sequence.number("effectivesampleformat", sequence.number("sampleformat", _FLOAT)))
            for clip in clips[0]
            for sequence in clip.all("sequence")
        ]
        track = Track(
            name,
            rate,
            len(channels),
            gain_db=round(20 * math.log10(max(gain, 1e-6)), 5),
            pan=round(min(1, max(-1, first.number("pan"))), 6),
            mute=bool(first.number("mute")),
            solo=bool(first.number("solo")),
            color=first.text("color").lower(),
            bit_depth=max((_FORMATS[each][2] for each in formats), default=None),
        )
        index = self._draft.add_track(track)
        pieces: list[Piece] = []
        for clip in zip(*clips, strict=True):
            new = self._clip(index, clip)
            earliest = pieces[-1].end if pieces else 0
            if new and new[0].start < earliest - 2:  # a frame or two is rounding
                self._lost(f"audio of {name!r} that lay {'under another clip' if pieces else 'before time 0'}")
            pieces += timeline.detached(timeline.after(new, earliest, 0))
        self._draft.change_track(index, pieces=tuple(pieces))

    def _clip(self, index: int, channels: Sequence[Element]) -> tuple[Piece, ...]:
        draft, clip = self._draft, channels[0]
        track, sequences = draft.state.tracks[index], [each.all("sequence")[0] for each in channels]
        frames, stretch = int(sequences[0].number("numsamples")), self._stretch(clip)
        check_length(frames / track.sample_rate)
        first = max(0, track.frame(clip.number("trimLeft") / stretch))
        last = min(frames, frames - track.frame(clip.number("trimRight") / stretch))
        if first >= last:
            return ()
        if clip.all("waveclip"):
            self._lost(f"the audio behind cut lines on {track.name!r}")
        points = [
            (each.number("t"), each.number("val", 1))
            for envelope in clip.all("envelope")
            for each in envelope.all("controlpoint")
        ]
        signals = [
            Signal(track.sample_rate, 1, frames, lambda *_, each=each: self._samples(each, frames))
            for each in sequences
        ]
        blocks: Iterator[Samples] = (
            np.concatenate(each) for each in zip(*(each.blocks() for each in signals), strict=True)
        )
        bits = max(_FORMATS[int(each.number("sampleformat", _FLOAT))][2] for each in sequences)
        if points:
            blocks, bits = _enveloped(blocks, sorted(points), stretch / track.sample_rate), 32
            draft.notes.append(f"The volume envelope of {track.name!r} was applied for good.")
        piece = draft.keep(*draft.folder.add_audio(blocks, track.sample_rate, len(channels), bits))
        colour = clip.text("color").lower() or _CLIP_COLOURS[int(clip.number("colorindex")) % len(_CLIP_COLOURS)]
        piece = replace(piece, offset=first, frames=last - first, name=clip.text("name") or track.name, color=colour)
        draft.change_track(index, pieces=(piece,))
        if (semitones := clip.number("centShift") / 100) or abs(stretch - 1) * frames >= 0.5:
            SetClip(tracks=index + 1, semitones=semitones, speed=1 / stretch, move_labels=False).run(draft)
        return timeline.shifted(draft.state.tracks[index].pieces, track.frame(_visible_from(clip)))

    def _stretch(self, clip: Element) -> float:
        """How many times as long as its samples a clip plays."""
        own_tempo, tempo = clip.number("rawAudioTempo"), clip.number("clipTempo") or self._tempo
        return clip.number("clipStretchRatio", 1) * (own_tempo / tempo if own_tempo and tempo else 1)

    def _samples(self, sequence: Element, frames: int) -> Iterator[Samples]:
        """Exactly `frames` frames."""
        for block in sequence.all("waveblock"):
            for samples in self._block(int(block.number("blockid"))):
                if frames > 0:
                    yield samples[:, :frames]
                    frames -= samples.shape[1]
                else:
                    return
        if frames > 0:
            raise ValueError("a clip is shorter than it says")

    def _block(self, number: int) -> Iterator[Samples]:
        self._blocks_read += 1
        self._draft.progress(min(0.99, self._blocks_read / self._blocks))
        if number <= 0:  # that many frames of silence
            yield from (
                np.zeros((1, min(BLOCK_FRAMES, -number - at)), np.float32) for at in range(0, -number, BLOCK_FRAMES)
            )
            return
        query = "SELECT sampleformat, samples FROM sampleblocks WHERE blockid = ?"
        row = self._database.exec_driver_sql(query, (number,)).first()
        if row is None:
            raise ValueError(f"its block of audio number {number} is missing")
        kind, full_scale, _ = _FORMATS[row[0]]
        yield np.nan_to_num(np.frombuffer(row[1], kind).astype(np.float32)[None] / full_scale, posinf=0, neginf=0)


def _visible_from(clip: Element) -> float:
    return clip.number("offset") + clip.number("trimLeft")


def _placement(clip: Element) -> tuple[float, ...]:
    times = (round(clip.number(name), 6) for name in ("offset", "trimLeft", "trimRight"))
    return (*times, clip.all("sequence")[0].number("numsamples"))


def _enveloped(blocks: Iterator[Samples], points: list[tuple[float, float]], frame_s: float) -> Iterator[Samples]:
    """Audacity's envelopes are straight lines in decibels."""
    times, gains = np.array(points).T
    position = 0
    for block in blocks:
        at = (position + np.arange(block.shape[1])) * frame_s
        yield block * np.exp(np.interp(at, times, np.log(np.maximum(gains, 1e-7)))).astype(np.float32)
        position += block.shape[1]
