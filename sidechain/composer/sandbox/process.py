"""Starts, watches and ends confined processes. All of them end when this process does."""

import atexit
import contextlib
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Protocol

import msgspec

from sidechain.composer.sandbox.confine import obstacle
from sidechain.composer.sandbox.task import Task
from sidechain.errors import SidechainError

SYSTEM_LIBRARIES = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store", "/etc/ld.so.cache"]

_PYTHON_SETTINGS = (
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "HOME", "LD_LIBRARY_PATH"),
    *("SYSTEMROOT", "USERPROFILE", "APPDATA"),  # Windows
)
_REPEATABLE = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Child(Protocol):
    def status(self, wait_s: float) -> int | None:
        """The exit status (minus the signal, if one ended it), or None if it still runs after `wait_s`."""

    def end(self) -> None:
        """Kills it if it runs, and waits until it is gone."""


def start(task: Task, *, allow_unconfined: bool) -> Child:
    Path(task.log).touch()
    if allow_unconfined and obstacle():
        return _Unconfined(task)
    require_confinement()
    return _launcher.start(task)


def require_confinement() -> None:
    if reason := obstacle():
        raise SidechainError(
            f"Music code cannot be confined here: {reason}. To run it with all of your own rights, start sidechain "
            "with --allow-unconfined."
        )


def inherited(*names: str) -> dict[str, str]:
    """Just these of the environment's variables: the others may hold secrets."""
    return {name: os.environ[name] for name in names if name in os.environ}


def _python(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"sidechain.composer.{module}", *arguments]


class _Confined:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._status: int | None = None
        self._asking = threading.Lock()

    def status(self, wait_s: float) -> int | None:
        with self._asking, contextlib.suppress(TimeoutError, BlockingIOError):
            if self._status is None:
                self._channel.settimeout(wait_s)
                try:
                    self._status = int(self._channel.recv(16) or -9)
                except ConnectionError:
                    self._status = -9
        return self._status

    def end(self) -> None:
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)
        if self.status(10) is None:
            self._status = -9
        self._channel.close()


class _Launcher:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._control: socket.socket | None = None
        self._starting = threading.Lock()

    def start(self, task: Task) -> Child:
        if sys.platform != "linux":
            raise NotImplementedError(obstacle())
        ours, theirs = socket.socketpair()
        with self._starting, theirs, os.fdopen(os.memfd_create("task"), "wb", buffering=0) as file:
            file.write(msgspec.msgpack.encode(task))
            socket.send_fds(self.connection(), [b"."], [theirs.fileno(), file.fileno()])
        return _Confined(ours)

    def connection(self) -> socket.socket:
        if self._control is None or self._process is None or self._process.poll() is not None:
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                self._process = subprocess.Popen(
                    _python("sandbox.launcher", str(theirs.fileno())),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=inherited(*_PYTHON_SETTINGS) | _REPEATABLE,
                )
        return self._control


class _Unconfined:
    def __init__(self, task: Task) -> None:
        with Path(task.log).open("ab") as log:
            self._process = subprocess.Popen(
                task.command or _python("context.script"),
                cwd=task.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=task.environment if task.command else inherited(*_PYTHON_SETTINGS) | _REPEATABLE,
            )
        atexit.register(self._process.kill)

    def status(self, wait_s: float) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(wait_s)
        return self._process.returncode

    def end(self) -> None:
        atexit.unregister(self._process.kill)
        self._process.kill()
        self._process.wait()


_launcher = _Launcher()
