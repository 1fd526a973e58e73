from typing import Annotated, Literal

from sidechain.errors import SidechainError
from sidechain.progress import Progress
from sidechain.server.desk import desk
from sidechain.server.replies import PAGE_CHARACTERS, account, page
from sidechain.server.toolkit import Limit, Offset, ToolSet, about

tools = ToolSet()

Unit = Literal["sentences", "words"]
Tracks = list[str | int] | None
_ROW_CHARACTERS = 64  # of a row's names and numbers


@tools("destroys")
def transcribe(
    progress: Progress,
    path: Annotated[str, about("Default: the project")] | None = None,
    tracks: Tracks = None,
    start_s: float = 0.0,
    end_s: float | None = None,
    model: Annotated[str, about("tiny, base (default), small, turbo, a hub id or a folder")] | None = None,
    language: str | None = None,
    vocabulary: Annotated[str, about("Names to expect", max_length=1000)] | None = None,
    by: Unit = "sentences",
    find: Annotated[str, about("Only this phrase")] | None = None,
    labels: Unit | None = None,
    output_file: Annotated[str, about(".srt .vtt .txt .json")] | None = None,
    overwrite: bool = False,
    offset: Offset = 0,
    limit: Limit | None = None,
) -> object:
    """Speech to timed text, by local Whisper."""
    from sidechain import speech
    from sidechain.speech.phrases import PhraseIndex

    if path is not None and (labels or tracks is not None):
        raise SidechainError("`labels` and `tracks` are for the project. Use import_audio, and leave out `path`.")
    options = speech.Options(model, language, vocabulary, start_s, end_s, any_earlier=offset > 0)
    # A later page repeats the first one's arguments, not its writing.
    file = speech.checked_output(output_file, overwrite=overwrite) if output_file is not None and not offset else None
    more: dict[str, object] = {}
    if path is None:
        project = desk.workspace.project
        transcript = speech.transcribe_project(project.snapshot(), tracks, options, progress)
    else:
        transcript = speech.transcribe_file(path, options, progress)
    if find is None:
        found = transcript.segments(by)
    else:
        found = [speech.Segment.of(transcript.words[a:b]) for a, b in PhraseIndex(transcript.words).find(find)]
    if file:
        more["path"] = str(speech.write_transcript(transcript, file, by, overwrite=overwrite))
    if labels and not offset:
        more["label_track"] = speech.add_labels(project, labels, tracks, options, progress)
    if notes := [*transcript.notes, *["No speech was heard."] * (not transcript.words)]:
        more["notes"] = notes
    rows: list[speech.Segment] = []
    room = PAGE_CHARACTERS - 1000
    for row in found[offset:][:limit]:
        room -= 2 * len(row.text.encode()) + _ROW_CHARACTERS  # `text` says it again
        if room < 0 and rows:
            break
        rows.append(row)
    text = " ".join(row.text for row in rows)
    heard = {"text": text, "language": transcript.language, "model": transcript.model}
    return page("segments", rows, len(found), offset, **heard, **more)


@tools("changes")
def edit_by_text(
    progress: Progress,
    cut: Annotated[list[str], about('Phrases, or "first words ... last words"')] | None = None,
    every: Annotated[bool, about("Cut all occurrences")] = False,
    max_pause_s: float | None = None,
    tracks: Annotated[list[str | int], about("To listen to; all are cut")] | None = None,
    start_s: float = 0.0,
    end_s: float | None = None,
    model: str | None = None,
    dry_run: bool = False,
) -> object:
    """Cuts spoken phrases from the project and shortens its pauses, between words."""
    from sidechain import speech

    project = desk.workspace.project
    with project.turn:
        cuts = speech.edit_by_text(
            project,
            cut or (),
            every=every,
            max_pause_s=max_pause_s,
            tracks=tracks,
            options=speech.Options(model, start_s=start_s, end_s=end_s),
            dry_run=dry_run,
            progress=progress,
        )
        duration_s = round(project.state.duration_s, 6)
    rows = [speech.Cut(round(each.start_s, 3), round(each.end_s, 3), _shortened(each.text)) for each in cuts]
    removed_s = round(sum(each.end_s - each.start_s for each in cuts), 3)
    return account("cuts", rows, removed_s=removed_s, duration_s=duration_s)


def _shortened(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:100]} ... {text[-100:]}"
