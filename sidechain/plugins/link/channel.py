"""A controller's end of one connection to a host."""

import os
import signal
import time
from multiprocessing.connection import Client

import msgspec

from sidechain.errors import CancelledError, SidechainError
from sidechain.plugins.link import wire
from sidechain.progress import Progress, no_progress

_CANCEL_CHECK_S = 0.1


class HostLostError(SidechainError):
    """The host process is gone."""

    def __init__(self, last_words: wire.LastWords, *, began: bool = False) -> None:
        super().__init__(str(last_words))
        self.last_words = last_words
        self.began = began
        """Whether the call was known to be under way."""


class Channel:
    """For one call at a time."""

    def __init__(self, host: wire.HostFolder, pid: int | None = None) -> None:
        """Connects, or raises OSError if nothing listens. `pid` lets it end a host that has frozen."""
        self.host, self.pid = host, pid
        self._patience_s = wire.plugin_timeout_s() + 2
        secret = host.secret_file.read_text(encoding="ascii")
        self._connection: wire.Connection = Client(host.address)
        try:
            self._connection.send_bytes(wire.encode(wire.Hello(secret)))
            if not self._connection.poll(self._patience_s):
                raise self._frozen()
            welcome = msgspec.msgpack.decode(self._connection.recv_bytes(wire.MAX_HELLO_BYTES), type=wire.Welcome)
        except EOFError as error:
            raise ConnectionResetError from error
        if welcome.protocol != wire.PROTOCOL:
            raise SidechainError("That instance is hosted by another version of Sidechain. Use the same one for both.")
        self.pid = welcome.pid

    def call(self, request: wire.Request, progress: Progress = no_progress) -> wire.Reply | wire.Failure:
        fraction, began, cancelled, last_heard = 0.0, False, False, time.monotonic()
        frame = wire.encode(request)
        if len(frame) > wire.MAX_FRAME_BYTES:
            raise SidechainError(f"The request is over the limit of {wire.MAX_FRAME_BYTES >> 20} MB.")
        try:
            self._connection.send_bytes(frame)
            while True:
                if self._connection.poll(_CANCEL_CHECK_S):
                    message = wire.from_host.decode(self._connection.recv_bytes(wire.MAX_FRAME_BYTES))
                    if not isinstance(message, wire.Working):
                        return message
                    last_heard = time.monotonic()
                    if message.fraction is not None:
                        fraction, began = message.fraction, True
                elif time.monotonic() - last_heard > self._patience_s:
                    raise self._frozen()
                if not cancelled:
                    try:
                        progress(fraction)
                    except CancelledError:
                        # The host's answer decides: it may have committed already.
                        cancelled = True
                        self._connection.send_bytes(wire.encode(wire.Cancel()))
        except (OSError, EOFError):
            raise HostLostError(self.host.last_words(), began=began) from None

    def is_closed(self, wait_s: float = 0) -> bool:
        """Whether the host has gone since the last call."""
        try:
            while self._connection.poll(wait_s):
                self._connection.recv_bytes(wire.MAX_FRAME_BYTES)  # a late heartbeat
        except (OSError, EOFError):
            return True
        return False

    def close(self) -> None:
        self._connection.close()

    def _frozen(self) -> HostLostError:
        if self.pid is not None:
            os.kill(self.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            self.is_closed(wait_s=5)
        return HostLostError(wire.LastWords(f"The host process hung for {self._patience_s:g} s and was ended"))


def result_of(answer: wire.Reply | wire.Failure) -> wire.Reply:
    if isinstance(answer, wire.Failure):
        raise (CancelledError if answer.kind == "cancelled" else SidechainError)(answer.message)
    return answer
