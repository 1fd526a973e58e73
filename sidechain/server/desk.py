"""The server's one editor workspace, made when first needed."""

import threading
from typing import TYPE_CHECKING

from sidechain.server.controller import controller

if TYPE_CHECKING:
    from sidechain.editor.workspace import Workspace


class Desk:
    def __init__(self) -> None:
        self._workspace: Workspace | None = None
        self._lock = threading.Lock()

    @property
    def workspace(self) -> "Workspace":
        with self._lock:
            if self._workspace is None:
                from sidechain.editor.workspace import Workspace

                self._workspace = Workspace(controller.session)
            return self._workspace

    def keep_adjustments(self, instance_name: str) -> None:
        """After a tool has acted on an instance, which may be a chain of the open project."""
        if self._workspace:
            self._workspace.keep_adjustments(instance_name)

    def close(self) -> None:
        if self._workspace:
            self._workspace.close()


desk = Desk()
