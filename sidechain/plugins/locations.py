"""Where plugins may be loaded from, and the bundles there. Plugins are native code, so nowhere else is allowed."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from sidechain import paths
from sidechain.plugins.patch import Format

FORMATS: dict[str, Format] = {".vst3": "VST3", ".lv2": "LV2"}
_MAX_DEPTH = 6

if sys.platform == "darwin":
    AUDIO_UNIT_FOLDERS = ["~/Library/Audio/Plug-Ins/Components", "/Library/Audio/Plug-Ins/Components"]
    _STANDARD = [f"{top}/Library/Audio/Plug-Ins/{kind}" for kind in ("VST3", "LV2") for top in ("~", "")]
    _STANDARD += ["~/.lv2", "/usr/local/lib/lv2"]
elif sys.platform == "win32":
    AUDIO_UNIT_FOLDERS: list[str] = []
    _STANDARD = [r"%LOCALAPPDATA%\Programs\Common\VST3", r"%COMMONPROGRAMFILES%\VST3"]
    _STANDARD += [r"%APPDATA%\LV2", r"%COMMONPROGRAMFILES%\LV2"]
else:
    AUDIO_UNIT_FOLDERS: list[str] = []
    _TOPS = ("~/.", "/usr/local/lib/", "/usr/local/lib64/", "/usr/lib/", "/usr/lib64/")
    _STANDARD = [f"{top}{kind}" for kind in ("vst3", "lv2") for top in _TOPS]


def standard_folders() -> list[Path]:
    return [Path(os.path.expandvars(each)).expanduser() for each in _STANDARD]


def roots(named: Sequence[Path]) -> list[Path]:
    """The folders and bundles to look in, most specific first. `named` are the user's own additions."""
    from_environment = [each for each in os.environ.get("SIDECHAIN_PLUGIN_PATH", "").split(os.pathsep) if each.strip()]
    folders = [*named, *map(Path, from_environment), paths.packaged("plugins/bundled"), *standard_folders()]
    return list(dict.fromkeys(folder.expanduser().absolute() for folder in folders))


def as_named_by_user(plugins: Sequence[str]) -> tuple[list[str], list[Path]]:
    """Plugins from a command line, with paths made absolute, and the bundles that naming them there allows."""
    named, allowed = [], []
    for plugin in plugins:
        path, mark, name = plugin.partition("#")
        bundle = Path(path).expanduser().absolute()
        is_bundle = bundle.suffix.lower() in FORMATS and bundle.exists()
        named.append(f"{bundle}{mark}{name}" if is_bundle else plugin)
        allowed += [bundle] * is_bundle
    return named, allowed


def bundles_in(folders: Sequence[Path]) -> list[Path]:
    """Each bundle once, with links resolved."""
    return list(dict.fromkeys(bundle for folder in folders for bundle in _bundles_under(folder.resolve(), _MAX_DEPTH)))


def _bundles_under(folder: Path, depth: int) -> Iterator[Path]:
    try:
        if folder.suffix.lower() in FORMATS:
            yield from [folder] * folder.exists()
        elif depth:
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                child = folder / entry.name
                yield from _bundles_under(child.resolve() if entry.is_symlink() else child, depth - 1)
    except (OSError, RuntimeError):  # not a folder, not readable, or a loop of links
        return


def is_allowed(bundle: Path, folders: Sequence[Path]) -> bool:
    """Whether `bundle`, a resolved path, is in one of `folders` or is linked from there."""
    return any(bundle.is_relative_to(folder.resolve()) for folder in folders) or bundle in bundles_in(folders)


def stamp(bundle: Path) -> str:
    """Changes when a file in `bundle` does."""
    files = [os.path.join(top, name) for top, _, names in os.walk(bundle) for name in names]  # noqa: PTH118 (speed)
    digest = hashlib.sha256()
    for file in sorted(files) or [str(bundle)]:
        try:
            status = os.stat(file)  # noqa: PTH116
        except OSError:
            continue
        digest.update(os.fsencode(f"{file}|{status.st_size}|{status.st_mtime_ns}"))
    return digest.hexdigest()[:16]
