"""Changes to the whole patch: states, presets, programs, the chain, and undoing."""

from collections.abc import Callable
from typing import Literal, TypeVar

from msgspec.structs import replace

from sidechain.errors import SidechainError, unknown_name
from sidechain.plugins import lv2_preset, vstpreset
from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.instance import Instance
from sidechain.plugins.host.operations.call import Call, Count, operation
from sidechain.plugins.host.operations.lifecycle import info_of
from sidechain.plugins.host.slot import Slot
from sidechain.plugins.link.journal import Entry, Step, step_back, stepped
from sidechain.plugins.patch import Patch, PluginInfo, slug
from sidechain.plugins.requests import ChainEdit
from sidechain.plugins.results import Change, Changes, Event, InstanceInfo
from sidechain.plugins.units.meaning import Meaning

Result = TypeVar("Result")

MAX_SLOTS = 32
_LISTED_CHANGES = 100


@operation
def get_patch(call: Call) -> Patch:
    with call.locked() as instance:
        return on_message_thread(lambda: instance.rack.capture(afresh=True))


@operation
def set_patch(call: Call, patch: Patch, what: str, expected_generation: int | None) -> Changes:
    return _replace(call, what, lambda instance: instance.rack.restore(patch), expected_generation)


@operation
def reset_init(call: Call, expected_generation: int | None) -> Changes:
    def reset(instance: Instance) -> None:
        for slot, patch in zip(instance.rack.slots, instance.ledger.patch, strict=True):
            slot.restore(replace(patch, state=slot.blueprint.first_state, values=slot.blueprint.first_values))

    return _replace(call, "reset to the defaults", reset, expected_generation)


@operation
def get_preset(call: Call, slot: str | None) -> bytes:
    with call.locked() as instance:
        return _preset_of(instance.rack.slot(slot))


@operation
def get_lv2_state(call: Call, slot: str | None) -> bytes:
    with call.locked() as instance:
        chosen = instance.rack.slot(slot)
        if chosen.blueprint.info.format != "LV2":
            raise _wrong_format(chosen.blueprint.info)
        on_message_thread(lambda: chosen.capture(afresh=True))
        return chosen.live.native.state()


def _wrong_format(info: PluginInfo) -> SidechainError:
    suffix = {"VST3": vstpreset.SUFFIX, "LV2": lv2_preset.SUFFIX}.get(info.format)
    advice = f"Export its preset as {suffix}, or save" if suffix else "Save"
    return SidechainError(f"{info.name}'s format is {info.format}. {advice} the patch by name.")


def _preset_of(slot: Slot) -> bytes:
    info = slot.blueprint.info
    if info.format != "VST3":
        raise _wrong_format(info)
    slot.capture(afresh=True)  # which brings the plugin's two halves up to date
    if not (preset := slot.live.native.vst3_preset()):
        raise SidechainError(f"{info.name} would not save a preset.")
    return preset


@operation
def set_preset(call: Call, preset: bytes, name: str, slot: str | None, expected_generation: int | None) -> Changes:
    def load(instance: Instance) -> None:
        wanted = vstpreset.class_id(preset, name)
        candidates = [instance.rack.slot(slot)] if slot or len(instance.rack.slots) == 1 else instance.rack.slots
        vst3 = [each for each in candidates if each.blueprint.info.format == "VST3"] or candidates
        fitting = [each for each in vst3 if vstpreset.class_id(_preset_of(each), name) == wanted]
        if not fitting:
            plugins = " or ".join(each.blueprint.info.name for each in candidates)
            raise SidechainError(f"{name} is another plugin's preset (class {wanted}), not one for {plugins}.")
        target = fitting[0] if len(fitting) == 1 else instance.rack.slot(None)

        def set_it() -> None:
            if not target.live.native.set_vst3_preset(preset):
                raise SidechainError(f"{target.blueprint.info.name} refused {name}: its data is damaged or too new.")

        target.load_with(set_it)

    return _replace(call, f"load {name}", load, expected_generation)


@operation
def list_programs(call: Call) -> dict[str, list[str]]:
    with call.locked() as instance:
        return {slot.key: slot.live.native.programs() for slot in instance.rack.slots}


@operation
def set_program(call: Call, program: str, slot: str | None, expected_generation: int | None) -> Changes:
    def load(instance: Instance) -> None:
        slots = [instance.rack.slot(slot)] if slot else instance.rack.slots
        programs = [(each, index, name) for each in slots for index, name in enumerate(each.live.native.programs())]
        found = [(each, index) for each, index, name in programs if name.casefold() == program.strip().casefold()]
        if not found:
            raise unknown_name("program", program, [name for _, _, name in programs])
        if len({each.key for each, _ in found}) > 1:
            instance.rack.slot(None)
        target, index = found[0]
        # Plugins ignore a change to the program that they are on, edited or not, so go by way of another.
        for each in dict.fromkeys((int(index == 0) % len(target.live.native.programs()), index)):
            target.load_with(lambda: target.live.native.set_program(each), patient=each == index)  # noqa: B023

    return _replace(call, f"load the program {program}", load, expected_generation)


@operation
def edit_chain(
    call: Call, edits: list[tuple[ChainEdit, PluginInfo | None, dict[str, Meaning]]], expected_generation: int | None
) -> InstanceInfo:
    def edit(instance: Instance) -> None:
        for each, plugin, recalled in edits:
            _edit_chain(instance, each, plugin, recalled)
        slots = instance.rack.slots
        if late := [slot for slot in slots[1:] if not slot.live.buses.inputs]:
            raise SidechainError(
                f"{late[0].blueprint.info.name} has no audio input, so it can only be first in the chain."
            )

    return _replace_with(
        call, "edit the chain", edit, expected_generation, lambda _, generation: info_of(call.instance, generation)
    )


def _edit_chain(instance: Instance, edit: ChainEdit, plugin: PluginInfo | None, recalled: dict[str, Meaning]) -> None:
    slots = list(instance.rack.slots)
    if plugin is not None:
        if len(slots) >= MAX_SLOTS:
            raise SidechainError(f"A chain holds at most {MAX_SLOTS} plugins.")
        taken, base = [slot.key for slot in slots], slug(edit.slot or plugin.name)
        if edit.slot and base in taken:
            raise SidechainError(f"There is a slot named {base!r} already.")
        key = next(
            each
            for number in range(1, MAX_SLOTS + 2)
            if (each := f"{base}-{number}" if number > 1 else base) not in taken
        )
        slot = on_message_thread(lambda: Slot(key, f"{key}/", plugin, recalled))
    else:
        slot = instance.rack.slot(edit.slot)
    if edit.op in ("bypass", "enable"):
        slot.bypassed = edit.op == "bypass"
        return
    slots = [each for each in slots if each is not slot]
    if edit.op != "remove":
        slots.insert(len(slots) if edit.position is None else edit.position - 1, slot)
    if not slots:
        raise SidechainError("A chain needs a plugin. Add another first, or use unload_plugin.")
    instance.rack.arrange(slots)


@operation
def undo(call: Call, direction: Literal["undo", "redo"], steps: Count, expected_generation: int | None) -> Changes:
    with call.locked() as instance:
        instance.absorb()
        ledger = instance.ledger
        stack = ledger.undo if direction == "undo" else ledger.redo
        if steps > len(stack):
            raise SidechainError(
                f"There {'is 1 step' if len(stack) == 1 else f'are {len(stack)} steps'} to {direction}."
            )
        taken = stack[: -steps - 1 : -1]
        whole = any(step.patch is not None for step in taken)
        knobs = None if whole else [knob for step in taken for knob, _ in instance.knobs_in(step.values)]
        instance.require_allowed(call.controller, knobs, expected_generation)
        before = patch = instance.checkpoint()
        reversals: list[Step] = []
        for step in taken:
            reversals.append(step_back(patch, step))
            patch = stepped(patch, step)
        try:
            instance.rack.restore(patch) if whole else on_message_thread(lambda: instance.rack.match(patch))
            after = on_message_thread(instance.rack.capture)
            changes = replace(
                _changes(instance, before, after, ledger.generation + whole), steps=[step.what for step in taken][:20]
            )
            if whole:
                entry = Entry(
                    patch=after, new_generation=True, events=[Event("patch", call.controller, None, direction)]
                )
            else:
                values = instance.changed_values()
                entry = Entry(
                    values=values,
                    events=on_message_thread(lambda: instance.events_for(values, lambda _: call.controller)),
                )
            entry.undone = direction, reversals
            return call.commit(entry, changes)
        except BaseException:
            instance.rack.restore(before)
            raise


@operation
def diff_patches(call: Call, before: Patch, after: Patch | None) -> Changes:
    with call.locked() as instance:
        return _changes(instance, before, after or on_message_thread(instance.rack.capture), instance.ledger.generation)


def _replace(call: Call, what: str, change: Callable[[Instance], None], expected_generation: int | None) -> Changes:
    def result(before: Patch, generation: int) -> Changes:
        return _changes(call.instance, before, on_message_thread(call.instance.rack.capture), generation)

    return _replace_with(call, what, change, expected_generation, result)


def _replace_with(
    call: Call,
    what: str,
    change: Callable[[Instance], None],
    expected_generation: int | None,
    result: Callable[[Patch, int], Result],
) -> Result:
    """Runs `change` on the live rack as one step and a new generation. If it fails, the patch is put back."""
    with call.locked() as instance:
        instance.absorb()
        instance.require_allowed(call.controller, None, expected_generation)
        before, slots = instance.checkpoint(), instance.rack.slots
        try:
            change(instance)
            after = on_message_thread(instance.rack.capture)
            entry = Entry(
                patch=after, new_generation=True, what=what, events=[Event("patch", call.controller, None, what)]
            )
            return call.commit(entry, result(before, instance.ledger.generation + 1))
        except BaseException:
            instance.rack.arrange(slots)
            instance.rack.restore(before)
            raise


def _changes(instance: Instance, before: Patch, after: Patch, generation: int) -> Changes:
    """Each side's text is read in that side's own mode."""
    old = {(slot.key, slot.plugin.uid): slot for slot in before}
    live = {(slot.key, slot.blueprint.info.uid): slot for slot in instance.rack.slots}
    changes: list[Change] = []
    total, hidden = 0, False
    for new in after:
        was, slot = old.get((new.key, new.plugin.uid)), live.get((new.key, new.plugin.uid))
        if was is None or slot is None:
            continue
        keys = [
            key for key in slot.knobs if key in was.values and was.values[key] != new.values.get(key, was.values[key])
        ]
        total, hidden = total + len(keys), hidden or (not keys and was.state != new.state)
        keys = keys[: _LISTED_CHANGES - len(changes)]
        texts = zip(keys, slot.texts_in(was, keys), slot.texts_in(new, keys), strict=True)
        changes += [Change(slot.knobs[key].id, slot.knobs[key].label, *pair) for key, *pair in texts]
    chains = [" > ".join(f"{slot.key}{' (bypassed)' * slot.bypassed}" for slot in patch) for patch in (before, after)]
    note = "The plugin's own data differs, though no parameter does." if hidden else None
    return Changes(
        generation,
        total,
        changes,
        note=f"The chain {chains[0]} becomes {chains[1]}." if chains[0] != chains[1] else note,
    )
