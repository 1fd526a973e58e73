"""An open project. Every change is on disk before the call that made it returns."""

import os
import secrets
import shutil
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from filelock import FileLock, Timeout
from msgspec.structs import replace

from sidechain import paths
from sidechain.editor import folders, media
from sidechain.editor.draft import Draft
from sidechain.editor.history import FILE_NAME, History
from sidechain.editor.media import MediaFolder
from sidechain.editor.model import Chain, State
from sidechain.editor.ops import catalog
from sidechain.editor.ops.operation import Operation
from sidechain.editor.ops.plugins import chain_owner
from sidechain.editor.rack import Rack
from sidechain.editor.snapshot import Snapshot, TrackName
from sidechain.errors import CancelledError, SidechainError
from sidechain.plugins.patch import slug
from sidechain.progress import Progress, no_progress, part_of

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance
    from sidechain.plugins.session import Session

SessionSource = Callable[[], "Session"] | None
"""Gives the session that hosts plugins. With none, a project starts its own when it first needs one."""


class Project:
    """Get one from `Project.open`, and use it in a `with` block. Any thread may use it; changes take turns."""

    def __init__(self, folder: Path, session: SessionSource = None) -> None:
        self.turn = threading.RLock()
        """Hold it to make a change and read its result with no other change between."""
        self._readers: weakref.WeakSet[Snapshot] = weakref.WeakSet()
        self._media = MediaFolder(folder / folders.MEDIA)
        self._rack = Rack(self._media, session)
        self._attach(folder)
        self.notes: list[str] = []
        """What an import from Audacity did not carry over."""

    @classmethod
    def open(
        cls, path: paths.StrPath | None = None, session: SessionSource = None, progress: Progress = no_progress
    ) -> Self:
        """A saved project; with no path a new one; or a new one made from an Audacity project or an audio file."""
        if path is not None and (folder := folders.existing(path)):
            return cls(folder, session)
        source = None if path is None else paths.input_file(path)
        name = f"{slug(source.stem) if source else 'untitled'}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        project = cls(paths.private_folder(folders.unsaved() / f"{name}{folders.SUFFIX}"), session)
        try:
            if source and source.suffix.lower() in (".aup3", ".aup4"):
                from sidechain.editor.audacity import ImportAudacity

                project.notes = project.edit([ImportAudacity(source)], progress, f"import {source.name}")
            elif source:
                project.notes = project.edit([{"op": "import_audio", "path": str(source)}], progress)
        except BaseException:
            project.close()
            raise
        return project

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def state(self) -> State:
        return self.history.state

    @property
    def is_saved(self) -> bool:
        """False while it is kept in Sidechain's own folder."""
        return self.folder.parent != folders.unsaved()

    def snapshot(self) -> Snapshot:
        """The present state as audio."""
        self.keep_adjustments()
        view = Snapshot(self.state, self._media, self._rack)
        self._readers.add(view)
        return view

    def edit(
        self,
        ops: Sequence[Mapping[str, Any] | Operation],
        progress: Progress = no_progress,
        description: str | None = None,
    ) -> list[str]:
        """Does `ops` in order, all or nothing, as one undo step. Gives their notes."""
        built = catalog.build(ops)
        counts = Counter(str(op["op"]) if isinstance(op, Mapping) else type(op).__name__ for op in ops)
        description = description or ", ".join(name + f" x{count}" * (count > 1) for name, count in counts.items())
        with self.change(description, progress) as draft:
            for number, (which, op) in enumerate(built):
                draft.progress = part_of(progress, number / len(built), (number + 1) / len(built))
                draft.progress(0)
                try:
                    op.run(draft)
                except CancelledError:
                    raise
                except SidechainError as error:
                    raise SidechainError(f"{which}: {error}" if len(ops) > 1 else str(error)) from error
        return draft.notes

    @contextmanager
    def change(self, description: str, progress: Progress = no_progress) -> Iterator[Draft]:
        """Whatever the block does to the draft is one undo step, or nothing if it raises."""
        with self.turn:
            self._require_open()
            draft = Draft(self.snapshot(), progress)
            try:
                yield draft
                progress(1)
                self._commit(draft.finished(), description)
            finally:
                self._sweep()
            self._rack.follow(self.state.chains)

    def undo(self, steps: int = 1) -> list[str]:
        """Gives what was undone, the latest first."""
        return self._travel(-steps)

    def redo(self, steps: int = 1) -> list[str]:
        return self._travel(steps)

    def open_chain(self, track: TrackName | None = None) -> "Instance":
        """A live instance of the chain on a track or the master. What is done to it becomes part of the project."""
        with self.turn:
            index = chain_owner(self.snapshot(), track)
            owner = None if index is None else self.state.tracks[index]
            chain = owner.chain if owner else self.state.chain
            if chain is None:
                raise SidechainError(f"{repr(owner.name) if owner else 'The master'} has no chain. Give `plugins`.")
            return self._rack.open(chain, slug(owner.name) if owner else "master")

    def keep_adjustments(self, instance_name: str | None = None) -> None:
        """Stores what was done to open chains as an undo step, if `instance_name` is one of them or is None."""
        if instance_name is not None and not self._rack.has_open(instance_name):
            return
        # A reader does not wait for a long edit, which has just done this.
        if not self.turn.acquire(blocking=instance_name is not None):
            return
        try:
            with self._rack.adjustments() as files:

                def adjusted(chain: Chain | None) -> Chain | None:
                    return chain and Chain(chain.id, files.get(chain.id, chain.file))

                if files:
                    tracks = tuple(replace(track, chain=adjusted(track.chain)) for track in self.state.tracks)
                    self._commit(replace(self.state, tracks=tracks, chain=adjusted(self.state.chain)), "adjust plugins")
        finally:
            self.turn.release()

    def save_as(self, path: paths.StrPath, *, overwrite: bool = False, progress: Progress = no_progress) -> Path:
        """Goes on in a copy, history included. A project that had been saved before stays as it is now."""
        with self.turn:
            self._require_open()
            self.keep_adjustments()
            if paths.resolved(path) == self.folder:
                return self.folder
            with folders.written_whole(path, overwrite=overwrite) as (target, draft):
                copies, names = MediaFolder(draft / folders.MEDIA), sorted(self.history.files)
                copies.folder.mkdir()
                for number, name in enumerate(names):
                    progress(number / len(names))
                    try:  # the files never change, so two projects can share them
                        os.link(self._media.path(name), copies.path(name))
                    except OSError:
                        shutil.copyfile(self._media.path(name), copies.path(name))
                copies.flush(names)
                self.history.database.copy_to(draft / FILE_NAME)
                media.flush(draft / FILE_NAME)
            old = self.folder, self.history, self._lock, self.is_saved
            self._attach(target)
            old[1].database.close()
            old[2].release()
            if not old[3]:
                shutil.rmtree(old[0], ignore_errors=True)
            return target

    def close(self, *, discard: bool = False) -> None:
        """A project that was never saved is kept too, unless it was never edited or `discard` is set."""
        with self.turn:
            if not self._lock.is_locked:
                return
            with suppress(SidechainError):
                self.keep_adjustments()
            self._rack.close()
            self.history.database.close()
            self._lock.release()
            if not self.is_saved and (discard or self.history.steps[-1].number == 0):
                shutil.rmtree(self.folder, ignore_errors=True)

    def _attach(self, folder: Path) -> None:
        lock = FileLock(folder / folders.LOCK, thread_local=False)
        try:
            lock.acquire(timeout=1)  # a server that has just been stopped may still be letting go
        except Timeout:
            raise SidechainError(f"{folder} is open in another Sidechain. Close it there first.") from None
        except OSError as error:
            raise SidechainError(f"Cannot open {folder} for editing: {error.strerror}.") from error
        try:
            history = History(folder)
            paths.private_folder(folder / folders.MEDIA)
            if not history.steps:
                history.append(State(), "new project", {})
        except BaseException:
            lock.release()
            raise
        self.folder, self.history, self._lock = folder, history, lock
        self._media.folder = folder / folders.MEDIA
        self._sweep()

    def _require_open(self) -> None:
        if not self._lock.is_locked:
            raise SidechainError("The project was closed. Open it again.")
        if not (self.folder / FILE_NAME).exists():
            raise SidechainError(f"{self.folder} was moved or deleted while open. Open it where it is now.")

    def _commit(self, state: State, description: str) -> None:
        known, needed = self.history.steps[self.history.index].files, state.files()
        self._media.flush(needed - known.keys())
        sizes = {name: known.get(name) or self._media.path(name).stat().st_size for name in needed}
        self.history.append(state, description[:200], sizes)

    def _travel(self, steps: int) -> list[str]:
        with self.turn:
            self._require_open()
            self.keep_adjustments()
            history, verb = self.history, "undo" if steps < 0 else "redo"
            possible = history.index if steps < 0 else len(history.steps) - 1 - history.index
            if not 0 < abs(steps) <= possible:
                raise SidechainError(f"There {'is 1 step' if possible == 1 else f'are {possible} steps'} to {verb}.")
            first, last = sorted((history.index, history.index + steps))
            history.go_to(history.index + steps)
            self._rack.follow(self.state.chains)
            return [step.description for step in history.steps[first + 1 : last + 1]][:: -1 if steps < 0 else 1]

    def _sweep(self) -> None:
        being_read = [set(view.state.media) | {view.state.cover} for view in list(self._readers)]
        chains = [chain.file for view in list(self._readers) for chain in view.state.chains]
        self._media.sweep(self.history.files.union(chains, *being_read))
