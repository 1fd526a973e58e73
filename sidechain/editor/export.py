"""Writes a project's audio: the mix, a range, stems, or one file for each label."""

import math
import os
import re
import unicodedata
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from sidechain import paths
from sidechain.analysis.analyzer import Analyzer
from sidechain.analysis.catalog import Measurement, rounded
from sidechain.analysis.streams import analyzer_for, listen, open_sound
from sidechain.audio.buffer import Samples
from sidechain.audio.encoder import FLOAT_BITS
from sidechain.audio.tags import Chapter, Metadata
from sidechain.audio.writer import LOSSY, MOST_CHANNELS, SUFFIXES, ClippingError, Encoding, open_writer
from sidechain.editor import mixing
from sidechain.editor.draft import is_transcript
from sidechain.editor.label_files import write_labels
from sidechain.editor.model import Label, State, Track
from sidechain.editor.selection import LabelName, labels_named
from sidechain.editor.snapshot import SignalStream, Snapshot, TrackName, between, watched
from sidechain.effects import Signal
from sidechain.effects.effect import amplitude
from sidechain.errors import CancelledError, SidechainError
from sidechain.progress import Progress, no_progress, part_of

MEASURES = ("lufs", "true_peak_db", "peak_db", "rms_db", "clipped", "silent")
MOST_FILES = 5_000
CHAPTER_TRACK = "Chapters"
_LOWERED_PEAK_DB = {False: -0.1, True: -1.0}  # by whether the format is lossy
_LONGEST_NAME_BYTES = 180
_MOST_CHAPTERS = 255  # what an ID3 table of contents holds
_BLOCK_FRAMES = 1 << 17
_MOST_AT_ONCE = 4


class ExportOptions(msgspec.Struct, frozen=True, kw_only=True):
    tracks: Sequence[TrackName] | None = None
    start_s: float = 0.0
    end_s: float | None = None
    split: Literal["tracks", "labels"] | None = None
    """One file for each, in the folder of `output_file`, whose name's {name} and {number} are filled in."""
    label: Sequence[LabelName] | LabelName | None = None
    label_track: str | None = None
    chapters: bool | None = None
    """Embed the labels. By default those on a label track named Chapters are."""
    sample_rate_hz: int | None = None
    channels: int | None = None
    bit_depth: int | None = None
    bitrate_kbps: int | None = None
    dither: bool = True
    overwrite: bool = False


@dataclass(frozen=True)
class Exported:
    files: list[dict[str, Any]]
    """Each has `path`, `duration_s`, `sample_rate_hz`, `channels` and `bit_depth`."""
    measurement: Measurement | None
    """Of a single file, as it decodes."""
    gain_db: float
    """Below 0 if the level had to be lowered so as not to clip."""
    notes: list[str]


@dataclass(frozen=True)
class _Part:
    file: Path
    signal: Signal
    encoding: Encoding


def export_audio(
    view: Snapshot, output_file: paths.StrPath, options: ExportOptions | None = None, progress: Progress = no_progress
) -> Exported:
    """All files are written, or none. Audio that would clip is lowered, every file by the same gain."""
    options, notes = options or ExportOptions(), list[str]()
    pattern = paths.output_file(output_file, SUFFIXES, overwrite=options.overwrite or options.split is not None)
    if pattern.is_relative_to(view.folder.folder.parent):
        raise SidechainError(f"{pattern} is inside the project's own folder. Choose another.")
    share = 0.6 if view.state.chains else 0.0
    parts = _parts(view, pattern, options, notes, part_of(progress, 0, share))
    for part in parts:
        if part.file.exists() and any(part.file.samefile(each) for each in view.state.sources if Path(each).exists()):
            raise SidechainError(
                f"{part.file} was imported into this project, and sources are never changed. Choose another name."
            )
    is_lossy, gain_db, progress = pattern.suffix.lower() in LOSSY, 0.0, part_of(progress, share, 1)
    try:
        measurement = _write(parts, progress)
    except ClippingError:
        peak_db = 20 * math.log10(
            max(_peak(block) for part in parts for block in watched(part.signal, progress).blocks())
        )
        gain_db = math.floor(100 * (_LOWERED_PEAK_DB[is_lossy] - peak_db)) / 100
        gain = np.float32(amplitude(gain_db))
        parts = [replace(part, signal=part.signal.mapped(lambda block, _: block * gain)) for part in parts]
        measurement = _write(parts, progress)
        notes.append(
            f"The audio peaks at {peak_db:+.2f} dBFS and would clip, so it was lowered by {-gain_db:.2f} dB. To keep "
            "its loudness, apply the limiter first, or export a .wav with bit_depth 32."
        )
    peak = measurement and measurement.get("peak_db")
    if isinstance(peak, float) and peak > 0:
        notes.append(f"The file peaks at {peak:+.2f} dBFS. It holds that, but players clip it; the limiter avoids it.")
    return Exported([_described(part) for part in parts], measurement, gain_db, notes)


def _parts(view: Snapshot, pattern: Path, options: ExportOptions, notes: list[str], progress: Progress) -> list[_Part]:
    state, heard, suffix = view.state, view.audible(options.tracks), pattern.suffix.lower()
    cover = view.folder.read_bytes(state.cover) if state.cover else None

    def mix(tracks: Sequence[TrackName] | None) -> Signal:
        signal = view.mix(tracks, sample_rate=options.sample_rate_hz, channels=options.channels, progress=progress)
        if options.channels is None and signal.channels > MOST_CHANNELS[suffix]:
            notes.append(f"{suffix} cannot hold {signal.channels} channels, so they were mixed down to stereo.")
            return mixing.conformed(signal, signal.sample_rate, ("FL", "FR"))
        return signal

    def part(file: Path, signal: Signal, sources: Sequence[Track], metadata: Metadata) -> _Part:
        depth = options.bit_depth or min(
            max(each.bit_depth or 0 for each in sources) or 24, 32 if suffix == ".wav" else 24
        )
        encoding = Encoding(depth, options.bitrate_kbps, options.dither, metadata, mixing.speakers(signal))
        return _Part(paths.output_file(file, SUFFIXES, overwrite=options.overwrite), signal, encoding)

    if options.split == "tracks":
        stems = [mix([track.name]) for track in heard]
        # All start together and last as long, so that they line up in any other program.
        length_s = max(state.duration_s, *(each.duration_s for each in stems))
        stems = [
            between(each.part(0, round(length_s * each.sample_rate)), options.start_s, options.end_s) for each in stems
        ]
        files = file_names(pattern, [track.name for track in heard])
        return [
            part(file, stem, [track], Metadata(state.tags, cover))
            for file, stem, track in zip(files, stems, heard, strict=True)
        ]
    whole = mix(options.tracks)
    if options.split == "labels":
        found = sections(labels_named(state, options.label, options.label_track), whole.duration_s)
        found = [each for each in found if options.start_s <= each.start_s < (options.end_s or math.inf)]
        found = [
            each for each in found if round(each.start_s * whole.sample_rate) < round(each.end_s * whole.sample_rate)
        ]
        if not 0 < len(found) <= MOST_FILES:
            raise SidechainError(f"{len(found)} labels cover audio; an export makes 1 to {MOST_FILES} files.")
        files = file_names(pattern, [each.title for each in found])
        tags = [
            {"title": each.title or file.stem, "track": str(at + 1)}
            for at, (each, file) in enumerate(zip(found, files, strict=True))
        ]
        return [
            part(file, between(whole, each.start_s, each.end_s), heard, Metadata(state.tags | own, cover))
            for file, each, own in zip(files, found, tags, strict=True)
        ]
    start_s, end_s = options.start_s, options.end_s
    if (options.label is not None or options.label_track is not None) and not options.chapters:
        if start_s or end_s is not None:
            raise SidechainError("Give a label or times, not both.")
        found = sections(labels_named(state, options.label, options.label_track), whole.duration_s)
        if len(found) != 1:
            raise SidechainError(
                f'{len(found)} labels cover audio. Name one, or set split to "labels", or set chapters.'
            )
        start_s, end_s = found[0].start_s, found[0].end_s
    signal = between(whole, start_s, end_s)
    chapters = chapters_of(state, options, suffix, start_s, start_s + signal.duration_s)
    return [part(pattern, signal, heard, Metadata(state.tags, cover, chapters))]


def export_labels(
    state: State,
    output_file: paths.StrPath,
    form: str | None = None,
    label_track: str | None = None,
    audio_name: str = "",
    *,
    overwrite: bool = False,
) -> tuple[Path, int]:
    """The file, and how many labels it holds. `form` is a key of `label_files.SUFFIXES`."""
    labels = labels_named(state, None, label_track)
    rows = [(each.start_s, each.end_s, each.text) for each in labels]
    return write_labels(output_file, rows, form, audio_name=audio_name, overwrite=overwrite), len(rows)


def sections(labels: Sequence[Label], end_s: float) -> list[Chapter]:
    """The audio that each label stands for. A point runs to the next label."""
    found, following_s = [], end_s
    for at in reversed(range(len(labels))):
        label = labels[at]
        if at + 1 < len(labels) and labels[at + 1].start_s > label.start_s:
            following_s = labels[at + 1].start_s
        found.append(
            Chapter(label.start_s, min(end_s, label.end_s if label.end_s > label.start_s else following_s), label.text)
        )
    return [each for each in reversed(found) if each.start_s < each.end_s]


def chapters_of(state: State, options: ExportOptions, suffix: str, start_s: float, end_s: float) -> tuple[Chapter, ...]:
    named = [each for each in state.labels if each.track.casefold() == CHAPTER_TRACK.casefold()]
    if options.chapters and suffix not in (*LOSSY, ".flac"):
        raise SidechainError(f"{suffix} holds no chapters. Use .mp3 or .m4a, or export_labels for a cue sheet.")
    if options.chapters and (options.label is not None or options.label_track is not None or not named):
        named = labels_named(state, options.label, options.label_track)
        if options.label is None and options.label_track is None:
            named = [each for each in named if not is_transcript(each.track)] or named
    elif options.chapters is False or suffix not in (*LOSSY, ".flac"):
        named = []
    found = [each for each in sections(named, end_s) if each.end_s > start_s]
    if len(found) > _MOST_CHAPTERS:
        raise SidechainError(f"A file holds at most {_MOST_CHAPTERS} chapters, not {len(found)}. Name a label_track.")
    starts = [max(0.0, each.start_s - start_s) for each in found]
    if suffix == ".m4a" and starts and starts[0] > 0:  # its chapters are lengths, counted from 0
        found, starts = [Chapter(0, 0, "Start"), *found], [0.0, *starts]
    ends = [*starts[1:], end_s - start_s]
    return tuple(
        Chapter(*each) for each in zip(starts, ends, [each.title for each in found], strict=False) if each[0] < each[1]
    )


def file_names(pattern: Path, names: Sequence[str]) -> list[Path]:
    """Distinct on any file system. A pattern with neither {name} nor {number} gets the name after its own."""
    stem = pattern.stem if re.search(r"\{(name|number)\}", pattern.stem) else pattern.stem + " {name}"
    files, uses = [], dict[str, int]()
    for number, name in enumerate(names, 1):
        counted = f"{number:0{max(2, len(str(len(names))))}}"
        base = candidate = _safe(stem.replace("{number}", counted).replace("{name}", _safe(name) or counted))
        while candidate.casefold() in uses:
            uses[base.casefold()] += 1
            candidate = f"{base} {uses[base.casefold()]}"
        uses[candidate.casefold()] = 1
        files.append(pattern.with_name(candidate + pattern.suffix))
    return files


def _safe(name: str) -> str:
    text = "".join(each if each.isprintable() else " " for each in unicodedata.normalize("NFC", name))
    text = " ".join(re.sub(r'[<>:"/\\|?*]', " ", text).split())
    text = text.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").lstrip(". -").rstrip(". ")
    return f"_{text}" if re.match(r"(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)", text, re.IGNORECASE) else text


def _write(parts: Sequence[_Part], progress: Progress) -> Measurement | None:
    """Several files at a time. The first failure stops the others."""
    total, done = sum(part.signal.frames for part in parts), [0.0] * len(parts)
    failures: list[BaseException] = []

    def write(number: int, draft: Path) -> Measurement | None:
        part = parts[number]

        def report(fraction: float) -> None:
            if failures:
                raise CancelledError
            done[number] = fraction * part.signal.frames
            progress(sum(done) / total)

        try:
            report(0)
            measurement = _encode(part, draft, report, measure=len(parts) == 1)
            report(1)
        except SidechainError as error:
            failures.append(type(error)(str(error).replace(str(draft), str(part.file))))
            return None
        return measurement

    with ExitStack() as stack:
        drafts = [stack.enter_context(paths.written_whole(part.file)) for part in parts]
        with ThreadPoolExecutor(min(_MOST_AT_ONCE, os.cpu_count() or 1)) as workers:
            try:
                measurements = list(workers.map(write, range(len(parts)), drafts))
            except BaseException as error:
                failures.append(error)
        if failures:
            raise failures[0]
    return measurements[0]


def _encode(part: _Part, draft: Path, progress: Progress, *, measure: bool) -> Measurement | None:
    """Mixes on this thread while another encodes and meters."""
    signal, is_lossy = part.signal, draft.suffix.lower() in LOSSY
    analyzer: Analyzer | None = analyzer_for(SignalStream(signal), MEASURES) if measure and not is_lossy else None
    opened = open_writer(draft, signal.sample_rate, signal.channels, overwrite=False, encoding=part.encoding)
    with opened as writer, ThreadPoolExecutor(1) as worker:

        def deliver(block: Samples) -> None:
            if is_lossy and _peak(block) > 1:
                raise ClippingError("The audio is over full scale.")
            writer.write(block)
            if analyzer:
                analyzer.feed(block)

        pending: list[Future[None]] = []
        for number, block in enumerate(signal.blocks(size=_BLOCK_FRAMES)):
            progress(0.9 * number * _BLOCK_FRAMES / signal.frames)
            pending.append(worker.submit(deliver, block))
            if len(pending) > 3:
                pending.pop(0).result()
        for each in pending:
            each.result()
    if analyzer or not measure:
        return rounded(analyzer.finish().measurement) if analyzer else None
    with open_sound(draft) as stream:
        return rounded(listen(analyzer_for(stream, MEASURES), stream, part_of(progress, 0.9, 1)).measurement)


def _peak(block: Samples) -> float:
    return max(float(block.max()), -float(block.min()))


def _described(part: _Part) -> dict[str, Any]:
    suffix, signal = part.file.suffix.lower(), part.signal
    rate = signal.sample_rate
    if suffix in LOSSY:
        from sidechain.audio.library_encoders import lossy_rate

        rate = lossy_rate(suffix, rate)
    return {
        "path": str(part.file),
        "duration_s": round(signal.duration_s, 6),
        "sample_rate_hz": rate,
        "channels": signal.channels,
        "bit_depth": None if suffix in LOSSY else part.encoding.bit_depth or FLOAT_BITS,
    }
