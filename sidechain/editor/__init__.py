"""A multitrack editor with no window. docs/editor.md describes the operations.

    with Project.open("~/interview.wav") as project:
        project.edit([{"op": "delete", "start_s": 3, "end_s": 4.5}, {"op": "high_pass", "frequency_hz": 80}])
        export_audio(project.snapshot(), "~/interview edited.flac")

`project.snapshot()` is the present state as audio: `.state`, `.signal(track)` and `.mix(tracks)`.
For work that decides as it goes, `with project.change("master") as draft:` is one undo step. A draft is a snapshot
that changes: run any operation on it (`ApplyEffects(chain, Target(tracks="Voice")).run(draft)`), or use
`draft.add_signal`, `draft.add_labels` and `draft.store`.
"""

from sidechain.editor.draft import Draft
from sidechain.editor.export import ExportOptions, export_audio
from sidechain.editor.ops.processing import ApplyEffects, Target
from sidechain.editor.project import Project
from sidechain.editor.snapshot import Snapshot, as_sound, between

__all__ = [
    "ApplyEffects",
    "Draft",
    "ExportOptions",
    "Project",
    "Snapshot",
    "Target",
    "as_sound",
    "between",
    "export_audio",
]
