"""The server's one plugin session, made when first needed and warmed up once the tool list is out."""

import contextlib
import gc
import os
import threading
from typing import TYPE_CHECKING

from sidechain.errors import SidechainError

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance
    from sidechain.plugins.session import Session


class Controller:
    def __init__(self) -> None:
        self.client_name = "agent"
        self.preloaded: list[str] = []
        """What --plugin named."""
        self._session: Session | None = None
        self._lock = threading.Lock()
        self._preload_error: SidechainError | None = None
        self._warming = threading.Thread(target=self._warm_up, daemon=True)

    def start_warming(self) -> None:
        if self._warming.ident is None:
            self._warming.start()

    def session(self) -> "Session":
        with self._lock:
            if self._session is None:
                self._session = self._open()
            return self._session

    def instance(self, name: str | None) -> "Instance":
        try:
            return self.session().instance(name)
        except SidechainError as error:
            if self._preload_error is None:
                raise
            raise SidechainError(f"{error} --plugin failed: {self._preload_error}") from None

    def close(self) -> None:
        if self._warming.ident is not None:
            self._warming.join()
        if self._session is not None:
            self._session.close()

    def _open(self) -> "Session":
        from sidechain.plugins.link.launcher import Launcher

        launcher = Launcher()
        launcher.prepare(keep_spare=True)  # on another core, while the store's libraries are imported

        from sidechain.plugins.locations import as_named_by_user
        from sidechain.plugins.session import Session

        plugins, allowed = as_named_by_user(self.preloaded)
        session = Session(os.environ.get("SIDECHAIN_CONTROLLER_NAME") or self.client_name, allowed, launcher)
        for plugin in plugins:
            try:
                session.load_plugin(plugin)
            except SidechainError as error:
                self._preload_error = error
        return session

    def _warm_up(self) -> None:
        # Whatever fails here fails again, to be reported, in the first call that needs it.
        with contextlib.suppress(SidechainError):
            self.session().warm_up()
        gc.freeze()  # or a full collection of all that was imported would land in some call


controller = Controller()
