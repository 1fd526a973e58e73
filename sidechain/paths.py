"""Where Sidechain keeps things, and the checks on every path that a caller gives."""

import errno
import os
import secrets
import sys
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from sidechain.errors import SidechainError

StrPath = str | os.PathLike[str]

if sys.platform == "win32":
    _TOP = "a drive letter"
    _SYSTEM_FOLDERS = [
        os.environ[name] for name in ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMFILES(X86)") if name in os.environ
    ]
else:
    _TOP = "/"
    _SYSTEM_FOLDERS = [
        *("/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/proc", "/sbin", "/sys", "/usr"),
        *("/var/lib", "/var/log", "/var/spool", "/System", "/Library", "/Applications"),
    ]


def home() -> Path:
    """The folder of everything that Sidechain keeps: SIDECHAIN_HOME, or the platform's data folder."""
    chosen = os.environ.get("SIDECHAIN_HOME")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_data_path("sidechain", appauthor=False)


def packaged(name: str) -> Path:
    """A folder that the build puts into the package. An editable install keeps these apart from the source."""
    beside_source = Path(__file__).parent / name
    return beside_source if beside_source.exists() else Path(sysconfig.get_path("platlib"), "sidechain", name)


def private_folder(folder: Path) -> Path:
    """`folder`, created for its owner alone if it is missing."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SidechainError(f"Cannot create {folder}: {error.strerror}. Set SIDECHAIN_HOME to move it.") from error
    return folder


def resolved(path: StrPath) -> Path:
    """`path` with ~, .. and links resolved. It must be absolute: a server's working folder is anyone's guess."""
    text = os.fspath(path)
    try:
        expanded = Path(text).expanduser()
        if not expanded.is_absolute():
            raise SidechainError(
                f"{text[:200]!r} is not a local, absolute path. Give one that starts with {_TOP} or ~."
            )
        _require_short_enough(expanded)
        return expanded.resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise SidechainError(f"{text[:200]!r} is not a usable path: {str(error)[:200]}") from error


def _require_short_enough(path: Path) -> None:
    """`exists`, `is_dir` and their kin raise for a name that is too long, where they return False for other faults."""
    try:
        path.lstat()
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise


def input_file(path: StrPath) -> Path:
    """A regular, readable local file."""
    file = resolved(path)
    try:
        if not file.is_file():
            raise SidechainError(f"{file} is not a regular file." if file.exists() else f"{file} does not exist.")
        file.open("rb").close()
    except OSError as error:
        raise SidechainError(f"Cannot read {str(file)[:200]}: {error.strerror}.") from error
    return file


def output_file(path: StrPath, suffixes: Collection[str], *, overwrite: bool) -> Path:
    """A place where a file with one of `suffixes` (lower case, with the dot) may be written."""
    file = resolved(path)
    if file.suffix.lower() not in suffixes:
        raise SidechainError(f"The name {file.name[:200]!r} must end in {' or '.join(suffixes)}.")
    if file.parent == file.parent.parent or any(file.is_relative_to(Path(top).resolve()) for top in _SYSTEM_FOLDERS):
        raise SidechainError(f"{file.parent} is a system folder. Write into a folder of your own.")
    try:
        if file.exists() and not file.is_file():
            raise SidechainError(f"{file} is not a regular file.")
        if file.exists() and not overwrite:
            raise SidechainError(f"{file} exists. Choose another name, or set overwrite to replace it.")
    except OSError as error:
        raise SidechainError(f"Cannot write {str(file)[:200]}: {error.strerror}.") from error
    return file


def draft_beside(file: Path) -> Path:
    """An unused hidden name in the folder of `file`, with its suffix."""
    return file.with_name(f".sidechain-{os.getpid()}-{secrets.token_hex(4)}{file.suffix}")


def remove_drafts(folder: Path, pid: int) -> None:
    """What a process that died was writing."""
    for draft in folder.glob(f".sidechain-{pid}-*"):
        draft.unlink(missing_ok=True)


@contextmanager
def written_whole(file: Path) -> Iterator[Path]:
    """Yields a draft to write, which becomes `file` if the block succeeds and is removed if not."""
    draft = draft_beside(file)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SidechainError(f"Cannot write {file}: {error.strerror or error}.") from error
