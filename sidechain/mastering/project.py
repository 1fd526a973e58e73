"""Masters the mix of an editor's project, as one undo step."""

from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from sidechain import paths
from sidechain.audio.tags import Metadata
from sidechain.editor import Draft, ExportOptions, Project, Snapshot
from sidechain.editor.export import chapters_of
from sidechain.editor.ops.catalog import build
from sidechain.effects import Signal
from sidechain.errors import SidechainError
from sidechain.mastering import audiobook
from sidechain.mastering.delivery import deliver
from sidechain.mastering.files import checked_output
from sidechain.mastering.finishing import Medium, finish
from sidechain.mastering.hearing import EVERYTHING, REPORTED, Heard, hear
from sidechain.mastering.options import Options
from sidechain.mastering.preparing import Brief, Prepared, prepare
from sidechain.mastering.report import Report
from sidechain.mastering.results import Mastered
from sidechain.progress import Progress, no_progress, part_of, rising

_DEFAULTS = Options()


def master_project(
    project: Project,
    output_file: paths.StrPath | None = None,
    options: Options = _DEFAULTS,
    progress: Progress = no_progress,
) -> Mastered:
    """The master becomes the one track that is heard. With `output_file` it is also delivered, and checked there."""
    progress = rising(progress)
    brief, view, report = Brief(options), project.snapshot(), Report(options, 1)
    if options.album:
        raise SidechainError("`album` is for a folder of tracks, not for the project.")
    file = None if output_file is None else checked_output(output_file, brief, [*map(Path, view.state.sources)])
    if file and file.is_relative_to(view.folder.folder.parent):
        raise SidechainError(f"{file} is inside the project's own folder. Choose another.")
    if options.dry_run:
        prepared = _prepared(view, brief, file, progress)[1]
        finish(prepared, None, part_of(progress, 0.5, 1))
        return prepared.result
    with ExitStack() as drafts, project.change(f"master ({options.pipeline})", part_of(progress, 1, 1)) as draft:
        before, prepared = _prepared(draft, brief, file, progress)
        result, end = prepared.result, 0.7 if file else 1

        def keep(signal: Signal, step: Progress) -> Heard:
            return hear(signal, REPORTED, step, prepared.content_type)

        after = finish(prepared, Medium(keep), part_of(progress, 0.5, end))
        assert after is not None
        if brief.is_audiobook:
            result.checks += audiobook.checks(after, None)
        delivered: Path | Signal = after.signal
        if file:
            delivered = deliver(prepared, brief, file, _metadata(draft, file), drafts, part_of(progress, end, 1))
        _put_in(draft, prepared, after.signal)
        report.add("The project", result, before, delivered, prepared.ends_s[0], part_of(progress, 1, 1))
        report.write(drafts)
    return result


def _prepared(view: Snapshot, brief: Brief, file: Path | None, progress: Progress) -> tuple[Heard, Prepared]:
    before = hear(view.mix(progress=part_of(progress, 0, 0.05)), EVERYTHING, part_of(progress, 0.05, 0.15))
    return before, prepare(before, brief, file.suffix.lower() if file else None, part_of(progress, 0.15, 0.5))


def _metadata(view: Snapshot, file: Path) -> Metadata:
    state = view.state
    chapters = chapters_of(state, ExportOptions(), file.suffix.lower(), 0, state.duration_s)
    depth = max(track.bit_depth or 0 for track in view.audible()) or None
    return Metadata(state.tags, view.folder.read_bytes(state.cover) if state.cover else None, chapters, depth)


def _put_in(draft: Draft, prepared: Prepared, master: Signal) -> None:
    heard, (head_s, tail_s), duration_s = draft.audible(), prepared.ends_s, draft.state.duration_s
    # The other tracks and the labels move with the master's ends.
    moves = [{"op": "delete", "start_s": duration_s + tail_s, "end_s": duration_s}] * (tail_s < 0)
    moves += [{"op": "delete", "start_s": 0, "end_s": -head_s}] * (head_s < 0)
    moves += [{"op": "insert_silence", "start_s": 0, "duration_s": head_s}] * (head_s > 0)
    for _, operation in build(moves) if moves else []:
        operation.run(draft)
    notes = prepared.result.notes
    if draft.state.chain:
        notes.append("The master's plugin chain is now part of the audio, so it was taken off.")
    draft.change(tracks=tuple(replace(track, mute=True, solo=False) for track in draft.state.tracks), chain=None)
    index = draft.add_signal(master, "Master")
    draft.change_track(index, bit_depth=max(track.bit_depth or 0 for track in heard) or None)
    notes.append(f"The master is the new track {draft.state.tracks[index].name!r}, and the others are muted.")
