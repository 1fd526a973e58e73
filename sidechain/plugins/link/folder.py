"""An instance's folder in the home, through which every server with that home finds it.

Each attached controller holds a file lock there, and so does the host. The system drops a lock with its process, so
the locks say who is alive even after kill -9, and even while no host runs.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from sidechain import paths
from sidechain.errors import SidechainError, unknown_name
from sidechain.plugins.link.wire import HostFolder

MAX_INSTANCES = 64
_SEAT = ".controller"


class Record(msgspec.Struct, frozen=True):
    name: str
    pid: int
    host: HostFolder


class InstanceFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal_file = path / "journal"

    def record(self) -> Record | None:
        """Where its host is, or last was."""
        try:
            return msgspec.json.decode((self.path / "record.json").read_bytes(), type=Record)
        except FileNotFoundError:
            return None

    def publish(self, record: Record) -> None:
        with paths.written_whole(self.path / "record.json") as draft:
            draft.write_bytes(msgspec.json.encode(record))

    def claim(self) -> BaseFileLock | None:
        """The lock that makes this process the host, or None if another is."""
        with _exclusive(self.path.parent):
            return _try_lock(self.path / "host.lock")

    def is_attached(self, controller: str) -> bool:
        with _exclusive(self.path.parent):
            return _is_locked(self.path / f"{controller}{_SEAT}")

    def remove_if_deserted(self, host_lock: BaseFileLock | None = None) -> bool:
        """Removes the folder if no controller is attached and no host runs, but the one giving up `host_lock`."""
        with _exclusive(self.path.parent):
            if host_lock is not None and not self._has_controllers():
                host_lock.release()
            return self._remove_if_deserted()

    def _has_controllers(self) -> bool:
        return any(_is_locked(seat) for seat in self.path.glob(f"*{_SEAT}"))

    def _remove_if_deserted(self) -> bool:
        if self._has_controllers() or _is_locked(self.path / "host.lock"):
            return False
        if record := self.record():
            shutil.rmtree(record.host.path, ignore_errors=True)
        shutil.rmtree(self.path, ignore_errors=True)
        return True

    def _seat(self, controller: str) -> BaseFileLock:
        seat = FileLock(self.path / f"{controller}{_SEAT}", thread_local=False)
        seat.acquire()
        return seat


def create(name: str, controller: str, *, numbered: bool) -> tuple[str, InstanceFolder, BaseFileLock]:
    """A new instance's name and folder, and the lock that attaches `controller`. `numbered` finds a free name."""
    with _exclusive(_root()):
        taken = {folder.path for folder in _living()}
        if len(taken) >= MAX_INSTANCES:
            raise SidechainError(f"{MAX_INSTANCES} instances are loaded, which is the limit. Unload one.")
        if not numbered and _path_of(name) in taken:
            raise SidechainError(
                f"An instance named {name!r} exists. Join it with connect_live, or choose another name."
            )
        names = (name if number == 1 else f"{name}-{number}" for number in range(1, MAX_INSTANCES + 2))
        name = next(each for each in names if _path_of(each) not in taken)
        folder = InstanceFolder(paths.private_folder(_path_of(name)))
        return name, folder, folder._seat(controller)


def join(name: str, controller: str) -> tuple[str, InstanceFolder, BaseFileLock]:
    """As `create`, for an instance that exists."""
    with _exclusive(_root()):
        running = _running()
        for each, folder in running.items():
            if each.casefold() == name.casefold():
                return each, folder, folder._seat(controller)
        raise unknown_name("running instance", name, running)


def only_instance() -> str:
    with _exclusive(_root()):
        running = _running()
    if len(running) != 1:
        raise SidechainError(f"Say which instance. Running: {', '.join(running) or 'none'}.")
    return next(iter(running))


def _running() -> dict[str, InstanceFolder]:
    return {record.name: folder for folder in _living() if (record := folder.record())}


def _root() -> Path:
    return paths.private_folder(paths.private_folder(paths.home()) / "instances")


def _path_of(name: str) -> Path:
    return _root() / hashlib.sha256(name.casefold().encode()).hexdigest()[:16]


def _living() -> list[InstanceFolder]:
    folders = [InstanceFolder(path) for path in _root().iterdir() if path.is_dir()]
    return [folder for folder in folders if not folder._remove_if_deserted()]


@contextmanager
def _exclusive(root: Path) -> Iterator[None]:
    """Looking at a lock takes it for a moment, so all who look or take do so in turn."""
    if not root.exists():  # the home was deleted, and every lock with it
        yield
        return
    with FileLock(root / "lock").acquire(poll_interval=0.001):
        yield


def _try_lock(file: Path) -> BaseFileLock | None:
    lock = FileLock(file, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _is_locked(file: Path) -> bool:
    if not file.exists():
        return False
    if lock := _try_lock(file):
        lock.release()
    return lock is None
