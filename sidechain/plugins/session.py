"""One controller: the plugins that it can load, and the instances that it is attached to."""

import secrets
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from filelock import BaseFileLock

from sidechain import paths
from sidechain.errors import SidechainError, unknown_name
from sidechain.plugins import results, semantics
from sidechain.plugins.index import Index, Scanner
from sidechain.plugins.instance import Instance
from sidechain.plugins.link import folder as folders
from sidechain.plugins.link.launcher import Launcher, discard
from sidechain.plugins.link.link import Link
from sidechain.plugins.patch import PluginInfo, slug
from sidechain.plugins.units.meaning import Meaning
from sidechain.progress import Progress, no_progress

MAX_NAME_LENGTH = 64


class Session:
    """Use it in a `with` block, which detaches from every instance at its end.

    `name` is how other controllers see this one. `plugin_paths` are bundles or folders to allow beside the usual ones.
    """

    def __init__(
        self, name: str = "python", plugin_paths: Sequence[paths.StrPath] = (), launcher: Launcher | None = None
    ) -> None:
        self.controller = f"{slug(name)}-{secrets.token_hex(3)}"
        self._launcher = launcher or Launcher()
        self._index = Index(self._launcher, [Path(path) for path in plugin_paths])
        self._lock = threading.Lock()
        self._instances: dict[str, Instance] = {}  # the current one last

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        while self._instances:
            self.unload_plugin()
        self._launcher.close()

    def warm_up(self) -> None:
        """Does ahead of time what would slow the first load: opening the store, and compiling its queries."""
        self._index.warm_up()
        semantics.names_of([""])

    def list_plugins(
        self, filter: str = "", *, rescan: bool = False, progress: Progress = no_progress
    ) -> results.PluginList:
        """Those with every word of `filter` in their name, vendor, format, kind or category. `rescan` tries failed
        bundles again."""
        with self._index.scanner() as scanner:
            bundles = self._index.bundles(scanner, retry_failed=rescan, progress=progress)
        by_id = {info.id: info for bundle in reversed(bundles) for info in bundle.plugins}
        rows = [
            results.PluginRow(each.id, each.name, each.vendor, each.format, each.kind, each.category)
            for each in by_id.values()
        ]
        words = filter.casefold().split()
        matching = [
            row
            for row in rows
            if all(
                word in f"{row.name} {row.vendor} {row.format} {row.kind} {row.category} {row.id}".casefold()
                for word in words
            )
        ]
        failed = [results.FailedBundle(bundle.path, bundle.error) for bundle in bundles if bundle.error]
        return results.PluginList(sorted(matching, key=lambda row: (row.name.casefold(), row.id)), failed)

    def load_plugin(
        self, plugin: str, instance: str | None = None, progress: Progress = no_progress, *, current: bool = True
    ) -> Instance:
        """Loads a plugin by its path, id or name, in a host process of its own."""
        if instance is not None and not (0 < len(instance.strip()) <= MAX_NAME_LENGTH and instance.isprintable()):
            raise SidechainError(f"An instance's name takes 1 to {MAX_NAME_LENGTH} printable characters.")
        with self._index.scanner() as scanner:
            info, recalled = self._find_with(plugin, scanner, progress)
            name, folder, seat = folders.create(
                instance.strip() if instance else slug(info.name), self.controller, numbered=not instance
            )
            link, channel = self._link(name, folder, seat), None
            try:
                channel = scanner.host_for_loading()
                link.open(channel, plugin=info, recalled=recalled)
            except BaseException:
                seat.release()
                if channel is not None:
                    discard(channel)
                folder.remove_if_deserted()
                raise
        return self._adopt(Instance(link, self._find), current)

    def connect_live(self, instance: str | None = None) -> Instance:
        """Attaches to an instance that any controller with the same home has loaded, and makes it the current one."""
        name = folders.only_instance() if instance is None else instance.strip()
        with self._lock:
            known = self._instances.get(name.casefold()) or Instance(
                self._link(*folders.join(name, self.controller)), self._find
            )
            self._instances.setdefault(name.casefold(), known)
        known.link.forgive_faults()
        self._adopt(known, current=True).info()
        return known

    def unload_plugin(self, instance: str | None = None) -> list[str]:
        """Detaches. The instance ends unless other controllers are attached, whose names are returned."""
        with self._lock:
            leaving = self._instances.pop(self.instance(instance).name.casefold())
        return leaving.link.leave()

    def instance(self, name: str | None = None) -> Instance:
        """An attached instance; by default the one last loaded or connected."""
        attached = list(self._instances.values())
        if not attached:
            raise SidechainError("No plugin is loaded. Call load_plugin, or connect_live to join another's instance.")
        found = attached[-1] if name is None else self._instances.get(name.strip().casefold())
        if found is None:
            raise unknown_name("loaded or connected instance", name or "", [each.name for each in attached])
        return found

    def get_semantic_map(self, plugin: str) -> results.SemanticMap:
        """What is remembered of a plugin, without loading it."""
        with self._index.scanner() as scanner:
            info = self._index.find(plugin, scanner)
        learned = semantics.recall(info)
        if learned is None:
            raise SidechainError(f"Nothing is remembered of {info.name} yet. Load it once.")
        return results.SemanticMap(learned.fingerprint, semantics.semantics_of(learned))

    def _find(self, plugin: str) -> tuple[PluginInfo, dict[str, Meaning]]:
        with self._index.scanner() as scanner:
            return self._find_with(plugin, scanner, no_progress)

    def _find_with(self, plugin: str, scanner: Scanner, progress: Progress) -> tuple[PluginInfo, dict[str, Meaning]]:
        info = self._index.find(plugin, scanner, progress)
        learned = semantics.recall(info)
        return info, learned.meanings if learned else {}

    def _link(self, name: str, folder: folders.InstanceFolder, seat: BaseFileLock) -> Link:
        return Link(name, folder, seat, self.controller, self._launcher, semantics.names_of, semantics.remember)

    def _adopt(self, instance: Instance, current: bool) -> Instance:
        with self._lock:
            key = instance.name.casefold()
            others = {name: each for name, each in self._instances.items() if name != key}
            self._instances = others | {key: instance} if current else {key: instance} | others
        return instance
