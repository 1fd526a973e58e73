"""Renders a piece to a file, and judges it."""

import math
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING

from msgspec import Struct

from sidechain import extras, paths
from sidechain.analysis import genres
from sidechain.analysis.analyzer import Analysis, Analyzer
from sidechain.analysis.catalog import RENDER_MEASURES, Measurement, expand, rounded
from sidechain.analysis.findings import Finding, findings
from sidechain.analysis.summary import summarize
from sidechain.audio.writer import SUFFIXES, open_writer
from sidechain.composer import engine, exports, hosted, master_bus, mix
from sidechain.composer.cache import Cache, trim
from sidechain.composer.job import Job, Piece, run_code, setting
from sidechain.effects.signal import Signal
from sidechain.progress import Progress, no_progress, part_of

if TYPE_CHECKING:
    from sidechain.editor import Project

MEASURES = (*RENDER_MEASURES, "lra_lu", "correlation", "balance_db", "dc_offset")
UNNAMED_MEGABYTES = 4096
_UNNAMED = re.compile(r"\d{4}-\d\d-\d\d_\d{6}_[0-9a-f]{6}\.wav")
_MOST_WARNINGS = 20


class PartRow(Struct):
    name: str
    peak_db: float | None
    """After its fader, before the master bus."""
    cached: bool


class Rendered(Struct, omit_defaults=True):
    path: str
    summary: str
    measurement: Measurement
    findings: list[Finding]
    warnings: list[str]
    parts: list[PartRow]
    printed: str = ""
    stems: dict[str, str] = {}
    """Each part's file."""
    midi_file: str | None = None
    project: str | None = None


def render(
    piece: Piece,
    output_file: paths.StrPath | None = None,
    *,
    genre: str | None = None,
    measures: Sequence[str] = (),
    stems_folder: paths.StrPath | None = None,
    midi_file: paths.StrPath | None = None,
    project: Callable[[], "Project"] | None = None,
    overwrite: bool = False,
    plugins: hosted.Finder | None = None,
    progress: Progress = no_progress,
) -> Rendered:
    """With no `output_file`, it goes into the home's `renders`. `measures` are added to the usual ones.

    `project` gives an editor project to add the stems to, and is called only once the piece has rendered.
    """
    extras.require("compose")
    engine.program()
    profile = genres.genre_named(genre) if genre else None
    keys = expand([*MEASURES, *(genres.MEASURES if profile else ()), *measures])
    if output_file is None:
        output_file = _unnamed_file()
    file = paths.output_file(output_file, SUFFIXES, overwrite=overwrite)
    midi = paths.output_file(midi_file, exports.MIDI_SUFFIXES, overwrite=overwrite) if midi_file else None
    with run_code(piece, part_of(progress, 0, 0.02)) as job, Cache(job) as store:
        if midi:
            exports.require_notes(job.plan)
        with mix.recording(job, store, job.plan.parts, plugins, part_of(progress, 0.02, 0.9)) as channels:
            names = [each.name for each in channels if each.takes]
            stem_files = exports.stem_files(stems_folder, names, overwrite=overwrite) if stems_folder else {}
            gain = master_bus.gain_for_loudness(job, channels, part_of(progress, 0.9, 0.9))
            analysis = _written(master_bus.mastered(job, channels, gain), file, keys, part_of(progress, 0.9, 1))
        fader = master_bus.fader(job, gain)
        stems = {each.name: mix.signal_of(job, [each], fader) for each in channels if each.takes}
        for name, stem_file in stem_files.items():
            mix.write_signal(stems[name], stem_file, overwrite=True)
        project_folder = exports.add_to_project(project(), stems) if project else None
        if midi:
            exports.write_midi(job.plan, midi)
    found, warnings = findings(analysis, profile), _warnings(job, channels, analysis)
    verdict = [each.problem.rstrip(".") for each in found[:2]] or ([f"fits {profile.name}"] if profile else [])
    if profile and found and not any(profile.name in each for each in verdict):
        verdict.append(f"judged as {profile.name}")
    return Rendered(
        str(file),
        "; ".join([summarize(analysis.measurement), *verdict, *(each.rstrip(".") for each in warnings[:2])]),
        rounded(analysis.measurement),
        found,
        warnings,
        [_row(each) for each in channels],
        job.printed,
        {name: str(stem_file) for name, stem_file in stem_files.items()},
        str(midi) if midi else None,
        str(project_folder) if project_folder else None,
    )


def _unnamed_file() -> Path:
    """A new name in the home's `renders`, where the oldest of those that nobody named make room."""
    folder = paths.private_folder(paths.private_folder(paths.home()) / "renders")
    unnamed = (each for each in folder.iterdir() if _UNNAMED.fullmatch(each.name))
    trim(unnamed, setting("SIDECHAIN_RENDERS_MB", UNNAMED_MEGABYTES) * 2**20)
    return folder / f"{time.strftime('%Y-%m-%d_%H%M%S')}_{token_hex(3)}.wav"


def _row(channel: mix.Channel) -> PartRow:
    peak_db = round(20 * math.log10(channel.peak), 1) if channel.peak else None
    return PartRow(channel.name, peak_db, channel.was_cached and bool(channel.takes))


def _written(signal: Signal, file: Path, keys: Sequence[str], progress: Progress) -> Analysis:
    analyzer = Analyzer(signal.sample_rate, signal.channels, keys, content_type="music")
    with open_writer(file, signal.sample_rate, signal.channels, overwrite=True) as writer:
        for block in mix.blocks_ahead(signal):
            progress(writer.frames / signal.frames)
            analyzer.feed(block)
            writer.write(block)
        return analyzer.finish()


def _warnings(job: Job, channels: Sequence[mix.Channel], analysis: Analysis) -> list[str]:
    warnings = [*mix.silences(job, channels), *job.plan.warnings]
    warnings += [remark for channel in channels for take in channel.takes for remark in take.facts.remarks]
    warnings += [
        f"The part {each.name!r} peaks at {20 * math.log10(each.peak):+.0f} dBFS, far over full scale. Lower its amp."
        for each in channels
        if each.peak > 4
    ]
    target, reached = job.plan.master.lufs, analysis.measurement["lufs"]
    if target is not None and not (isinstance(reached, float) and abs(reached - target) <= 0.5):
        warnings.append(f"The master did not reach {target:g} LUFS.")
    distinct = [each[:300] for each in dict.fromkeys(warnings)]
    more = [f"And {len(distinct) - _MOST_WARNINGS} more."] if len(distinct) > _MOST_WARNINGS else []
    return distinct[:_MOST_WARNINGS] + more
