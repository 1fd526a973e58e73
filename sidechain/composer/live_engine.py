"""A confined scsynth that plays in real time, and the one connection to it."""

import collections
import itertools
import os
import queue
import secrets
import shutil
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

from sidechain.composer import engine, osc
from sidechain.composer.arrangement import LIVE_GENERATORS
from sidechain.composer.job import new_folder
from sidechain.composer.sandbox import process
from sidechain.composer.sandbox.confine import Rules
from sidechain.composer.sandbox.task import Task
from sidechain.errors import SidechainError

Log = collections.deque[str]

_PATIENCE_S = 20
_SOUND_SERVER_SETTINGS = (
    *("JACK_DEFAULT_SERVER", "JACK_PROMISCUOUS_SERVER", "SC_JACK_DEFAULT_OUTPUTS"),
    *("XDG_RUNTIME_DIR", "PIPEWIRE_REMOTE", "PIPEWIRE_LATENCY"),
)
_SOUND_SERVER_FILES = ["/etc/pipewire", "/usr/share/pipewire", "/dev/urandom"]


class LiveEngine:
    """It listens on loopback, takes a single connection, and wants a password first."""

    def __init__(self, log: Log, *, allow_unconfined: bool) -> None:
        self._log, self.folder = log, new_folder()
        self._printed = self.folder / "log"
        self._read_bytes = 0
        self._replies: queue.Queue[tuple[str, list[int | float | str]]] = queue.Queue()
        self._sending, self._asking, self._reading = threading.Lock(), threading.Lock(), threading.Lock()
        self._syncs = itertools.count(1)
        self._socket = socket.socket()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        password = secrets.token_hex(12)
        try:
            self._child = process.start(self._task(password), allow_unconfined=allow_unconfined)
        except BaseException:
            shutil.rmtree(self.folder)
            raise
        try:
            self._connect(password)
        except BaseException:
            self.quit()
            raise

    def _task(self, password: str) -> Task:
        network = ("-t", self.port, "-B", "127.0.0.1", "-l", 1, "-p", password)
        command = engine.command_line(LIVE_GENERATORS, "-i", 0, "-o", 2, *network)
        readable = [str(self.folder), *engine.readable_by_engine(), *_SOUND_SERVER_FILES]
        # JACK talks through shared memory. No command that writes a file is ever sent to the engine.
        rules = Rules(
            "live engine", readable, ["/dev/shm"], engine.executable_by_engine(), engine.MEMORY_BYTES, 1 << 30
        )
        usual = {"SC_JACK_DEFAULT_OUTPUTS": "system", "JACK_NO_START_SERVER": "1"}
        environment = usual | engine.environment(self.folder, *_SOUND_SERVER_SETTINGS)
        return Task(str(self.folder), str(self._printed), rules, command, environment)

    def _connect(self, password: str) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while True:
            has_ended = self._child.status(0.02) is not None
            said = " ".join(self._printed.read_text("utf-8", "replace").split())[-500:]
            if has_ended or "exception" in said or time.monotonic() > deadline:
                raise SidechainError(
                    "The live engine did not start. On Linux it needs a running JACK server (jackd, or PipeWire's "
                    f"JACK library); sc_render needs none. It said: {said}"
                )
            with suppress(OSError):
                self._socket.close()
                self._socket = socket.create_connection(("127.0.0.1", self.port))
                break
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self._listen, name="live-engine", daemon=True).start()
        self.send(password.encode() + b"\0")
        self.sync()

    @property
    def is_running(self) -> bool:
        return self._child.status(0) is None

    def send(self, *packets: bytes) -> None:
        try:
            with self._sending:
                self._socket.sendall(b"".join(map(osc.sized, packets)))
        except OSError as error:
            raise SidechainError("The live engine has stopped. sc_log may say why.") from error

    def sync(self, *packets: bytes) -> list[str]:
        """Sends `packets` and waits until they are done. It returns what failed."""
        number = next(self._syncs)
        return self._ask([*packets, osc.message("/sync", number)], "/synced", number)[1]

    def status(self) -> dict[str, int | float]:
        _, _, synths, _, _, load, _, rate, _ = self._ask([osc.message("/status")], "/status.reply")[0]
        return {"sample_rate": round(float(rate)), "synths": int(synths), "cpu_percent": round(float(load), 1)}

    def collect_log(self) -> list[str]:
        """Moves what the engine has printed into the log, and returns it."""
        lines = []
        with self._reading, suppress(OSError), self._printed.open("rb") as file:
            file.seek(self._read_bytes)
            text = file.read().rpartition(b"\n")[0]
            self._read_bytes += len(text)
            lines = [line[:300] for line in text.decode(errors="replace").splitlines() if line.strip()]
            self._log.extend(lines)
            if self._read_bytes > engine.LOG_BYTES:
                os.truncate(self._printed, 0)
                self._read_bytes = 0
        return lines

    def quit(self) -> None:
        """Quickly: an MCP client gives its server only a moment to end."""
        self.collect_log()
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(SidechainError):
            self.send(osc.message("/quit"))
            self._child.status(0.5)
        self._child.end()
        self._socket.close()
        with suppress(OSError):
            Path(f"/dev/shm/SuperColliderServer_{self.port}").unlink()  # left behind if it was killed

    def _ask(self, packets: list[bytes], answer: str, *values: int) -> tuple[list[int | float | str], list[str]]:
        with self._asking:
            while not self._replies.empty():
                self._replies.get()
            self.send(*packets)
            failures, deadline = [], time.monotonic() + _PATIENCE_S
            while time.monotonic() < deadline and self.is_running:
                with suppress(queue.Empty):
                    address, got = self._replies.get(timeout=0.1)
                    if address == "/fail":
                        failures.append(" ".join(map(str, got)).strip())
                    elif address == answer and tuple(got[: len(values)]) == values:
                        return got, failures
            raise SidechainError("The live engine does not answer. sc_log may say why; sc_server can quit it.")

    def _listen(self) -> None:
        with suppress(OSError, ValueError), self._socket.makefile("rb") as stream:
            while size := int.from_bytes(stream.read(4)):
                address, values = osc.parsed(stream.read(size))
                if address != "/fail" or self._replies.qsize() < 100:
                    self._replies.put((address, list(values)))
