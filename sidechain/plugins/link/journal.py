"""All that an instance must not lose, as a ledger that changes only by entries written to a file first.

The file is a snapshot of the ledger and the entries since. It is not synced to disk: it has to outlive the host
process, not the machine.
"""

import struct
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sidechain import paths
from sidechain.errors import SidechainError
from sidechain.plugins.patch import Patch, Values
from sidechain.plugins.results import Event, Lease

MAX_EVENTS = 10_000
MAX_STEPS = 1000
MAX_HISTORY_BYTES = 256 << 20
_KEPT_REPLIES = 128
_MIN_COMPACTED_BYTES = 1 << 20
_LENGTH = struct.Struct("<I")


class Step(Struct, frozen=True, omit_defaults=True):
    """What would take back one change: a whole patch, or some values."""

    what: str
    patch: Patch | None = None
    values: Values = {}


class Entry(Struct, omit_defaults=True):
    """One change. Fields left out change nothing."""

    patch: Patch | None = None
    values: Values = {}
    new_generation: bool = False
    what: str | None = None
    """Makes the change a step that can be undone."""
    undone: tuple[Literal["undo", "redo"], list[Step]] | None = None
    """Steps taken off one stack, as the steps to put on the other."""
    leases: list[Lease] | None = None
    events: list[Event] = []
    cursors: dict[str, int | None] = {}
    """How many events each controller has seen; None when it leaves."""
    never_unload: bool = False
    call_id: str | None = None
    reply: bytes = b""


class Ledger(Struct):
    patch: Patch
    captured: Patch
    """The patch when its states were saved. A write can change what no parameter shows, so a restart begins here..."""
    written: list[Values] = []
    """...and makes these writes again, in order."""
    generation: int = 0
    undo: list[Step] = []
    redo: list[Step] = []
    leases: list[Lease] = []
    events: list[Event] = []
    event_count: int = 0
    cursors: dict[str, int] = {}
    """Its keys are the attached controllers."""
    never_unload: bool = False
    """A plugin crashed or hung while being unloaded."""
    replies: dict[str, bytes] = {}
    """Of the last changes, so that a controller whose host died can learn whether its call took effect."""

    def apply(self, entry: Entry) -> None:
        if entry.what is not None:
            self._remember(step_back(self.patch, Step(entry.what, entry.patch, entry.values)))
        if entry.undone is not None:
            direction, steps = entry.undone
            source, other = (self.undo, self.redo) if direction == "undo" else (self.redo, self.undo)
            del source[-len(steps) :]
            other += steps
        self.patch = stepped(self.patch, Step("", entry.patch, entry.values))
        if entry.patch is not None:
            self.captured, self.written = self.patch, []
        elif entry.values:
            self.written.append(entry.values)
        self.generation += entry.new_generation
        self.leases = self.leases if entry.leases is None else entry.leases
        self.events += entry.events
        self.event_count += len(entry.events)
        del self.events[:-MAX_EVENTS]
        for controller, cursor in entry.cursors.items():
            self.cursors[controller] = cursor or 0
            if cursor is None:
                del self.cursors[controller]
        self.never_unload |= entry.never_unload
        if entry.call_id is not None:
            self.replies[entry.call_id] = entry.reply
            if len(self.replies) > _KEPT_REPLIES:
                del self.replies[next(iter(self.replies))]

    def _remember(self, step: Step) -> None:
        self.undo.append(step)
        self.redo.clear()
        del self.undo[:-MAX_STEPS]
        while step.patch and len(self.undo) > 1 and _state_bytes(self.undo) > MAX_HISTORY_BYTES:
            del self.undo[0]


def _state_bytes(steps: list[Step]) -> int:
    return sum(len(slot.state) for step in steps for slot in step.patch or ())


def with_values(patch: Patch, values: Values) -> Patch:
    return tuple(replace(slot, values=slot.values | values[slot.key]) if slot.key in values else slot for slot in patch)


def stepped(patch: Patch, step: Step) -> Patch:
    return with_values(patch if step.patch is None else step.patch, step.values)


def step_back(patch: Patch, step: Step) -> Step:
    """The step that returns to `patch` after `step`."""
    if step.patch is not None:
        return Step(step.what, patch)
    before = {
        slot.key: {each: slot.values[each] for each in step.values[slot.key] if each in slot.values}
        for slot in patch
        if slot.key in step.values
    }
    return Step(step.what, values=before)


def read_ledger(file: Path) -> Ledger:
    frames = _frames(file.read_bytes())
    ledger = msgspec.msgpack.decode(next(frames), type=Ledger)
    entries = msgspec.msgpack.Decoder(Entry)
    for frame in frames:
        ledger.apply(entries.decode(frame))
    return ledger


def _frames(data: bytes) -> Iterator[bytes]:
    """Whole frames only: the last may have been cut off by the host's death."""
    start = _LENGTH.size
    while start <= len(data) and (end := start + _LENGTH.unpack_from(data, start - _LENGTH.size)[0]) <= len(data):
        yield data[start:end]
        start = end + _LENGTH.size


def _framed(value: Ledger | Entry) -> bytes:
    encoded = msgspec.msgpack.encode(value)
    return _LENGTH.pack(len(encoded)) + encoded


class Journal:
    """The host's side: the ledger and its open file."""

    def __init__(self, file: Path, ledger: Ledger) -> None:
        self.ledger, self._path = ledger, file
        self._file: FileIO | None = None
        self._compact()

    def commit(self, entry: Entry) -> None:
        """Once this returns the change is safe. If it raises, the change is in neither the file nor the ledger."""
        frame = _framed(entry)
        if self._size > self._compact_at:
            self._compact()
        assert self._file is not None
        try:
            if self._file.write(frame) != len(frame):
                raise OSError(0, "the disk is full")
        except OSError as error:
            self._file.truncate(self._size)
            raise SidechainError(f"Cannot record the change in {self._path}: {error.strerror}.") from error
        self._size += len(frame)
        self.ledger.apply(entry)

    def _compact(self) -> None:
        snapshot = _framed(self.ledger)
        if self._file is not None:
            self._file.close()  # Windows replaces no open file
        try:
            with paths.written_whole(self._path) as draft:
                draft.write_bytes(snapshot)
        finally:
            self._file = self._path.open("ab", buffering=0)
        self._size = len(snapshot)
        self._compact_at = 2 * len(snapshot) + _MIN_COMPACTED_BYTES
