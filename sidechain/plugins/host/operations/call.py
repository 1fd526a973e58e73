"""What an operation is given, and how it is registered."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec

from sidechain.errors import SidechainError
from sidechain.plugins.host.instance import Instance
from sidechain.plugins.host.slot import Knob
from sidechain.plugins.link import wire
from sidechain.plugins.link.journal import Entry
from sidechain.progress import Progress

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., object])
Count = Annotated[int, msgspec.Meta(ge=1)]
Offset = Annotated[int, msgspec.Meta(ge=0)]

OPERATIONS: dict[str, tuple[Callable[..., object], msgspec.msgpack.Decoder[Any]]] = {}


@dataclass
class Host:
    folder: wire.HostFolder
    instance: Instance | None = None


@dataclass(frozen=True)
class Call:
    host: Host
    controller: str
    id: str
    names: wire.Names | None
    progress: Progress

    @property
    def instance(self) -> Instance:
        if self.host.instance is None:
            raise SidechainError("This host has no instance.")
        return self.host.instance

    @contextmanager
    def locked(self) -> Iterator[Instance]:
        with self.instance.locked(self.controller):
            yield self.instance

    def knob(self, name: str | int) -> Knob:
        return self.instance.rack.knob(name, self.names)

    def commit(self, entry: Entry, result: Result) -> Result:
        """Records `entry` together with the call's reply, so that the two cannot be parted by a crash."""
        entry.call_id, entry.reply = self.id, wire.encode(result)
        self.instance.commit(entry)
        return result


def operation(function: Function) -> Function:
    """Lets controllers call `function` by name. Its parameters after the `Call` are checked against their types."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    arguments = msgspec.defstruct(function.__name__, [(each.name, each.annotation) for each in parameters])
    OPERATIONS[function.__name__] = function, msgspec.msgpack.Decoder(arguments)
    return function
