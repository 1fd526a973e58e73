"""Leases and events: what several controllers need to work on one instance."""

from sidechain.plugins.host import leases
from sidechain.plugins.host.operations.call import Call, Count, operation
from sidechain.plugins.link.journal import Entry
from sidechain.plugins.requests import IdleSeconds
from sidechain.plugins.results import Event, Events, Lease, LeaseOutcome, Sharing

_LISTED_SECTIONS = 600
_MAX_EVENT_CHARACTERS = 12_000


@operation
def acquire_lease(call: Call, section: str | None, idle_s: IdleSeconds) -> LeaseOutcome:
    with call.locked() as instance:
        instance.drop_departed({call.controller})
        wanted = Lease(None if section is None else instance.rack.section(section), call.controller, idle_s)
        return _enact(call, leases.acquire(instance.ledger.leases, wanted))


@operation
def release_lease(call: Call, section: str | None) -> LeaseOutcome:
    with call.locked() as instance:
        # A lease can outlast its section, when a plugin leaves the chain.
        if section is not None and not any(lease.section == section for lease in instance.ledger.leases):
            section = instance.rack.section(section)
        return _enact(call, leases.release(instance.ledger.leases, call.controller, section))


def _enact(call: Call, ruling: leases.Ruling) -> LeaseOutcome:
    ledger = call.instance.ledger
    outcome = LeaseOutcome(ruling.resolution, ruling.detail, ledger.generation, ruling.leases)
    if ruling.resolution == "rejected":
        return outcome
    before, after = ([(lease.holder, lease.section) for lease in each] for each in (ledger.leases, ruling.leases))
    events = [
        Event("lease", call.controller, section, "released" if holder == call.controller else f"revoked from {holder}")
        for holder, section in before
        if (holder, section) not in after
    ]
    events += [
        Event("lease", holder, section, "acquired") for holder, section in after if (holder, section) not in before
    ]
    return call.commit(Entry(leases=ruling.leases, events=events), outcome)


@operation
def get_leases(call: Call) -> Sharing:
    with call.locked() as instance:
        instance.drop_departed({call.controller})
        ledger = instance.ledger
        sections = instance.rack.sections()[:_LISTED_SECTIONS]
        return Sharing(call.controller, ledger.generation, list(ledger.cursors), ledger.leases, sections)


@operation
def poll_events(call: Call, limit: Count) -> Events:
    with call.locked() as instance:
        instance.drop_departed({call.controller})
        instance.absorb()
        ledger = instance.ledger
        cursor, oldest = ledger.cursors[call.controller], ledger.event_count - len(ledger.events)
        unseen = [
            (number, event)
            for number, event in enumerate(ledger.events[max(0, cursor - oldest) :], max(cursor, oldest))
            if event.by != call.controller
        ]
        taken, characters = [], 0
        for _, event in unseen[:limit]:
            characters += len(f"{event.by}{event.id}{event.text}") + 45
            if characters > _MAX_EVENT_CHARACTERS:
                break
            taken.append(event)
        remaining = len(unseen) - len(taken)
        events = Events(ledger.generation, max(0, oldest - cursor), remaining, taken)
        new_cursor = unseen[len(taken)][0] if remaining else ledger.event_count
        return events if new_cursor == cursor else call.commit(Entry(cursors={call.controller: new_cursor}), events)
