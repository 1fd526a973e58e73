"""A transcript as subtitles, text, JSON or labels."""

from pathlib import Path

import msgspec

from sidechain import paths
from sidechain.editor import Project
from sidechain.editor.draft import distinct
from sidechain.editor.label_files import Row, write_labels
from sidechain.progress import Progress, no_progress
from sidechain.speech.sources import DEFAULTS, Options, Tracks, transcribe_project
from sidechain.speech.transcript import Transcript, Unit

_LINE_CHARACTERS = 42
_CUE_CHARACTERS = 72  # leaves room to break into two lines between words
_SHORTEST_CUE_S, _LONGEST_CUE_S = 1.0, 7.0


def checked_output(path: paths.StrPath, *, overwrite: bool = False) -> Path:
    """Call it before transcribing, so that a bad name costs no wait."""
    return paths.output_file(path, (".srt", ".vtt", ".txt", ".json"), overwrite=overwrite)


def write_transcript(
    transcript: Transcript, path: paths.StrPath, by: Unit = "sentences", *, overwrite: bool = False
) -> Path:
    file = checked_output(path, overwrite=overwrite)
    if file.suffix.lower() in (".srt", ".vtt"):
        return write_labels(file, _cues(transcript, by), line_characters=_LINE_CHARACTERS, overwrite=overwrite)
    if file.suffix.lower() == ".json":
        content = msgspec.json.encode(in_full(transcript))
    else:
        content = "".join(f"{each.text}\n" for each in transcript.segments(by)).encode()
    with paths.written_whole(file) as draft:
        draft.write_bytes(content)
    return file


def in_full(transcript: Transcript) -> dict[str, object]:
    parts = {"segments": transcript.segments(), "words": transcript.segments("words"), "notes": transcript.notes}
    return {"text": transcript.text, "language": transcript.language, "model": transcript.model, **parts}


def _cues(transcript: Transcript, by: Unit) -> list[Row]:
    if by == "words":
        return [(each.start_s, each.end_s, each.text) for each in transcript.segments(by)]
    cues = transcript.pieces(_CUE_CHARACTERS, _LONGEST_CUE_S)
    limits = [*(cue.start_s for cue in cues[1:]), float("inf")]
    return [
        (cue.start_s, min(limit_s, max(cue.end_s, cue.start_s + _SHORTEST_CUE_S)), cue.text)
        for cue, limit_s in zip(cues, limits, strict=False)
    ]


def add_labels(
    project: Project,
    by: Unit = "sentences",
    tracks: Tracks = None,
    options: Options = DEFAULTS,
    progress: Progress = no_progress,
) -> str | None:
    """One undo step that makes a new label track, so no corrected label is lost. Gives its name, if there are words."""
    with project.turn:
        segments = transcribe_project(project.snapshot(), tracks, options, progress).segments(by)
        if not segments:
            return None
        with project.change(f"transcribe ({by})") as draft:
            name = distinct("Words" if by == "words" else "Transcript", draft.state.label_tracks)
            draft.add_labels([(each.start_s, each.end_s, each.text) for each in segments], name)
    return name
