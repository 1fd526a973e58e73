"""Where projects live. A project is a folder, NAME.sidechain, that holds its database and all of its media."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sidechain import paths
from sidechain.editor.history import FILE_NAME
from sidechain.editor.media import flush
from sidechain.errors import SidechainError

SUFFIX = ".sidechain"
MEDIA = "media"
LOCK = "open.lock"
_OURS = {FILE_NAME, f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", "project.lock", LOCK, MEDIA, ".DS_Store"}


def unsaved() -> Path:
    """Holds the projects that have not been given a place."""
    return paths.home().resolve() / "projects"


def unsaved_projects() -> list[Path]:
    """The latest first."""
    found = unsaved().glob(f"*{SUFFIX}/{MEDIA}")
    return [each.parent for each in sorted(found, key=lambda each: each.stat().st_mtime, reverse=True)]


def existing(path: paths.StrPath) -> Path | None:
    """The project that `path` names, or None if it names a file of another kind."""
    given = paths.resolved(path)
    try:
        if given.name == FILE_NAME:
            given = given.parent
        elif not given.exists() and given.with_name(given.name + SUFFIX).is_dir():
            given = given.with_name(given.name + SUFFIX)
        if not given.is_dir():
            return None
        if not (given / FILE_NAME).is_file() or not (given / FILE_NAME).stat().st_size:
            raise SidechainError(f"{given} is not a Sidechain project: its {FILE_NAME} is missing or empty.")
    except OSError as error:
        raise SidechainError(f"Cannot read {str(given)[:200]}: {error.strerror}.") from error
    return given


@contextmanager
def written_whole(path: paths.StrPath, *, overwrite: bool) -> Iterator[tuple[Path, Path]]:
    """Yields where the project will be, and an empty draft that becomes it if the block succeeds."""
    target = paths.resolved(path)
    if target.suffix.lower() != SUFFIX:
        if target.suffix[1:].isalnum() and not target.suffix[1:].isdecimal():
            raise SidechainError(f"A project's name must end in {SUFFIX}. For an audio file, use export_audio.")
        target = target.with_name(target.name + SUFFIX) if target.name else target
    draft = paths.output_file(paths.draft_beside(target) if target.name else target, [SUFFIX], overwrite=False)
    if any((each / FILE_NAME).exists() and (each / MEDIA).is_dir() for each in target.parents):
        raise SidechainError(f"{target} is inside another project. Choose another folder.")
    try:
        with ExitStack() as stack:
            if target.exists():
                _require_replaceable(target, overwrite=overwrite)
            draft.mkdir(parents=True)
            stack.callback(shutil.rmtree, draft, ignore_errors=True)
            yield target, draft
            flush(draft)
            old = target.rename(paths.draft_beside(target)) if target.exists() else None
            draft.rename(target)
            flush(target.parent)
        if old:
            shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise SidechainError(f"Cannot write {str(target)[:200]}: {error.strerror}.") from error


def _require_replaceable(target: Path, *, overwrite: bool) -> None:
    if not overwrite:
        raise SidechainError(f"{target} exists. Choose another name, or set overwrite to replace it.")
    if not target.is_dir() or not {each.name for each in target.iterdir()} <= _OURS:
        raise SidechainError(f"{target} holds files that are not a project's, so it is not replaced.")
    try:
        with FileLock(target / LOCK, timeout=0):
            pass
    except Timeout:
        raise SidechainError(f"{target} is open, so it is not replaced.") from None
