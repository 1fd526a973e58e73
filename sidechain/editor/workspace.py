"""The one project that a server has open."""

import threading

from sidechain import paths
from sidechain.editor import folders
from sidechain.editor.project import Project, SessionSource
from sidechain.editor.transport import Transport
from sidechain.errors import SidechainError
from sidechain.progress import Progress, no_progress


class Workspace:
    def __init__(self, session: SessionSource = None) -> None:
        self._session, self._lock = session, threading.RLock()
        self._open: tuple[Project, Transport] | None = None

    @property
    def project(self) -> Project:
        return self._opened()[0]

    @property
    def transport(self) -> Transport:
        return self._opened()[1]

    def project_or_new(self) -> Project:
        with self._lock:
            return self._open[0] if self._open else self.open()

    def open(self, path: paths.StrPath | None = None, progress: Progress = no_progress) -> Project:
        """Closes the last project once the new one has opened."""
        with self._lock:
            if self._open and path is not None and folders.existing(path) == self.project.folder:
                return self.project
            project = Project.open(path, self._session, progress)
            self.close()
            self._open = project, Transport(project)
            project.notes += self.transport.status().get("notes", [])
            return project

    def close(self, *, discard: bool = False) -> None:
        with self._lock:
            if self._open:
                self.transport.stop()
                self.project.close(discard=discard)
                self._open = None

    def keep_adjustments(self, instance_name: str) -> None:
        if opened := self._open:
            opened[0].keep_adjustments(instance_name)

    def _opened(self) -> tuple[Project, Transport]:
        if opened := self._open:
            return opened
        latest = folders.unsaved_projects()[:1]
        hint = f" The latest that was not saved is {latest[0]}." if latest else ""
        raise SidechainError(f"No project is open. Call open_project or import_audio.{hint}")
