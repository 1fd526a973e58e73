"""Masters a file, or a folder of them. All outputs are written, or none."""

from contextlib import ExitStack
from pathlib import Path

from sidechain import paths
from sidechain.analysis.loudness import Loudness, integrated_together
from sidechain.audio.tags import read_metadata
from sidechain.audio.writer import SUFFIXES
from sidechain.errors import CancelledError, SidechainError
from sidechain.mastering.delivery import deliver
from sidechain.mastering.finishing import finish
from sidechain.mastering.hearing import EVERYTHING, hear_file
from sidechain.mastering.options import Options
from sidechain.mastering.pipelines import Pipeline
from sidechain.mastering.preparing import Brief, prepare
from sidechain.mastering.report import Report
from sidechain.mastering.results import Check, Mastered
from sidechain.progress import Progress, no_progress, part_of, rising

MOST_FILES = 500
_READABLE = (*SUFFIXES, ".aac", ".aifc", ".caf", ".mp2", ".mp4", ".oga", ".w64", ".wma", ".wv")
_DEFAULTS = Options()


def master_file(
    path: paths.StrPath,
    output_file: paths.StrPath | None = None,
    options: Options = _DEFAULTS,
    progress: Progress = no_progress,
) -> Mastered:
    """By default the master is written beside the input, with " mastered" added to its name."""
    brief, source = Brief(options), paths.input_file(path)
    if options.album:
        raise SidechainError("`album` is for a folder of tracks, and this is one file.")
    if output_file is None:
        output_file = source.with_name(f"{source.stem} mastered{_suffix_for(source, brief)}")
    return _master([source], [output_file], brief, progress)[0]


def master_folder(
    folder: paths.StrPath,
    output: paths.StrPath | None = None,
    options: Options = _DEFAULTS,
    progress: Progress = no_progress,
) -> list[Mastered]:
    """`output` is a folder, or a name with {name} in it, such as ~/out/{name}.mp3. By default it is ./mastered."""
    brief, folder = Brief(options), paths.resolved(folder)
    try:
        sources = sorted(
            f for f in folder.iterdir() if f.suffix.lower() in _READABLE and f.name[0] != "." and f.is_file()
        )
    except OSError as error:
        raise SidechainError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    if not 0 < len(sources) <= MOST_FILES:
        raise SidechainError(f"{folder} holds {len(sources)} audio files. Mastering takes 1 to {MOST_FILES}.")
    place = paths.resolved(folder / "mastered" if output is None else output)
    if "{name}" in place.name:
        outputs = [place.with_name(place.name.replace("{name}", each.stem)) for each in sources]
    elif place.suffix.lower() in SUFFIXES and not place.is_dir():
        raise SidechainError(f"A folder makes many files. Give a folder, or a name like {{name}}{place.suffix}.")
    else:
        outputs = [place / (each.stem + _suffix_for(each, brief)) for each in sources]
    if len({each.name.casefold() for each in outputs}) < len(outputs):
        names = [each.name.casefold() for each in outputs]
        twice = next(each.name for each in outputs if names.count(each.name.casefold()) > 1)
        raise SidechainError(f"Two files would both become {twice}. Rename one, or keep their own formats.")
    return _master([paths.input_file(each) for each in sources], list(outputs), brief, progress)


def _suffix_for(source: Path, brief: Brief) -> str:
    return ".mp3" if brief.is_audiobook else source.suffix if source.suffix.lower() in SUFFIXES else ".wav"


def checked_output(output_file: paths.StrPath, brief: Brief, sources: list[Path]) -> Path:
    file = paths.output_file(output_file, SUFFIXES, overwrite=True)
    inputs = [*sources, *([paths.resolved(brief.options.reference_file)] if brief.options.reference_file else [])]
    if file.exists() and any(each.exists() and file.samefile(each) for each in inputs):
        raise SidechainError(f"{file} is an input, and those are never changed. Choose another name.")
    return paths.output_file(file, SUFFIXES, overwrite=brief.options.overwrite or brief.options.dry_run)


def _master(sources: list[Path], outputs: list[paths.StrPath], brief: Brief, progress: Progress) -> list[Mastered]:
    progress = rising(progress)
    files, report = [checked_output(each, brief, sources) for each in outputs], Report(brief.options, len(sources))
    albums: list[tuple[Pipeline, float] | None] = [None] * len(sources)
    if brief.options.album:
        albums, progress = [*_album(sources, brief, part_of(progress, 0, 0.15))], part_of(progress, 0.15, 1)
    results = []
    with ExitStack() as drafts:
        for number, (source, file, album) in enumerate(zip(sources, files, albums, strict=True)):
            step = part_of(progress, number / len(sources), (number + 1) / len(sources))
            try:
                results.append(_master_one(source, file, brief, album, report, drafts, step))
            except SidechainError as error:
                if len(sources) == 1 or isinstance(error, CancelledError):
                    raise
                raise SidechainError(f"{source.name}: {error} No file was written.") from error
        report.write(drafts)
        progress(1)
    return results


def _master_one(
    source: Path,
    file: Path,
    brief: Brief,
    album: tuple[Pipeline, float] | None,
    report: Report,
    drafts: ExitStack,
    progress: Progress,
) -> Mastered:
    heard = hear_file(source, EVERYTHING, part_of(progress, 0, 0.15))
    prepared = prepare(heard, brief, file.suffix.lower(), part_of(progress, 0.15, 0.55), album)
    result, problems, before = prepared.result, heard.problems, heard if brief.options.report_file else None
    del heard  # the meters of a long file are large
    result.source = source
    if brief.options.dry_run:
        finish(prepared, None, part_of(progress, 0.55, 1))
        result.notes += problems
        return result
    draft = deliver(prepared, brief, file, read_metadata(source), drafts, part_of(progress, 0.55, 1))
    if problems:
        result.checks.append(Check("input", False, None, "whole", " ".join(problems)))
    if before:
        report.add(source.name, result, before, draft, prepared.ends_s[0], part_of(progress, 1, 1))
    return result


def _album(sources: list[Path], brief: Brief, progress: Progress) -> list[tuple[Pipeline, float]]:
    """One pipeline for all, and each track's loudness against the whole album's."""
    meters, seconds = [], dict[Pipeline, float]()
    for number, source in enumerate(sources):
        step = part_of(progress, number / len(sources), (number + 1) / len(sources))
        measures = ("lufs",) if brief.pipeline else ("lufs", "content_type", "content_confidence")
        heard = hear_file(source, measures, step, keep=False)
        pipeline = brief.chosen(heard)[0]
        seconds[pipeline] = seconds.get(pipeline, 0) + heard.analysis.duration_s
        meters.append(heard.analysis.meter(Loudness))
    whole, pipeline = integrated_together(meters), max(seconds, key=lambda each: seconds[each])
    levels = [each.integrated for each in meters]
    return [(pipeline, each - whole if isinstance(each, float) and whole is not None else 0.0) for each in levels]
