"""A controller's attachment to one instance. It finds the host, and starts a new one when that has died."""

import contextlib
import itertools
import os
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import msgspec
from filelock import BaseFileLock

from sidechain.errors import SidechainError
from sidechain.plugins.link import wire
from sidechain.plugins.link.channel import Channel, HostLostError, result_of
from sidechain.plugins.link.folder import InstanceFolder
from sidechain.plugins.link.journal import read_ledger
from sidechain.plugins.link.launcher import Launcher, discard
from sidechain.plugins.patch import Learned
from sidechain.progress import Progress, no_progress

Result = TypeVar("Result")

MAX_FAULTS = 4
FAULT_WINDOW_S = 300
_MAX_SILENT_RETRIES = 3
_call_numbers = itertools.count()


def request(operation: str, controller: str = "", /, **arguments: object) -> wire.Request:
    encoded = msgspec.Raw(wire.encode(arguments, enc_hook=_plain))
    return wire.Request(operation, encoded, controller, f"{controller}/{next(_call_numbers)}")


def _plain(value: object) -> object:
    """Python callers pass paths and NumPy's numbers."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise SidechainError(f"Bad argument: a {type(value).__name__} is no number, text or path.")


def decoded(result: bytes | msgspec.Raw, kind: type[Result]) -> Result:
    return msgspec.msgpack.decode(result, type=kind)


class Link:
    """Calls may come from several threads; each takes a connection of its own."""

    def __init__(
        self,
        name: str,
        folder: InstanceFolder,
        seat: BaseFileLock,
        controller: str,
        launcher: Launcher,
        names_of: Callable[[list[str]], wire.Names],
        on_learned: Callable[[list[Learned]], None],
    ) -> None:
        self.name, self.controller = name, controller
        self._folder, self._seat, self._launcher = folder, seat, launcher
        self._names_of, self._on_learned = names_of, on_learned
        self._lock = threading.RLock()
        self._idle: list[Channel] = []
        self._host: wire.HostFolder | None = None
        self._faults: dict[wire.HostFolder, tuple[float, wire.LastWords]] = {}
        self.lost_pids: set[int] = set()
        """Of the hosts that died during a call."""
        self.restarted = False
        """Whether the host has changed since this was last cleared."""

    def open(self, channel: Channel, **arguments: object) -> None:
        """Gives the empty host behind `channel` this instance."""
        opening = request("open_instance", self.controller, name=self.name, folder=str(self._folder.path), **arguments)
        self._on_learned(result_of(channel.call(opening)).learned)
        self._host = channel.host
        self._idle.append(channel)

    def call(
        self, operation: str, kind: type[Result], progress: Progress = no_progress, /, **arguments: object
    ) -> Result:
        asked = request(operation, self.controller, **arguments)
        answer = self._exchange(asked, progress)
        if isinstance(answer, wire.Failure) and answer.kind == "needs_names":
            answer = self._exchange(msgspec.structs.replace(asked, names=self._names_of(answer.uids)), progress)
        reply = result_of(answer)
        if reply.learned:
            self._on_learned(reply.learned)
        return decoded(reply.result, kind)

    def forgive_faults(self) -> None:
        self._faults.clear()

    def leave(self) -> list[str]:
        """Detaches, and gives the controllers that remain. With none, the host has exited when this returns."""
        with self._lock:
            self._seat.release()
            channels, self._idle = self._idle, []
        remaining: list[str] = []
        with contextlib.suppress(OSError, SidechainError):
            channels = channels or [self._connect()]
            remaining = decoded(result_of(channels[0].call(request("leave", self.controller))).result, list[str])
            channels[0].is_closed(wait_s=0 if remaining else 2)
        for channel in channels:
            channel.close()
        self._folder.remove_if_deserted()
        return remaining

    def _exchange(self, asked: wire.Request, progress: Progress) -> wire.Reply | wire.Failure:
        for retries_left in reversed(range(_MAX_SILENT_RETRIES)):
            channel = self._channel()
            try:
                answer = channel.call(asked, progress)
            except HostLostError as lost:
                channel.close()
                self._note_fault(channel.host, lost.last_words)
                self.lost_pids.add(channel.pid or 0)
                if not self._seat.is_locked:
                    raise self._unloaded() from None
                if reply := read_ledger(self._folder.journal_file).replies.get(asked.call_id):
                    return wire.Reply(msgspec.Raw(reply))
                # Neither a host that was dying as the call was sent nor a shadow's exit is this call's failure.
                blameless = lost.last_words.while_unloading or not (lost.began or lost.last_words.fault)
                if blameless and retries_left:
                    continue
                raise SidechainError(
                    f"{lost} This call changed nothing; the next one restarts {self.name!r} with its patch."
                ) from None
            except BaseException:
                channel.close()  # which cancels the call
                raise
            self._idle.append(channel)
            return answer
        raise AssertionError

    def _channel(self) -> Channel:
        with self._lock:
            if not self._seat.is_locked:
                raise self._unloaded()
            while self._idle:
                channel = self._idle.pop()
                if not channel.is_closed():
                    return channel
                channel.close()
                self._note_fault(channel.host, channel.host.last_words())
            channel = self._connect_or_restart()
            self.restarted |= self._host not in (None, channel.host)
            self._host = channel.host
            return channel

    def _connect(self) -> Channel:
        record = self._folder.record()
        if record is None:
            raise SidechainError(f"The files of {self.name!r} were deleted from {self._folder.path}. Load it again.")
        return Channel(record.host, record.pid)

    def _connect_or_restart(self) -> Channel:
        kills = 0
        while True:
            with contextlib.suppress(OSError, HostLostError):
                return self._connect()
            self._require_not_crashing()
            channel = self._launcher.take()
            try:
                restoring = request("restore_instance", name=self.name, folder=str(self._folder.path))
                if decoded(result_of(channel.call(restoring)).result, bool):
                    return channel
                time.sleep(0.02)  # another controller is restarting it
            except HostLostError as lost:
                self._note_fault(channel.host, lost.last_words)
                kills += 1
                if kills > MAX_FAULTS:
                    raise SidechainError(f"{self.name!r} keeps crashing as it restarts. {lost}") from None
            except BaseException:
                discard(channel)
                raise
            discard(channel)

    def _note_fault(self, host: wire.HostFolder, last_words: wire.LastWords) -> None:
        if last_words.fault:
            self._faults.setdefault(host, (time.monotonic(), last_words))

    def _require_not_crashing(self) -> None:
        recent = [words for when, words in list(self._faults.values()) if time.monotonic() - when < FAULT_WINDOW_S]
        if len(recent) >= MAX_FAULTS:
            raise SidechainError(
                f"{self.name!r} keeps crashing ({len(recent)} times in {FAULT_WINDOW_S // 60} minutes), so it was not "
                f"restarted. Last: {recent[-1]} Its patch is kept: connect_live tries again, unload_plugin gives up."
            )

    def _unloaded(self) -> SidechainError:
        return SidechainError(f"{self.name!r} has been unloaded.")
