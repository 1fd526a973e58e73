"""A host's instance: the live rack, kept in step with the ledger that outlives it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock

from filelock import BaseFileLock
from msgspec.structs import replace

from sidechain.errors import SidechainError
from sidechain.plugins.host import leases
from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.live import Speakers
from sidechain.plugins.host.rack import Rack
from sidechain.plugins.host.shadows import Shadows
from sidechain.plugins.host.slot import Knob
from sidechain.plugins.host.windows import Windows
from sidechain.plugins.link.folder import InstanceFolder
from sidechain.plugins.link.journal import Entry, Journal, Ledger
from sidechain.plugins.patch import Patch, Values
from sidechain.plugins.results import Event

_CHECKPOINT_AFTER_S = 1


class Instance:
    """All but `tick`, `locked` and `close_if_deserted` need its lock, which the message thread never takes."""

    def __init__(self, name: str, folder: InstanceFolder, claim: BaseFileLock, rack: Rack, ledger: Ledger) -> None:
        self.name, self.rack = name, rack
        self._folder, self._claim = folder, claim
        self._journal = Journal(folder.journal_file, ledger)
        self.ledger = ledger
        self.shadows = Shadows(never_unload=ledger.never_unload)
        self.speakers, self.windows = Speakers(rack, ledger), Windows(name, rack)
        self._lock = RLock()
        self._last_seen = dict.fromkeys(ledger.cursors, time.monotonic())
        self._unsaved_since: float | None = None
        self._revisions = self._revisions_now()

    @contextmanager
    def locked(self, controller: str) -> Iterator[None]:
        with self._lock:
            self._end_idle_leases()
            self._last_seen[controller] = time.monotonic()
            if controller not in self.ledger.cursors:
                self.commit(Entry(cursors={controller: self.ledger.event_count}))
            yield

    def commit(self, entry: Entry) -> None:
        self._journal.commit(entry)
        if entry.patch is not None or None in entry.cursors.values():
            self.windows.follow()
            self.speakers.follow()
        if entry.values:
            self._unsaved_since = self._unsaved_since or time.monotonic()

    def changed_values(self) -> Values:
        """Where the live plugins differ from the ledger."""
        changed: Values = {}
        for slot, (key, values) in zip(self.ledger.patch, self.rack.values().items(), strict=True):
            if values != slot.values:
                changed[key] = {each: value for each, value in values.items() if slot.values.get(each) != value}
        return changed

    def knobs_in(self, values: Values) -> list[tuple[Knob, float]]:
        by_key = {slot.key: slot for slot in self.rack.slots}
        return [(by_key[key].knobs[each], value) for key in values for each, value in values[key].items()]

    def events_for(self, values: Values, by: Callable[[Knob], str]) -> list[Event]:
        """On the message thread."""
        return [Event("param", by(knob), knob.id, knob.dial().text(value)) for knob, value in self.knobs_in(values)]

    def absorb(self) -> None:
        """Records what the plugins changed by themselves, or a person did in their windows."""

        def absorb() -> None:
            if self.speakers.player is None:
                self.windows.settle()
            if changed := self.changed_values():
                self.commit(Entry(values=changed, events=self.events_for(changed, lambda _: "plugin")))

        on_message_thread(absorb)

    def require_allowed(
        self, controller: str, knobs: list[Knob] | None, expected_generation: int | None = None
    ) -> None:
        """Refuses a change to `knobs`, or with None to the whole patch, that a lease or the generation forbids."""
        if expected_generation not in (None, self.ledger.generation):
            raise SidechainError(
                f"The patch is at generation {self.ledger.generation}, not {expected_generation}: it has been replaced "
                "since. Read it again."
            )
        if self.ledger.leases:
            sections = None if knobs is None else {knob.section for knob in knobs}
            if leases.blocking(self.ledger.leases, controller, sections):
                self.drop_departed({controller})
                leases.require_free(self.ledger.leases, controller, sections)

    def drop_departed(self, known_present: set[str]) -> None:
        for controller in [each for each in self.ledger.cursors if each not in known_present]:
            if not self._folder.is_attached(controller):
                self._end_leases(controller, "ended: its holder left", cursors={controller: None})
                self._last_seen.pop(controller, None)

    def _end_leases(self, holder: str, why: str, cursors: dict[str, int | None], idle_s: float = float("inf")) -> None:
        ended = [lease for lease in self.ledger.leases if lease.holder == holder and lease.idle_s <= idle_s]
        if ended or cursors:
            kept = [lease for lease in self.ledger.leases if lease not in ended]
            events = [Event("lease", "host", lease.section, f"{holder}'s lease {why}") for lease in ended]
            self.commit(Entry(leases=kept, events=events, cursors=cursors))

    def _end_idle_leases(self) -> None:
        for holder in {lease.holder for lease in self.ledger.leases}:
            self._end_leases(holder, "ended: its holder was idle", {}, time.monotonic() - self._last_seen[holder])

    def tick(self, connected: set[str], busy: set[str]) -> None:
        self._last_seen |= dict.fromkeys(busy, time.monotonic())
        with self._lock:
            self.drop_departed(connected)
            self._end_idle_leases()
            self.speakers.tick()
            self.absorb()
            self.windows.tick(lambda: self.checkpoint(afresh=False))
            if self._revisions != self._revisions_now():
                self._revisions, self._unsaved_since = self._revisions_now(), self._unsaved_since or time.monotonic()
            if self._unsaved_since and time.monotonic() - self._unsaved_since > _CHECKPOINT_AFTER_S:
                self.checkpoint(afresh=False)

    def _revisions_now(self) -> list[int]:
        return [slot.live.native.revision() for slot in self.rack.slots]

    def checkpoint(self, *, afresh: bool = True) -> Patch:
        """Records the plugins' states too, since a write can change what no parameter shows."""
        self._unsaved_since = None
        captured = on_message_thread(lambda: self.rack.capture(afresh=afresh))
        patch = tuple(replace(old, state=new.state) for old, new in zip(self.ledger.patch, captured, strict=True))
        if patch != self.ledger.patch or self.ledger.written:
            self.commit(Entry(patch=patch))
        return patch

    def close_if_deserted(self) -> bool:
        return not self.ledger.cursors and self._folder.remove_if_deserted(self._claim)
