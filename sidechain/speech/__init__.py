"""Local transcription with word times, and editing by text. docs/transcription.md describes both.

Only recognition needs the `transcribe` extra, so importing this package does not.
"""

from sidechain.speech.editing import Cut, edit_by_text
from sidechain.speech.outputs import add_labels, checked_output, write_transcript
from sidechain.speech.sources import Options, transcribe_file, transcribe_project
from sidechain.speech.transcript import Segment, Transcript, Word

__all__ = [
    "Cut",
    "Options",
    "Segment",
    "Transcript",
    "Word",
    "add_labels",
    "checked_output",
    "edit_by_text",
    "transcribe_file",
    "transcribe_project",
    "write_transcript",
]
