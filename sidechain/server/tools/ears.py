from typing import TYPE_CHECKING, Annotated

from sidechain.analysis.catalog import GROUPS
from sidechain.errors import SidechainError
from sidechain.progress import Progress
from sidechain.server import replies
from sidechain.server.desk import desk
from sidechain.server.toolkit import Limit, Offset, ToolSet, WithPicture, about
from sidechain.server.tools.projects import Tracks

if TYPE_CHECKING:
    from sidechain.analysis.streams import Sound

tools = ToolSet()

Seconds = Annotated[float, about("Seconds into the file", ge=0, le=1e7)]
FileOrProject = Annotated[str, about("Default: the open project")] | None


def _sound(path: str | None, tracks: Tracks, progress: Progress) -> "Sound":
    if path is not None and tracks is not None:
        raise SidechainError("`tracks` are the open project's. Give those or `path`, not both.")
    if path is not None:
        return path
    from sidechain.editor import as_sound

    return as_sound(desk.workspace.project.snapshot().mix(tracks, progress=progress))


@tools("reads")
def analyze_audio(
    progress: Progress,
    path: FileOrProject = None,
    tracks: Tracks = None,
    measures: Annotated[
        tuple[str, ...], about(f"Keys such as lufs, or groups: {', '.join(GROUPS)}. Default: all that suit")
    ] = (),
    temporal: Annotated[bool, about("Add vibrato, tremolo and wobble")] = False,
    content_type: Annotated[str, about("auto, speech, music, sound or noise")] = "auto",
    genre: Annotated[
        str | None,
        about(
            "Judge against techno, dub techno, edm, hip-hop, lofi, pop, rock, acoustic, classical, ambient, "
            "trailer, speech, or one from make_genre"
        ),
    ] = None,
    start_s: Seconds = 0,
    end_s: Seconds | None = None,
    window_s: Annotated[float, about("Also measure each stretch of this length", gt=0, le=1e7)] | None = None,
    events: Annotated[tuple[str, ...], about("List any of onsets, transients, beats, silences, clicks")] = (),
    offset: Offset = 0,
    limit: Limit = 200,
) -> object:
    """Measure an audio or video file: loudness, timbre, stereo, pitch, modulation, tempo, key, noise and faults.
    `findings` say what is off and what to try. offset and limit page windows or events."""
    from sidechain.analysis.report import analyze

    if events and window_s:
        raise SidechainError("Ask for `events` or for `window_s`, not both: a reply pages one list.")
    report = analyze(
        _sound(path, tracks, progress),
        measures,
        temporal=temporal,
        content_type=content_type,
        genre=genre,
        start_s=start_s,
        end_s=end_s,
        window_s=window_s,
        events=events,
        progress=progress,
    )
    reply = report.overview()
    if not (events or window_s):
        return reply
    name, rows = ("events", report.events) if events else ("windows", report.windows)
    return replies.page(name, rows[offset : offset + limit], len(rows), offset, **reply)


@tools("reads")
def compare_audio(progress: Progress, reference: str, path: FileOrProject = None) -> object:
    """Score a file against a reference (0 to 1) at matched level, and list how it differs, the largest first.
    Of a much longer file, the most comparable excerpt is used."""
    from sidechain.analysis.comparison import compare

    return compare(_sound(path, None, progress), reference, progress=progress)


@tools("reads")
def view_audio(
    progress: Progress,
    path: FileOrProject = None,
    tracks: Tracks = None,
    reference: Annotated[str | None, about("A second file to draw beside it")] = None,
    start_s: Seconds = 0,
    end_s: Seconds | None = None,
) -> WithPicture:
    """A picture of a file or a time range: waveform, spectrogram, loudness over time and average spectrum.
    Of the project, also its tracks, clips and labels."""
    from sidechain.analysis.picture import view

    if path is None:
        from sidechain.editor.picture import view_project

        project = desk.workspace.project.snapshot()
        picture = view_project(project, tracks, reference, start_s=start_s, end_s=end_s, progress=progress)
    else:
        picture = view(_sound(path, tracks, progress), reference, start_s=start_s, end_s=end_s, progress=progress)
    return WithPicture(dict(zip(("summary", "reference_summary"), picture.summaries, strict=False)), picture.png)


@tools("destroys")
def make_genre(name: str, references: tuple[str, ...], progress: Progress, overwrite: bool = False) -> object:
    """Save a genre profile that spans the reference tracks (paths), for the `genre` argument of other tools."""
    from sidechain.analysis import genres

    genre = genres.make_genre(name, references, overwrite=overwrite, progress=progress)
    return {"genre": genre.name, "ranges": genre.rows()}
