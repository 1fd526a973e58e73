"""The index of installed plugins. Bundles are scanned in host processes, and again only when their files change."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec
import sqlalchemy as sa

from sidechain import paths
from sidechain.errors import SidechainError, unknown_name
from sidechain.plugins import locations
from sidechain.plugins.link.channel import Channel, HostLostError, result_of
from sidechain.plugins.link.launcher import Launcher, discard
from sidechain.plugins.link.link import decoded, request
from sidechain.plugins.patch import PluginInfo
from sidechain.progress import Progress, no_progress
from sidechain.store import tables
from sidechain.store.database import in_background, transaction

_PREFERRED_FORMATS = ["VST3", "AU", "LV2"]
_AUDIO_UNIT = "AudioUnit:"
_IN_BUNDLE = re.compile(r"(.*\.(?:vst3|lv2))[/\\]?(?:#(.+))?", re.IGNORECASE | re.DOTALL)


class Bundle(msgspec.Struct, frozen=True):
    path: str
    stamp: str
    plugins: list[PluginInfo]
    error: str | None = None


class Scanner:
    """Scans in one host until that dies."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._channel: Channel | None = None
        self._scanned = 0
        self.unstored: list[Bundle] = []
        """Stored once the load that asked for them is over."""

    def scan(self, path: str, stamp: str) -> Bundle:
        shares_its_host = self._scanned > 0
        self._start()
        try:
            plugins = self._call("scan_bundle", path=path, stamp=stamp)
        except HostLostError as lost:
            self.close()
            if shares_its_host and "hung" not in str(lost):  # an earlier bundle may be to blame
                return self.scan(path, stamp)
            return Bundle(path, stamp, [], str(lost))
        except SidechainError as error:
            return Bundle(path, stamp, [], str(error))
        return Bundle(path, stamp, decoded(plugins, list[PluginInfo]))

    def audio_units(self) -> list[str]:
        self._start()
        return decoded(self._call("list_audio_units"), list[str])

    def host_for_loading(self) -> Channel:
        """A host that has seen no other plugin than the one just scanned."""
        if self._scanned > 1:
            self.close()
        channel, self._channel = self._channel or self._launcher.take(), None
        return channel

    def close(self) -> None:
        if self._channel is not None:
            discard(self._channel)
        self._channel, self._scanned = None, 0

    def _start(self) -> None:
        self._channel = self._channel or self._launcher.take()

    def _call(self, operation: str, **arguments: object) -> msgspec.Raw:
        assert self._channel is not None
        self._scanned += 1
        return result_of(self._channel.call(request(operation, **arguments))).result


class Index:
    def __init__(self, launcher: Launcher, named: Sequence[Path]) -> None:
        self._launcher, self._named = launcher, named

    def warm_up(self) -> None:
        _stored(tables.bundles.c.path == "")

    @contextmanager
    def scanner(self) -> Iterator[Scanner]:
        scanner = Scanner(self._launcher)
        try:
            yield scanner
        finally:
            scanner.close()
            if scanner.unstored:
                in_background(partial(_store, scanner.unstored))

    def bundles(
        self, scanner: Scanner, *, retry_failed: bool = False, progress: Progress = no_progress
    ) -> list[Bundle]:
        """Every installed bundle, as it is now."""
        known = _stored()
        stamps = {str(path): locations.stamp(path) for path in locations.bundles_in(locations.roots(self._named))}
        stamps |= _audio_unit_stamps(known, scanner)
        stale = [
            path
            for path, stamp in stamps.items()
            if path not in known or known[path].stamp != stamp or (retry_failed and known[path].error)
        ]
        scanned: list[Bundle] = []
        try:
            for path in stale:
                progress(len(scanned) / len(stale))
                scanned.append(scanner.scan(path, stamps[path]))
        finally:
            _store(scanned)
        known |= {bundle.path: bundle for bundle in scanned}
        return [known[path] for path in stamps]

    def find(self, plugin: str, scanner: Scanner, progress: Progress = no_progress) -> PluginInfo:
        """The plugin with this path, id, name or uid."""
        plugin = plugin.strip()
        if (in_bundle := _IN_BUNDLE.fullmatch(plugin)) and "://" not in in_bundle[1] and re.search(r"[/\\]", plugin):
            return _in_bundle(self._current(self._allowed(paths.resolved(in_bundle[1])), scanner), in_bundle[2])
        # Most VST3 bundles are named after their plugin, which spares looking at all the others.
        bundles_named_so = [
            path
            for path in locations.bundles_in(locations.roots(self._named))
            if path.suffix.lower() == ".vst3" and _squeezed(path.stem) == _squeezed(plugin)
        ]
        if len(bundles_named_so) == 1:
            bundle = self._current(bundles_named_so[0], scanner)
            if bundle.error or len(bundle.plugins) == 1:
                return _in_bundle(bundle, None)
        bundles = self.bundles(scanner, progress=progress)
        everything = [info for bundle in bundles for info in bundle.plugins]
        if matches := [info for info in everything if _is_called(info, plugin)]:
            return _the_one(plugin, matches)
        for bundle in bundles:
            if _squeezed(plugin) in (_squeezed(Path(bundle.path).stem), _squeezed(Path(bundle.path).name)):
                return _in_bundle(bundle, None)
        raise unknown_name("plugin", plugin, [info.name for info in everything])

    def _allowed(self, path: Path) -> Path:
        if not locations.is_allowed(path, locations.roots(self._named)):
            raise SidechainError(
                f"{path} is outside the plugin folders, and plugins are native code. The user can allow it with "
                "SIDECHAIN_PLUGIN_PATH or --plugin."
            )
        if not path.exists():
            raise SidechainError(f"{path} does not exist. list_plugins shows what is installed.")
        return path

    def _current(self, path: Path, scanner: Scanner) -> Bundle:
        stamp = locations.stamp(path)
        bundle = _stored(tables.bundles.c.path == str(path)).get(str(path))
        if bundle is None or bundle.stamp != stamp or bundle.error:
            bundle = scanner.scan(str(path), stamp)
            scanner.unstored.append(bundle)
        return bundle


def _in_bundle(bundle: Bundle, name: str | None) -> PluginInfo:
    if bundle.error:
        raise SidechainError(f"Cannot load {bundle.path}: {bundle.error}")
    matches = [info for info in bundle.plugins if name is None or _is_called(info, name)]
    if not matches:
        raise unknown_name(f"plugin in {bundle.path} named", name or "", [info.name for info in bundle.plugins])
    return _the_one(bundle.path, matches)


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _is_called(info: PluginInfo, name: str) -> bool:
    return name in (info.id, info.uid) or _squeezed(name) == _squeezed(info.name)


def _the_one(asked: str, matches: list[PluginInfo]) -> PluginInfo:
    """One plugin installed in several formats or places is not ambiguous."""
    best = min(matches, key=lambda info: _PREFERRED_FORMATS.index(info.format))
    if any(info.uid != best.uid and (info.format == best.format or info.name != best.name) for info in matches):
        choices = "; ".join(info.id for info in matches[:60])
        raise SidechainError(f"{asked!r} could be {len(matches)} plugins. Give one's id: {choices}")
    return best


def _audio_unit_stamps(known: dict[str, Bundle], scanner: Scanner) -> dict[str, str]:
    """Audio Units are registered with the system rather than found by path, so they share one stamp."""
    if not locations.AUDIO_UNIT_FOLDERS:
        return {}
    stamp = "".join(locations.stamp(Path(folder).expanduser()) for folder in locations.AUDIO_UNIT_FOLDERS)
    unchanged = [path for path, bundle in known.items() if path.startswith(_AUDIO_UNIT) and bundle.stamp == stamp]
    return dict.fromkeys(unchanged or scanner.audio_units(), stamp)


def _stored(*conditions: sa.ColumnElement[bool]) -> dict[str, Bundle]:
    with transaction() as store:
        rows = store.execute(sa.select(tables.bundles).where(*conditions)).all()
    decoder = msgspec.json.Decoder(list[PluginInfo])
    return {row.path: Bundle(row.path, row.stamp, decoder.decode(row.plugins), row.error) for row in rows}


def _store(bundles: list[Bundle]) -> None:
    rows = [msgspec.structs.asdict(bundle) | {"plugins": msgspec.json.encode(bundle.plugins)} for bundle in bundles]
    if rows:
        with transaction(writing=True) as store:
            store.execute(tables.bundles.insert().prefix_with("OR REPLACE"), rows)
