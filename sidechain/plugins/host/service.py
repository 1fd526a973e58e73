"""Listens for controllers and runs their requests, each connection on a thread of its own."""

import contextlib
import hmac
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Listener
from typing import NoReturn

import msgspec

from sidechain.errors import CancelledError, SidechainError
from sidechain.plugins.host import _juce
from sidechain.plugins.host.operations import run
from sidechain.plugins.host.operations.call import Call, Host
from sidechain.plugins.host.rack import NeedsNames
from sidechain.plugins.link import wire

_TICK_S = 0.1
_PROGRESS_EVERY_S = 0.1
_HELLO_TIMEOUT_S = 5
_FIRST_CONNECTION_TIMEOUT_S = 30
_MAX_LOG_BYTES = 1 << 20


class _Peer:
    """One authenticated connection."""

    def __init__(self, connection: wire.Connection) -> None:
        self.connection = connection
        self.controller = ""
        self.busy_since: float | None = None
        self._last_progress = 0.0
        self._cancelled = False
        self._sending = threading.Lock()

    def begin(self, controller: str) -> None:
        self.controller, self.busy_since, self._last_progress, self._cancelled = controller, time.monotonic(), 0, False

    def send(self, message: wire.Working | wire.Reply | wire.Failure) -> None:
        frame = wire.encode(message)
        with self._sending:
            self.connection.send_bytes(frame)

    def progress(self, fraction: float) -> None:
        """A fraction of 1 always looks for a cancel: it is the last chance before a commit."""
        now = time.monotonic()
        if not self._cancelled and (fraction >= 1 or now - self._last_progress >= _PROGRESS_EVERY_S):
            self._last_progress = now
            with self._sending:
                try:
                    # Only a Cancel or the end of the connection can arrive during a call.
                    self._cancelled = self.connection.poll(0)
                    if fraction < 1:
                        self.connection.send_bytes(wire.encode(wire.Working(fraction)))
                except OSError:
                    self._cancelled = True
        if self._cancelled:
            raise CancelledError


class _Service:
    def __init__(self, folder: wire.HostFolder) -> None:
        self._folder = folder
        self._secret = folder.secret_file.read_bytes()
        self._host = Host(folder)
        self._peers: set[_Peer] = set()
        self._wait_until = time.monotonic() + _FIRST_CONNECTION_TIMEOUT_S
        self._leaving = threading.Lock()

    def accept(self, listener: Listener) -> None:
        while True:
            try:
                threading.Thread(target=self._attend, args=(listener.accept(),), daemon=True).start()
            except (OSError, RuntimeError):  # out of descriptors or threads, for now
                time.sleep(_TICK_S)

    def keep_alive(self) -> None:
        """Apart from `tick`, which can wait long for a plugin."""
        while True:
            time.sleep(wire.HEARTBEAT_S)
            for peer in list(self._peers):
                if (since := peer.busy_since) and time.monotonic() - since > wire.HEARTBEAT_S:
                    with contextlib.suppress(OSError):
                        peer.send(wire.Working())
            if os.fstat(2).st_size > _MAX_LOG_BYTES:
                os.ftruncate(2, 0)

    def tick(self) -> None:
        while True:
            time.sleep(_TICK_S)
            try:
                if instance := self._host.instance:
                    peers = list(self._peers)
                    instance.tick({peer.controller for peer in peers}, {p.controller for p in peers if p.busy_since})
                self._exit_if_deserted()
            except Exception:
                traceback.print_exc()

    def _attend(self, connection: wire.Connection) -> None:
        peer = _Peer(connection)
        with connection, contextlib.suppress(OSError, EOFError, msgspec.MsgspecError):
            if not connection.poll(_HELLO_TIMEOUT_S):
                return
            hello = msgspec.msgpack.decode(connection.recv_bytes(wire.MAX_HELLO_BYTES), type=wire.Hello)
            if not hmac.compare_digest(hello.secret.encode(), self._secret):
                return
            self._peers.add(peer)
            self._wait_until = 0
            connection.send_bytes(wire.encode(wire.Welcome(os.getpid())))
            while True:
                message = wire.from_controller.decode(connection.recv_bytes(wire.MAX_FRAME_BYTES))
                if isinstance(message, wire.Request):
                    peer.begin(message.controller)
                    answer = self._answer(message, peer)
                    peer.busy_since = None
                    peer.send(answer)
                    if message.operation == "leave":
                        self._exit_if_deserted()
        self._peers.discard(peer)
        self._exit_if_deserted()

    def _answer(self, request: wire.Request, peer: _Peer) -> wire.Reply | wire.Failure:
        try:
            result = run(Call(self._host, request.controller, request.call_id, request.names, peer.progress), request)
        except NeedsNames as need:
            return wire.Failure("", "needs_names", need.uids)
        except SidechainError as error:
            return wire.Failure(str(error), "cancelled" if isinstance(error, CancelledError) else "error")
        except Exception as error:
            traceback.print_exc()
            return wire.Failure(f"Internal error in the plugin host: {error!r}")
        instance = self._host.instance
        return wire.Reply(msgspec.Raw(wire.encode(result)), instance.rack.take_learned() if instance else [])

    def _exit_if_deserted(self) -> None:
        with self._leaving:
            instance = self._host.instance
            if instance.close_if_deserted() if instance else not self._peers and time.monotonic() > self._wait_until:
                self._exit()

    def _exit(self) -> NoReturn:
        """Without unloading anything: plugins crash and hang on their way out, and have nothing left to save."""
        os.chdir(os.sep)
        shutil.rmtree(self._folder.path, ignore_errors=True)
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)  # with any helper process that a plugin started
        os._exit(0)


def serve(folder: wire.HostFolder) -> None:
    sys.setswitchinterval(0.001)  # a read should not wait long behind another controller's render
    _juce.start(wire.plugin_timeout_s())
    service = _Service(folder)
    listener = Listener(folder.address, backlog=64)
    threading.Thread(target=service.accept, args=(listener,), daemon=True).start()
    threading.Thread(target=service.tick, daemon=True).start()
    threading.Thread(target=service.keep_alive, daemon=True).start()
    _juce.run_message_loop()
