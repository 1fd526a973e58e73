"""Scanning, and an instance's beginning and end."""

import os
import shutil
from functools import partial
from pathlib import Path

from filelock import BaseFileLock

from sidechain.errors import SidechainError
from sidechain.plugins.host import _juce, lv2
from sidechain.plugins.host.instance import Instance
from sidechain.plugins.host.operations.call import Call, operation
from sidechain.plugins.host.rack import Rack
from sidechain.plugins.host.slot import Slot
from sidechain.plugins.link.folder import InstanceFolder, Record
from sidechain.plugins.link.journal import Entry, Ledger, read_ledger, with_values
from sidechain.plugins.locations import FORMATS
from sidechain.plugins.patch import PluginInfo, slug
from sidechain.plugins.results import Event, InstanceInfo, SlotInfo
from sidechain.plugins.units.meaning import Meaning


@operation
def scan_bundle(call: Call, path: str, stamp: str) -> list[PluginInfo]:
    format = FORMATS.get(Path(path).suffix.lower(), "AU")
    if format == "LV2":
        return lv2.plugins_in(path, stamp)
    found = _juce.describe_plugins(format, path)
    if not found:
        raise SidechainError("It holds no plugin that opens here: it may be damaged, or built for another system.")
    return [
        PluginInfo(
            id=f"{path}#{each['name']}" if len(found) > 1 else path, format=format, bundle=path, stamp=stamp, **each
        )
        for each in found
    ]


@operation
def list_audio_units(call: Call) -> list[str]:
    return _juce.audio_unit_identifiers()


@operation
def open_instance(call: Call, name: str, folder: str, plugin: PluginInfo, recalled: dict[str, Meaning]) -> None:
    instance_folder = InstanceFolder(Path(folder))
    claim = instance_folder.claim()
    if claim is None or call.host.instance is not None:
        raise SidechainError(f"{name!r} is being hosted already.")
    rack = Rack()
    rack.arrange([_juce.on_message_thread(lambda: Slot(slug(plugin.name), "", plugin, recalled))])
    patch = _juce.on_message_thread(rack.capture)
    ledger = Ledger(patch, patch, cursors={call.controller: 0})
    _publish(call, name, instance_folder, claim, rack, ledger)


@operation
def restore_instance(call: Call, name: str, folder: str) -> bool:
    """Takes over from a host that died. False if another host has already."""
    instance_folder = InstanceFolder(Path(folder))
    claim = instance_folder.claim()
    if claim is None:
        return False
    ledger, previous = read_ledger(instance_folder.journal_file), instance_folder.record()
    assert previous is not None
    last_words = previous.host.last_words()
    event = Event("restart", "host", None, f"{last_words} The instance was restarted with every acknowledged change.")
    ledger.apply(Entry(events=[event], never_unload=last_words.while_unloading))
    rack = Rack()
    rack.retired = [] if ledger.never_unload else None
    patch = ledger.captured
    rack.restore(patch)
    for values in ledger.written:
        patch = with_values(patch, values)
        _juce.on_message_thread(partial(rack.match, patch))
    # An update of the plugin may have changed its parameters.
    ledger.apply(Entry(patch=_juce.on_message_thread(rack.capture)))
    _publish(call, name, instance_folder, claim, rack, ledger)
    shutil.rmtree(previous.host.path, ignore_errors=True)
    return True


def _publish(call: Call, name: str, folder: InstanceFolder, claim: BaseFileLock, rack: Rack, ledger: Ledger) -> None:
    call.host.instance = Instance(name, folder, claim, rack, ledger)
    folder.publish(Record(name, os.getpid(), call.host.folder))


@operation
def describe_instance(call: Call) -> InstanceInfo:
    with call.locked() as instance:
        return info_of(instance, instance.ledger.generation)


def info_of(instance: Instance, generation: int) -> InstanceInfo:
    slots = instance.rack.slots
    chain = [
        SlotInfo(
            slot.key,
            slot.blueprint.info.name,
            slot.blueprint.info.format,
            "instrument" if slot.is_instrument else "effect",
            slot.bypassed,
        )
        for slot in slots
    ]
    return InstanceInfo(instance.name, os.getpid(), generation, sum(len(slot.knobs) for slot in slots), chain)


@operation
def leave(call: Call) -> list[str]:
    """For a controller that has given up its lock in the instance's folder. Gives those that remain."""
    with call.locked() as instance:
        instance.drop_departed(set())
        return list(instance.ledger.cursors)
