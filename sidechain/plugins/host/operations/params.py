"""Reading and writing parameters."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.operations.call import Call, Count, Offset, operation
from sidechain.plugins.host.rack import Rack
from sidechain.plugins.host.slot import Knob
from sidechain.plugins.link.journal import Entry
from sidechain.plugins.patch import Learned, ParamKey
from sidechain.plugins.requests import Write
from sidechain.plugins.results import Param, ParamDescription, ParamList, ParamRow
from sidechain.plugins.roles import folded

Result = TypeVar("Result")

_LISTED_SECTIONS = 120


def _reading(call: Call, read: Callable[[], Result]) -> Result:
    with call.locked():
        return on_message_thread(read)


def _value(knob: Knob) -> float:
    return knob.slot.live.value(knob.control)


def matching_knobs(rack: Rack, filter: str, section: str | None) -> list[Knob]:
    words, wanted = folded(filter).split(), None if section is None else rack.section(section)
    return [
        knob
        for knob in rack.knobs()
        if wanted in (None, knob.section)
        and all(word in folded(f"{knob.section} {knob.label}") or word == folded(knob.id) for word in words)
    ]


@operation
def list_params(call: Call, filter: str, section: str | None, offset: Offset, limit: Count) -> ParamList:
    def row(knob: Knob) -> ParamRow:
        dial = knob.dial()
        meaning = dial.meaning
        return ParamRow(
            knob.id, knob.label, knob.section, dial.text(_value(knob)), meaning.unit or None, meaning.min, meaning.max
        )

    def read() -> ParamList:
        by_section: dict[str, list[Knob]] = {}
        for knob in matching_knobs(call.instance.rack, filter, section):
            by_section.setdefault(knob.section, []).append(knob)
        knobs = [knob for each in by_section.values() for knob in each]
        return ParamList(
            len(knobs), [row(knob) for knob in knobs[offset:][:limit]], list(by_section)[:_LISTED_SECTIONS]
        )

    return _reading(call, read)


@operation
def get_param(call: Call, id: str | int) -> Param:
    def read() -> Param:
        knob = call.knob(id)
        return knob.shown(_value(knob))

    return _reading(call, read)


@operation
def describe_param(call: Call, id: str | int) -> ParamDescription:
    def read() -> ParamDescription:
        knob = call.knob(id)
        dial, cached = knob.slot.dials.of(knob.control)
        meaning = dial.meaning
        return ParamDescription(
            knob.id,
            knob.label,
            knob.section,
            dial.text(_value(knob)),
            meaning.unit or None,
            meaning.min,
            meaning.max,
            meaning.curve,
            meaning.bipolar,
            meaning.labels,
            meaning.behavior_class,
            cached,
        )

    return _reading(call, read)


@operation
def identify_params(call: Call, ids: list[str | int] | None) -> list[ParamKey]:
    """How the store knows these parameters; with None, all of them."""

    def read() -> list[ParamKey]:
        knobs = call.instance.rack.knobs() if ids is None else [call.knob(each) for each in ids]
        return [knob.key for knob in knobs]

    return _reading(call, read)


@operation
def describe_plugins(call: Call) -> list[tuple[str, Learned]]:
    """Each slot's prefix, and all that can be found out about its plugin as it is now set."""

    def read() -> list[tuple[str, Learned]]:
        call.instance.rack.knobs()
        return [
            (
                slot.prefix,
                Learned(
                    slot.blueprint.info,
                    slot.fingerprint,
                    {key: knob.dial().meaning for key, knob in slot.knobs.items()},
                    slot.control_names(),
                ),
            )
            for slot in call.instance.rack.slots
        ]

    return _reading(call, read)


@operation
def forget_meanings(call: Call) -> list[str]:
    """Gives the plugins' uids."""
    with call.locked() as instance:
        for slot in instance.rack.slots:
            slot.dials.forget()
        return [slot.blueprint.info.uid for slot in instance.rack.slots]


@operation
def set_params(call: Call, writes: list[Write], expected_generation: int | None) -> list[Param]:
    def write_in_order(knobs: Sequence[Knob]) -> list[Param]:
        clamped = []
        # Each is converted just before it is written, since an earlier one may have changed its unit.
        for knob, write in zip(knobs, writes, strict=True):
            landing = knob.landing(write, knob.dial())
            knob.slot.write({knob.control.id: landing.value})
            clamped.append(landing.clamped)
        return [knob.shown(_value(knob), clamped=each) for knob, each in zip(knobs, clamped, strict=True)]

    def change() -> list[Param]:
        knobs = [call.knob(write.id) for write in writes]
        return change_values(call, knobs, "set", lambda: write_in_order(knobs), expected_generation)

    with call.locked():
        return on_message_thread(change)


def change_values(
    call: Call, knobs: Sequence[Knob], verb: str, write: Callable[[], Result], expected_generation: int | None = None
) -> Result:
    """Runs `write`, which sets `knobs`, as one step: all of it is recorded, or none of it stays.

    Call it on the message thread, for a thread that holds the instance's lock.
    """
    instance = call.instance
    instance.absorb()
    instance.require_allowed(call.controller, list(knobs), expected_generation)
    try:
        result = write()
        changed = instance.changed_values()
        if not changed:
            return result
        # One parameter can move another, in a section that someone else holds.
        instance.require_allowed(call.controller, [knob for knob, _ in instance.knobs_in(changed)])
        written = {knob.id for knob in knobs}
        events = instance.events_for(changed, lambda knob: call.controller if knob.id in written else "plugin")
        what = f"{verb} {', '.join(knob.label for knob in knobs[:3])}{' and more' * (len(knobs) > 3)}"
        return call.commit(Entry(values=changed, what=what, events=events), result)
    except BaseException:
        instance.rack.match(instance.ledger.patch)
        raise
