"""Changing the editor's project, and getting audio and labels in and out of it."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta

from sidechain.progress import Progress
from sidechain.server.controller import controller
from sidechain.server.desk import desk
from sidechain.server.replies import account, page
from sidechain.server.toolkit import ToolSet, about
from sidechain.server.tools.projects import Seconds, Tracks, noted

if TYPE_CHECKING:
    from sidechain.editor.project import Project

tools = ToolSet()

Steps = Annotated[int, Meta(ge=1)]
LabelName = Annotated[str | int, about('Id or text; "*" matches anything')] | None
_SUGGESTED = 12


def _changed(project: "Project", notes: list[str], **more: object) -> dict[str, Any]:
    from sidechain.editor.views import time

    state = project.state
    counts = {"track_count": len(state.tracks), "label_count": len(state.labels)}
    return {**more, "duration_s": time(state.duration_s), **counts, **noted(notes)}


@tools("changes")
def import_audio(
    progress: Progress,
    path: str,
    name: str | None = None,
    start_s: Seconds = 0,
    instrument: Annotated[str, about("For a MIDI file: an instance or plugin. Default: the bundled synth")]
    | None = None,
) -> object:
    """Copies an audio, video or MIDI file to a new track, starting a project if none is open."""
    is_midi = instrument is not None or path.lower().endswith((".mid", ".midi"))
    op = {"op": "import_midi", "instrument": instrument} if is_midi else {"op": "import_audio"}
    project = desk.workspace.project_or_new()
    with project.turn:
        notes = project.edit([op | {"path": path, "name": name, "start_s": start_s}], progress)
        track = project.state.tracks[-1]
        return _changed(project, notes, track=track.name, sample_rate_hz=track.sample_rate, channels=track.channels)


@tools("changes")
def edit(progress: Progress, ops: list[dict[str, Any]]) -> object:
    """Does operations in order, all or nothing, as one undo step. Each is {"op": name, ...arguments}, and acts on all
    tracks and all time unless given tracks (names), and start_s and end_s, ranges [[start_s, end_s]...], label (text,
    "*" for all) or clip. Times are as the ops before left them. Cuts are crossfaded; labels follow.
    Ops: delete, cut, copy, paste, trim, silence, insert_silence{duration_s}, split, join, duplicate, repeat{count},
    truncate_silence{keep_s}, split_at_silences, label_sounds, label_beats, add_labels{labels:[{start_s,end_s,text}]},
    import_labels{path}, set_track{gain_db,pan,mute,solo,name}, set_clip{fade_in_s,fade_out_s,semitones,speed},
    move_clip, crossfade_clips, align, mix_down, set_metadata{tags}, apply_plugins{plugins as in set_chain}; effects
    such as amplify{gain_db}, normalize{peak_db}, fade_in, fade_out, high_pass{frequency_hz}, noise_reduction,
    compressor, limiter, reverb; generators such as tone{duration_s}. list_operations gives the rest, and arguments."""
    project = desk.workspace.project_or_new()
    with project.turn:
        return _changed(project, project.edit(ops, progress))


@tools("reads")
def list_operations(
    progress: Progress,
    names: Annotated[list[str], about('Ops to describe; "selection" is what they share', max_length=8)] = [],  # noqa: B006
    job: Annotated[str, about('Instead, suggest installed plugins for "reverb", "eq"...')] | None = None,
) -> object:
    """Every op, effect and generator of edit; or the arguments, units, ranges and presets of some."""
    from sidechain.editor.ops import catalog

    if job is not None:
        from sidechain.effects.hosted import suggestions

        found = suggestions(job, controller.session().list_plugins(progress=progress).plugins)
        return {"total": len(found), "plugins": found[:_SUGGESTED]}
    rows = [catalog.describe(name) for name in names] or catalog.overview()
    return page("ops", rows, len(rows), 0)


@tools("changes")
def undo(steps: Steps = 1) -> object:
    """Takes back the project's last edits."""
    project = desk.workspace.project
    return _changed(project, [], undone=project.undo(steps)[:50])


@tools("changes")
def redo(steps: Steps = 1) -> object:
    """Does undone edits again."""
    project = desk.workspace.project
    return _changed(project, [], redone=project.redo(steps)[:50])


@tools("changes")
def set_chain(
    progress: Progress,
    track: Annotated[str | int, about("Default: the master")] | None = None,
    plugins: Annotated[
        list[dict[str, Any]],
        about('Replaces the chain: [{"plugin": name (or "job": "reverb"), "params": {label: number or "1.2 kHz"}}]'),
    ]
    | None = None,
) -> object:
    """Sets the adjustable chain of hosted plugins on a track, or with no `plugins` reopens it; [] removes it. It
    becomes the current instance: set_param, edit_chain, tune_param and the like change the project."""
    from sidechain.editor.ops.plugins import chain_input

    project = desk.workspace.project
    notes = [] if plugins is None else project.edit([{"op": "set_chain", "track": track, "plugins": plugins}], progress)
    if plugins == []:
        return {"chain": []}
    info = project.open_chain(track).info()
    heard = chain_input(project.snapshot(), track, progress)
    return {"instance": info.instance, "chain": info.chain, "input_file": heard and str(heard), **noted(notes)}


@tools("destroys")
def export_audio(
    progress: Progress,
    output_file: Annotated[str, about(".wav .aiff .flac .mp3 .ogg .opus or .m4a")],
    tracks: Tracks = None,
    start_s: Seconds = 0,
    end_s: Seconds | None = None,
    split: Annotated[Literal["tracks", "labels"], about('A file for each, as in "~/out/{number} {name}.wav"')]
    | None = None,
    label: LabelName = None,
    label_track: str | None = None,
    chapters: Annotated[bool, about('Embed labels. Default: label_track "Chapters"')] | None = None,
    sample_rate_hz: Annotated[int, Meta(ge=1000, le=768_000)] | None = None,
    channels: Annotated[int, Meta(ge=1, le=64)] | None = None,
    bit_depth: Literal[16, 24, 32] | None = None,
    bitrate_kbps: int | None = None,
    dither: bool = True,
    overwrite: bool = False,
) -> object:
    """Writes the project's mix, a range, stems or a file per label, keeping the source's rate, channels, depth, tags
    and cover. What would clip is lowered, and gain_db says so."""
    from sidechain import editor

    options = editor.ExportOptions(
        tracks=tracks,
        start_s=start_s,
        end_s=end_s,
        split=split,
        label=label,
        label_track=label_track,
        chapters=chapters,
        sample_rate_hz=sample_rate_hz,
        channels=channels,
        bit_depth=bit_depth,
        bitrate_kbps=bitrate_kbps,
        dither=dither,
        overwrite=overwrite,
    )
    done = editor.export_audio(desk.workspace.project.snapshot(), output_file, options, progress)
    more: dict[str, Any] = {**({"gain_db": done.gain_db} if done.gain_db else {}), **noted(done.notes)}
    if split is None:
        return {**done.files[0], "measurement": done.measurement, **more}
    return account("files", done.files, **more)


@tools("destroys")
def export_labels(
    output_file: Annotated[str, about(".txt .srt .vtt .cue or .json")],
    format: Annotated[Literal["audacity", "srt", "vtt", "chapters", "cue", "podlove"], about("Default: by suffix")]
    | None = None,
    label_track: str | None = None,
    audio_name: Annotated[str, about("The file that a cue sheet is for")] = "",
    overwrite: bool = False,
) -> object:
    """Writes the project's labels as Audacity's text, subtitles or chapters."""
    from sidechain.editor import export

    state = desk.workspace.project.state
    file, count = export.export_labels(state, output_file, format, label_track, audio_name, overwrite=overwrite)
    return {"path": str(file), "label_count": count}
