"""The plugins of a project: rendering its chains, and the live instances on which they are adjusted.

A chain is stored as a patch. Renders use an instance of their own, so they hold for any state of the history.
"""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from sidechain.editor.media import MediaFolder
from sidechain.editor.model import Chain
from sidechain.effects import Signal
from sidechain.errors import SidechainError
from sidechain.plugins.patch import Patch, slug
from sidechain.progress import Progress, no_progress

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance
    from sidechain.plugins.session import Session

_KEPT_RENDERS = 64


@dataclass
class _Live:
    instance: "Instance"
    file: str
    """The stored patch that it was last in step with."""
    settings: object


class Rack:
    def __init__(self, folder: MediaFolder, session: Callable[[], "Session"] | None) -> None:
        self._folder, self._given_session = folder, session
        self._own_session: Session | None = None
        self._live: dict[str, _Live] = {}
        self._renders: dict[str, tuple[object, Signal]] = {}
        self._rendering = threading.RLock()
        self._on_close = ExitStack()
        self._scratch: Path | None = None

    @property
    def session(self) -> "Session":
        if self._given_session:
            return self._given_session()
        if self._own_session is None:
            from sidechain.plugins.session import Session

            self._own_session = Session("editor")
        return self._own_session

    def patch(self, chain: Chain) -> Patch:
        return msgspec.msgpack.decode(self._folder.read_bytes(chain.file), type=Patch)

    def stored(self, instance: "Instance") -> str:
        return self._folder.add_bytes(msgspec.msgpack.encode(instance.get_patch()))

    @contextmanager
    def borrowed(self, plugin: str | Patch, progress: Progress = no_progress) -> Iterator["Instance"]:
        """An instance for one piece of work."""
        instance = self._loaded(plugin, f"editor-{secrets.token_hex(4)}", progress)
        try:
            yield instance
        finally:
            self._unload(instance)

    def processed(self, chain: Chain, signal: Signal, source: object, progress: Progress) -> Signal:
        """`signal` through `chain`. It is rendered again only when that or `source`, which describes it, changes."""
        from sidechain.effects.hosted import through

        with self._rendering:
            made_from, output = self._renders.pop(chain.id, (None, signal))
            if made_from != (chain.file, source):
                patch = self.patch(chain)
                if all(slot.bypassed for slot in patch):
                    return signal
                with self.borrowed(patch) as instance:
                    output = through(instance, signal, progress=progress).output
            self._renders[chain.id] = (chain.file, source), output
            if len(self._renders) > _KEPT_RENDERS:
                del self._renders[next(iter(self._renders))]
            return output

    def open(self, chain: Chain, name: str) -> "Instance":
        """The chain's live instance, made the session's current one."""
        if chain.id not in self._live:
            instance = self._loaded(self.patch(chain), f"{name}-{chain.id[:4]}", no_progress)
            self._live[chain.id] = _Live(instance, chain.file, _settings(instance))
        return self.session.connect_live(self._live[chain.id].instance.name)

    def scratch_file(self, name: str) -> Path:
        """A place for audio that lasts until the project is closed."""
        from sidechain.effects.hosted import scratch_folder

        if self._scratch is None:
            self._scratch = self._on_close.enter_context(scratch_folder())
        return self._scratch / f"{slug(name)}.wav"

    def has_open(self, instance_name: str) -> bool:
        return any(live.instance.name == instance_name for live in list(self._live.values()))

    @contextmanager
    def adjustments(self) -> Iterator[dict[str, str]]:
        """The new patch file of each chain, by id, that was adjusted live. They count once the block succeeds."""
        found = {}
        for key, live in list(self._live.items()):
            try:
                settings = _settings(live.instance)
            except SidechainError:  # unloaded, or crashing: the project has its last settings
                self._unload(self._live.pop(key).instance)
                continue
            if settings != live.settings:
                found[key] = _Live(live.instance, self.stored(live.instance), settings)
        yield {key: live.file for key, live in found.items()}
        self._live |= found

    def follow(self, chains: list[Chain]) -> None:
        """Brings the live instances in step with the project's chains."""
        files = {chain.id: chain for chain in chains}
        for key, live in list(self._live.items()):
            if key not in files or files[key].file != live.file:
                with suppress(SidechainError):
                    if key in files:
                        live.instance.set_patch(self.patch(files[key]), "follow the project")
                        self._live[key] = _Live(live.instance, files[key].file, _settings(live.instance))
                        continue
                self._unload(self._live.pop(key).instance)

    def close(self) -> None:
        self.follow([])
        self._renders.clear()
        self._on_close.close()
        if self._own_session:
            self._own_session.close()
            self._own_session = None

    def _loaded(self, plugin: str | Patch, name: str, progress: Progress) -> "Instance":
        if isinstance(plugin, str):
            return self.session.load_plugin(plugin, name, progress, current=False)
        first = plugin[0].plugin
        try:
            instance = self.session.load_plugin(first.uid, name, progress, current=False)
        except SidechainError as error:
            raise SidechainError(
                f"A chain needs {first.name} ({first.format}), which did not load. Install it, or take the chain off "
                f"with set_chain and no plugins. {error}"
            ) from error
        try:
            instance.set_patch(plugin)
        except BaseException:
            self._unload(instance)
            raise
        return instance

    def _unload(self, instance: "Instance") -> None:
        with suppress(SidechainError):
            self.session.unload_plugin(instance.name)


def _settings(instance: "Instance") -> object:
    """Without the plugins' own state, which may differ each time that it is asked for."""
    slots = [(slot.key, slot.plugin.uid, slot.values, slot.bypassed) for slot in instance.get_patch()]
    return instance.info().generation, slots
