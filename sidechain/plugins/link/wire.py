"""The messages between a controller and a host: MessagePack frames on a private socket or named pipe.

A connection opens with `Hello` and `Welcome`. Then it carries one `Request` at a time, answered by any number of
`Working` and one `Reply` or `Failure`. A `Cancel` may follow the request.
"""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Raw, Struct

from sidechain.errors import SidechainError
from sidechain.plugins.patch import Learned

if TYPE_CHECKING and sys.platform == "win32":
    from multiprocessing.connection import _ConnectionBase as Connection  # a pipe's too
else:
    from multiprocessing.connection import Connection

__all__ = ["Connection"]

PROTOCOL = 1
MAX_HELLO_BYTES = 1024
MAX_FRAME_BYTES = 512 << 20  # a sampler's state can be large
HEARTBEAT_S = 0.5

Names = dict[str, dict[str, list[str]]]
"""The roles and aliases of parameters, by plugin uid and then by the plugin's own parameter id."""


class Hello(Struct):
    secret: str
    protocol: int = PROTOCOL


class Welcome(Struct):
    pid: int
    protocol: int = PROTOCOL


class Request(Struct, tag=True):
    operation: str
    arguments: Raw
    controller: str
    call_id: str
    names: Names | None = None


class Cancel(Struct, tag=True):
    pass


class Working(Struct, tag=True):
    fraction: float | None = None
    """None is a heartbeat."""


class Reply(Struct, tag=True):
    result: Raw
    learned: list[Learned] = []


class Failure(Struct, tag=True):
    message: str
    kind: Literal["error", "cancelled", "needs_names"] = "error"
    uids: list[str] = []
    """The plugins whose roles and aliases the host needs."""


encode = msgspec.msgpack.encode
from_controller: msgspec.msgpack.Decoder[Request | Cancel] = msgspec.msgpack.Decoder(Request | Cancel)
from_host: msgspec.msgpack.Decoder[Working | Reply | Failure] = msgspec.msgpack.Decoder(Working | Reply | Failure)


def plugin_timeout_s() -> float:
    """How long one call into a plugin may take before it counts as hung."""
    text = os.environ.get("SIDECHAIN_PLUGIN_TIMEOUT_S") or "15"
    try:
        return min(max(0.5, float(text)), 86_400)
    except ValueError:
        raise SidechainError(f"SIDECHAIN_PLUGIN_TIMEOUT_S must be a number of seconds, not {text!r}.") from None


class HostFolder(Struct, frozen=True):
    """A host process's own folder, for its owner alone. It is also the host's temporary and working folder."""

    path: str

    @property
    def address(self) -> str:
        return rf"\\.\pipe\{Path(self.path).name}" if sys.platform == "win32" else str(Path(self.path, "socket"))

    @property
    def secret_file(self) -> Path:
        return Path(self.path, "secret")

    @property
    def log_file(self) -> Path:
        """All that the host and its plugins print."""
        return Path(self.path, "log")

    def last_words(self) -> "LastWords":
        try:
            lines = self.log_file.read_bytes()[-4096:].decode(errors="replace").splitlines()
        except OSError:
            lines = []
        marker = "SIDECHAIN-FAULT: "
        fault = next((line.removeprefix(marker) for line in lines if line.startswith(marker)), None)
        printed = [line.strip()[:200] for line in lines if line.strip() and not line.startswith(marker)]
        return LastWords(fault, " | ".join(list(dict.fromkeys(printed))[-2:]))


class LastWords(Struct, frozen=True):
    fault: str | None
    """What the watchdog saw; None if the host was ended from outside."""
    printed: str = ""

    @property
    def while_unloading(self) -> bool:
        return self.fault is not None and self.fault.endswith("while unloading")

    def __str__(self) -> str:
        cause = self.fault or "The plugin's host process was killed or died"
        return f"{cause}. Its last output: {self.printed!r}." if self.printed else f"{cause}."
