"""`sidechain analyze`, `compare`, `view` and `make-genre`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from sidechain import paths
from sidechain.analysis.catalog import MEASURES, Measurement
from sidechain.cli.output import JsonFlag, print_json, print_table, progress_bar

Names = Annotated[tuple[str, ...], Parameter(consume_multiple=True, negative="")]
Flag = Annotated[bool, Parameter(negative="")]
Seconds = Annotated[float, Parameter(validator=validators.Number(gte=0, lte=1e7))]


def analyze(
    file: Path,
    /,
    *,
    measures: Names = (),
    temporal: Flag = False,
    content_type: str = "auto",
    genre: str | None = None,
    start_s: Seconds = 0,
    end_s: Seconds | None = None,
    window_s: Seconds | None = None,
    events: Names = (),
    json: JsonFlag = False,
) -> None:
    """Measure an audio or video file, and say what is off.

    Parameters
    ----------
    measures
        Keys such as lufs, or groups: level, loudness, timbre, bands, stereo, note, temporal, music, recording, all.
        The default is all that suit.
    temporal
        Add vibrato, tremolo and wobble.
    content_type
        auto, speech, music, sound or noise.
    genre
        A profile to judge against, such as techno or speech.
    window_s
        Also measure each stretch of this length.
    events
        List any of onsets, transients, beats, silences, clicks.
    """
    from sidechain.analysis.report import analyze

    with progress_bar("Listening") as progress:
        report = analyze(
            _absolute(file),
            _split(measures),
            temporal=temporal,
            content_type=content_type,
            genre=genre,
            start_s=start_s,
            end_s=end_s,
            window_s=window_s,
            events=_split(events),
            progress=progress,
        )
    lists = {"windows": report.windows} if window_s else {}
    lists |= {"events": report.events} if events else {}
    if json:
        print_json(report.overview() | lists)
        return
    print(f"{report.summary}\n{report.duration_s:g} s, {report.sample_rate_hz} Hz, {report.channels} ch\n")
    rows = [(key, value, report.reasons.get(key, MEASURES[key].unit)) for key, value in report.measurement.items()]
    print_table(("Measure", "Value", ""), [row for row in rows if measures or row[1] is not None or row[0] == "lufs"])
    for each in lists.values():
        print()
        _print_rows(each)
    for finding in report.findings:
        print(f"\n{finding.severity.capitalize()}: {finding.problem}\n  {finding.suggestion}")


def compare(file: Path, reference: Path, /, *, json: JsonFlag = False) -> None:
    """Score a file against a reference at matched level, and list how it differs."""
    from sidechain.analysis.comparison import compare

    with progress_bar("Listening") as progress:
        comparison = compare(_absolute(file), _absolute(reference), progress=progress)
    if json:
        print_json(comparison)
        return
    print(comparison.summary)
    if excerpt := comparison.excerpt:
        print(f"Used {excerpt.start_s:g} to {excerpt.end_s:g} s of {reference if excerpt.of == 'reference' else file}.")
    for line in [*(each.text for each in comparison.differences), *comparison.problems]:
        print(f"  {line}")


def view(
    file: Path,
    output_file: Path,
    /,
    *,
    reference: Path | None = None,
    start_s: Seconds = 0,
    end_s: Seconds | None = None,
    overwrite: Flag = False,
) -> None:
    """Draw a file's waveform, spectrogram, loudness and spectrum into a PNG."""
    from sidechain.analysis.picture import view

    target = paths.output_file(_absolute(output_file), (".png",), overwrite=overwrite)
    with progress_bar("Listening") as progress:
        second = _absolute(reference) if reference else None
        picture = view(_absolute(file), second, start_s=start_s, end_s=end_s, progress=progress)
    with paths.written_whole(target) as draft:
        draft.write_bytes(picture.png)
    print(*picture.summaries, sep="\n")


def make_genre(name: str, /, *references: Path, overwrite: Flag = False, json: JsonFlag = False) -> None:
    """Save a genre profile that spans some reference tracks."""
    from sidechain.analysis.genres import make_genre

    with progress_bar("Listening") as progress:
        genre = make_genre(name, [_absolute(each) for each in references], overwrite=overwrite, progress=progress)
    if json:
        print_json({"genre": genre.name, "ranges": genre.rows()})
    else:
        _print_rows(genre.rows())


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


def _split(names: Iterable[str]) -> list[str]:
    return [part for name in names for part in name.split(",") if part.strip()]


def _print_rows(rows: Sequence[Measurement]) -> None:
    if rows:
        print_table(list(rows[0]), [[row.get(key) for key in rows[0]] for row in rows])
