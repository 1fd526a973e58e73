"""Starts host processes, and can keep one ready so that a load does not wait for Python to start."""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

from sidechain.errors import SidechainError
from sidechain.plugins import desktop
from sidechain.plugins.link.channel import Channel
from sidechain.plugins.link.wire import HostFolder

# On Linux one process imports everything once and forks each host. Apple's frameworks do not survive a fork.
_FORKS = sys.platform == "linux"
_START_TIMEOUT_S = 60
_REFILL_DELAY_S = 0.1  # lets the load that took the spare finish first
_HOST_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # Or glibc gives each render's buffers back to the system, and the next render waits for fresh pages.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
}


class Launcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._starter: subprocess.Popen[bytes] | None = None
        self._background = ThreadPoolExecutor(1, thread_name_prefix="launcher")
        self._spare: Future[Channel] | None = None
        self._keeps_spare = False
        self._wanted = threading.Event()

    def prepare(self, *, keep_spare: bool = False) -> None:
        """Begins to start a host for the next `take`, and with `keep_spare` another after each."""
        with self._lock:
            self._keeps_spare |= keep_spare
            self._spare = self._spare or self._background.submit(self._launch)

    def take(self) -> Channel:
        """An empty host. It exits when its last connection closes, unless it was given an instance."""
        with self._lock:
            spare, self._spare = self._spare, None
            self._wanted.set()
            if self._keeps_spare:
                self._wanted = threading.Event()
                self._spare = self._background.submit(self._refill, self._wanted)
        if spare is not None and not spare.cancel():
            if not spare.result().is_closed():
                return spare.result()
            discard(spare.result())
        return self._launch()

    def close(self) -> None:
        with self._lock:
            spare, self._spare, self._keeps_spare = self._spare, None, False
            self._wanted.set()
        if spare is not None and not spare.cancel() and not spare.exception():
            discard(spare.result())
        self._background.shutdown()
        if self._starter is not None:
            self._starter.communicate()

    def _refill(self, wanted: threading.Event) -> Channel:
        wanted.wait(_REFILL_DELAY_S)
        return self._launch()

    def _launch(self) -> Channel:
        host = HostFolder(tempfile.mkdtemp(prefix="sidechain-"))
        host.secret_file.touch(mode=0o600)
        host.secret_file.write_text(secrets.token_hex(16), encoding="ascii")
        with self._lock:
            if not _FORKS or self._starter is None or self._starter.poll() is not None:
                self._starter = _spawn(host)
            starter = self._starter
            assert starter.stdin is not None
            with contextlib.suppress(OSError):  # it failed to start, which the loop below reports
                starter.stdin.write(os.fsencode(host.path) + b"\n")
            if not _FORKS:
                self._starter = None
                threading.Thread(target=starter.wait, daemon=True).start()
        deadline = time.monotonic() + _START_TIMEOUT_S
        while starter.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                return Channel(host)
            time.sleep(0.001)
        printed = host.last_words().printed
        shutil.rmtree(host.path, ignore_errors=True)
        raise SidechainError(f"A plugin host process failed to start. {printed}")


def discard(channel: Channel) -> None:
    """Lets a host without an instance go, and clears up after it if it died."""
    dead = channel.is_closed()
    channel.close()
    if dead:
        shutil.rmtree(channel.host.path, ignore_errors=True)


def _spawn(host: HostFolder) -> "subprocess.Popen[bytes]":
    environment = os.environ | desktop.environment() | _HOST_ENVIRONMENT
    if sys.platform == "linux":
        # Editors are embedded in X11 windows, and with no display to reach, Qt plugins would abort as they load.
        environment["QT_QPA_PLATFORM"] = "xcb;offscreen"
    with host.log_file.open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "sidechain.plugins.host", *["--fork"] * _FORKS],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=environment,
            # An instance outlives the server that loaded it, whose whole process group the client may kill.
            start_new_session=True,
            # Windows: a hidden console of its own. With none, a virtual environment's python.exe would open one.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
