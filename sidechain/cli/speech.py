"""`sidechain transcribe`."""

import sys
from pathlib import Path
from typing import Literal

from sidechain.cli.output import JsonFlag, print_json, progress_bar


def transcribe(
    source: Path,
    /,
    *,
    output_file: tuple[Path, ...] = (),
    model: str | None = None,
    language: str | None = None,
    vocabulary: str | None = None,
    by: Literal["sentences", "words"] = "sentences",
    start_s: float = 0.0,
    end_s: float | None = None,
    overwrite: bool = False,
    json: JsonFlag = False,
) -> None:
    """Turn the speech in an audio or video file into timed text, on this machine.

    Parameters
    ----------
    output_file
        An .srt, .vtt, .txt or .json to write; may be repeated.
    model
        tiny, base (the default), small, medium, large, turbo, a Hugging Face owner/name, or a folder.
    language
        A code such as en or de. By default it is detected.
    vocabulary
        Names and terms to expect, spelled as they should be.
    by
        What a line or a subtitle holds.
    """
    from sidechain import speech
    from sidechain.speech.outputs import in_full

    if model and (model.startswith(".") or any(Path(model).glob("config.json"))):
        model = str(Path(model).absolute())
    files = [speech.checked_output(each.expanduser().absolute(), overwrite=overwrite) for each in output_file]
    options = speech.Options(model, language, vocabulary, start_s, end_s)
    with progress_bar("Transcribing") as progress:
        transcript = speech.transcribe_file(source.expanduser().absolute(), options, progress)
    for file in dict.fromkeys(files):
        speech.write_transcript(transcript, file, by, overwrite=overwrite)
    if json:
        print_json(in_full(transcript))
        return
    for note in (*transcript.notes, *["No speech was heard."] * (not transcript.words)):
        print(note, file=sys.stderr)
    lines = [f"{each.start_s:9.2f} {each.end_s:9.2f}  {each.text}" for each in transcript.segments(by)]
    for line in [f"Wrote {file}" for file in files] or lines:
        print(line)
