"""Opening, saving and reading back the editor's project."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta

from sidechain.errors import SidechainError
from sidechain.progress import Progress
from sidechain.server.desk import desk
from sidechain.server.replies import page
from sidechain.server.toolkit import Limit, Offset, ToolSet, about

if TYPE_CHECKING:
    from sidechain.editor.project import Project

tools = ToolSet()

Seconds = Annotated[float, Meta(ge=0, le=360_000)]
Tracks = Annotated[list[str | int], about("Names, or numbers from 1")] | None
_OVERVIEW_ROWS = 24
_MOST_NOTES = 20
_LONGEST_PAGE = 1000


def noted(notes: list[str]) -> dict[str, list[str]]:
    distinct = [note[:500] for note in dict.fromkeys(notes)]
    rest = [f"And {len(distinct) - _MOST_NOTES} more."] * (len(distinct) > _MOST_NOTES)
    return {"notes": distinct[:_MOST_NOTES] + rest} if notes else {}


def _overview(project: "Project") -> dict[str, Any]:
    from sidechain.editor import views

    view = project.snapshot()
    state, labels = view.state, [views.label_row(each) for each in view.state.labels[:_OVERVIEW_ROWS]]
    extras = {
        "label_tracks": state.label_tracks[:_OVERVIEW_ROWS],
        "tags": views.tag_rows(view),
        "has_cover": bool(state.cover),
        "master_chain": views.chain_text(view, state.chain),
    }
    return {
        "path": str(project.folder),
        "saved": project.is_saved,
        "duration_s": views.time(state.duration_s),
        "sample_rate_hz": state.sample_rate,
        "track_count": len(state.tracks),
        "label_count": len(state.labels),
        "tracks": views.track_rows(view)[:_OVERVIEW_ROWS],
        "labels": [row | {"text": row["text"][:80]} for row in labels],
        **{name: value for name, value in extras.items() if value},
    }


@tools("changes")
def open_project(progress: Progress, path: str | None = None) -> object:
    """Opens a .sidechain project, or starts one: empty, or from an Audacity .aup3/.aup4 or audio file, which is left
    unchanged. Closes the last. Every edit is on disk at once, even before a save."""
    project = desk.workspace.open(path, progress)
    return _overview(project) | noted(project.notes)


@tools("destroys")
def save_project(
    progress: Progress,
    path: Annotated[str, about("Save as this folder, NAME.sidechain")] | None = None,
    overwrite: bool = False,
    close: bool = False,
    discard: Annotated[bool, about("Close and delete a project that was never saved")] = False,
) -> object:
    """Saves the project, self-contained and with its history, and can close it."""
    workspace = desk.workspace
    project = workspace.project
    if discard and (project.is_saved or path is not None):
        raise SidechainError("discard is for a project that was never saved. To take back edits, use undo.")
    if path is not None:
        workspace.transport.stop()
        project.save_as(path, overwrite=overwrite, progress=progress)
    if close or discard:
        workspace.close(discard=discard)
    where = str(project.folder) if project.folder.exists() else None
    advice = ["It is in Sidechain's own folder, where old projects make room. Give `path` to keep it for good."]
    return {"path": where, "closed": close or discard} | noted(advice if where and not project.is_saved else [])


@tools("reads")
def get_project(
    progress: Progress,
    show: Literal[
        "overview", "tracks", "clips", "labels", "history", "samples", "zero_crossing", "places"
    ] = "overview",
    tracks: Tracks = None,
    start_s: Seconds = 0,
    end_s: Seconds | None = None,
    find: Annotated[str, about("Labels that contain this")] = "",
    offset: Offset = 0,
    limit: Limit = 200,
) -> object:
    """Reads the project back. zero_crossing is the one nearest start_s; places lists unsaved projects and a folder
    for exports."""
    import platformdirs

    from sidechain.editor import between, folders, selection, views

    limit, until_s = min(limit, _LONGEST_PAGE), math.inf if end_s is None else end_s
    if show == "places":
        unsaved = [str(each) for each in folders.unsaved_projects()]
        music, documents = platformdirs.user_music_dir(), platformdirs.user_documents_dir()
        return page(
            "unsaved", unsaved[offset:][:limit], len(unsaved), offset, audio_folder=music, text_folder=documents
        )
    project = desk.workspace.project
    if show == "overview":
        return _overview(project)
    view = project.snapshot()
    if show == "zero_crossing":
        return {"time_s": views.time(selection.zero_crossing(view, tracks, start_s))}
    if show == "samples":
        part = between(view.mix(tracks, progress=progress), start_s, end_s)
        rows = views.sample_rows(part, round(start_s * part.sample_rate), offset, limit)
        return page("samples", rows, part.frames, offset, sample_rate_hz=part.sample_rate)
    if show == "labels":
        found = [
            each
            for each in view.state.labels
            if find.casefold() in each.text.casefold() and each.end_s >= start_s and each.start_s <= until_s
        ]
        return page(show, [views.label_row(each) for each in found[offset:][:limit]], len(found), offset)
    if show == "clips":
        rows = views.clip_rows([view.state.tracks[index] for index in view.indices(tracks)], start_s, until_s)
    elif show == "tracks":
        everything = views.track_rows(view)
        rows = [everything[index] for index in view.indices(tracks)]
    else:
        rows = views.history_rows(project)
    return page(show, rows[offset:][:limit], len(rows), offset)


@tools("changes")
def transport(
    progress: Progress,
    action: Literal["status", "play", "pause", "stop", "toggle", "seek", "record"] = "status",
    start_s: Seconds | None = None,
    end_s: Seconds | None = None,
    tracks: Tracks = None,
    channels: Annotated[int, about("To record", ge=1, le=64)] = 1,
) -> object:
    """Plays the project on the user's speakers, or records their input to a new track until stop or end_s. Replies
    with state and position_s."""
    if action == "record":
        desk.workspace.project_or_new()
    deck = desk.workspace.transport
    before = deck.status()
    if action == "toggle":
        action = "stop" if before["state"] in ("playing", "recording") else "play"
    if action == "play":
        deck.play(start_s, end_s, tracks, progress)
    elif action == "seek":
        deck.seek(start_s or 0)
    elif action == "record":
        duration_s = None if end_s is None else end_s - (start_s or 0)
        if duration_s is not None and duration_s <= 0:
            raise SidechainError("end_s must be after start_s.")
        deck.record(start_s or 0 if duration_s else start_s, duration_s, channels)
        if duration_s:
            deck.wait(duration_s, progress)
    elif action != "status":
        (deck.pause if action == "pause" else deck.stop)()
    after = deck.status()
    return after | noted(before.get("notes", []) + after.get("notes", []))
