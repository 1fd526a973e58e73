"""An instance's live chain of plugins, and finding its parameters by what callers call them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sidechain.errors import SidechainError, unknown_name
from sidechain.plugins.host.slot import Knob, Slot
from sidechain.plugins.link.wire import Names
from sidechain.plugins.patch import Learned, Patch, Values
from sidechain.plugins.roles import ROLES, folded, suggest_role

_TRAILING_UNIT = re.compile(r"(?<=\S)\s*[(\[][^()\[\]]*[)\]]$")


class NeedsNames(Exception):  # not a failure: the controller asks again, with them
    """Roles and aliases live in the store, which only controllers open."""

    def __init__(self, uids: list[str]) -> None:
        self.uids = uids


class Rack:
    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self.retired: list[Slot] | None = None
        """Where set, plugins that leave the chain are kept here, because unloading them is not safe."""
        self._by_id: dict[str, Knob] = {}
        self._by_label: dict[str, list[Knob]] | None = None

    def arrange(self, slots: list[Slot]) -> None:
        if self.retired is not None:
            self.retired += [slot for slot in self.slots if slot not in slots]
        self.slots = slots
        self._by_id = {knob.id: knob for slot in slots for knob in slot.knobs.values()}
        self._by_label = None

    def slot(self, key: str | None) -> Slot:
        """The slot with this key or plugin name; None means the only one."""
        if key is None and len(self.slots) > 1:
            raise SidechainError(f"Say which slot: {', '.join(slot.key for slot in self.slots)}.")
        named = [slot for slot in self.slots if key is None or folded(key) == folded(slot.key)]
        named = named or [slot for slot in self.slots if folded(key or "") == folded(slot.blueprint.info.name)]
        if len(named) != 1:
            raise unknown_name("slot", key or "", [slot.key for slot in self.slots])
        return named[0]

    def knobs(self) -> list[Knob]:
        self._refresh()
        return list(self._by_id.values())

    def sections(self) -> list[str]:
        return list(dict.fromkeys(knob.section for knob in self.knobs()))

    def section(self, name: str) -> str:
        sections = self.sections()
        found = name if name in sections else next((each for each in sections if folded(each) == folded(name)), None)
        if found is None:
            raise unknown_name("section", name, sections)
        return found

    def knob(self, name: str | int, names: Names | None) -> Knob:
        """By id or label, else by role or alias, else by suggested role. Call it on the message thread."""
        self._refresh()
        name = str(name).strip()
        labelled = self._labelled().get(folded(name), [])
        if name in self._by_id:
            return self._by_id[name]
        if not labelled and names is None:
            raise NeedsNames([slot.blueprint.info.uid for slot in self.slots])
        exact = [knob for knob in labelled if knob.label == name]
        found = exact or labelled or list(self._annotated(name, names or {})) or list(self._suggested(name))
        if not found:
            given = [each for of_plugin in (names or {}).values() for all_of in of_plugin.values() for each in all_of]
            labels = [knob.slot.prefix + knob.label for knob in self._by_id.values()]
            raise unknown_name("parameter", name, [*labels, *given])
        if len(found) > 1:
            choices = "; ".join(f"{knob.id} ({knob.label}, in {knob.section})" for knob in found[:24])
            raise SidechainError(
                f"{name!r} is ambiguous: it could be {len(found)} parameters. Give one's id: {choices}."
            )
        return found[0]

    def _refresh(self) -> None:
        if [slot for slot in self.slots if slot.refresh()]:
            self.arrange(self.slots)

    def _labelled(self) -> dict[str, list[Knob]]:
        if self._by_label is None:
            plain: dict[str, list[Knob]] = defaultdict(list)
            qualified: dict[str, list[Knob]] = defaultdict(list)
            for knob in self._by_id.values():
                plain[folded(knob.label)].append(knob)
                key, section = knob.slot.key, knob.slot.sections[knob.control.id]
                labels = {knob.label, _TRAILING_UNIT.sub("", knob.label)}
                spellings = {f"{before} {label}" for before in ("", section, key) for label in labels}
                for each in {knob.id, f"{key} {knob.control.id}", *spellings}:
                    if knob not in qualified[folded(each)]:
                        qualified[folded(each)].append(knob)
            self._by_label = {**qualified, **plain}
        return self._by_label

    def _annotated(self, name: str, names: Names) -> Iterator[Knob]:
        for slot in self.slots:
            for key, given in names.get(slot.blueprint.info.uid, {}).items():
                if key in slot.knobs and any(
                    folded(name) in (folded(each), folded(f"{slot.key} {each}")) for each in given
                ):
                    yield slot.knobs[key]

    def _suggested(self, name: str) -> Iterator[Knob]:
        if name.casefold() in ROLES:
            for knob in self._by_id.values():
                if suggest_role(knob.label, knob.section, knob.dial().meaning.unit) == name.casefold():
                    yield knob

    def values(self) -> Values:
        return {slot.key: slot.live.values() for slot in self.slots}

    def capture(self, *, afresh: bool = False) -> Patch:
        return tuple(slot.capture(afresh=afresh) for slot in self.slots)

    def match(self, patch: Patch) -> None:
        """Takes the values of `patch`, which is of this very chain."""
        for slot, each in zip(self.slots, patch, strict=True):
            slot.match(each.values)

    def restore(self, patch: Patch) -> None:
        """Makes the chain that of `patch`, loading and unloading plugins as needed."""
        present = {(slot.key, slot.prefix, slot.blueprint.info.uid): slot for slot in self.slots}
        slots = [
            present.get((each.key, each.prefix, each.plugin.uid)) or Slot(each.key, each.prefix, each.plugin, {})
            for each in patch
        ]
        for slot, each in zip(slots, patch, strict=True):
            slot.restore(each)
        self.arrange(slots)

    def take_learned(self) -> list[Learned]:
        return [learned for slot in self.slots if (learned := slot.take_learned())]
