"""One live plugin of an instance's chain, and its parameters."""

import hashlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

from sidechain.errors import SidechainError
from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.copies import Blueprint, Control, Copy
from sidechain.plugins.host.dials import Dials
from sidechain.plugins.host.sections import sections_of
from sidechain.plugins.patch import ControlName, Learned, ParamKey, PluginInfo, SlotPatch
from sidechain.plugins.requests import Write
from sidechain.plugins.results import Param
from sidechain.plugins.units.dial import Dial, Landing
from sidechain.plugins.units.meaning import Meaning


class Slot:
    def __init__(self, key: str, prefix: str, info: PluginInfo, recalled: dict[str, Meaning]) -> None:
        self.key, self.prefix, self.bypassed = key, prefix, False
        self.blueprint = blueprint = Blueprint(info)
        self.live = Copy(blueprint)
        blueprint.accepts_midi = self.live.native.accepts_midi()
        self._read_controls()
        scaled = blueprint.lv2.scaled_defaults if blueprint.lv2 else {}
        self.live.write({name.removeprefix("sym:"): value for name, value in scaled.items()})
        blueprint.first_state, blueprint.first_values = self.live.state(), self.live.values()

        self.twin: Copy | None = None
        """Plays the right channel of a mono effect on the audio device."""
        self.in_window = False
        """While a person can change it, no saved state is known to be current."""
        self._edits = 0
        self._other: Copy | None = None
        self._captured: tuple[tuple[int, int], SlotPatch] | None = None
        self.dials = Dials(self.live, recalled, lambda: self._edits)
        identity = (info.uid, info.version, [(each.id, each.label) for each in blueprint.controls.values()])
        self.fingerprint = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        self._introduced = False

    @property
    def is_instrument(self) -> bool:
        return self.blueprint.info.kind == "instrument" or (self.blueprint.accepts_midi and not self.live.buses.inputs)

    def refresh(self) -> bool:
        """Reads the labels again if the plugin said that something changed; True if it did."""
        changed = self._revision != self.live.native.revision()
        if changed:
            self._read_controls()
        return changed

    def _read_controls(self) -> None:
        self._revision = self.live.native.revision()
        self.blueprint.read_controls(self.live.native)
        self.sections = sections_of(self.blueprint.controls.values())
        self.knobs = {
            key: Knob(self, control, self.prefix + key, self.prefix + self.sections[key])
            for key, control in self.blueprint.controls.items()
        }

    def write(self, values: Mapping[str, float]) -> None:
        self._edits += 1
        self.live.write(values)

    def match(self, values: Mapping[str, float]) -> None:
        self._edits += 1
        self.live.match(values)

    def restore(self, patch: SlotPatch) -> None:
        self._edits += 1
        self.bypassed = patch.bypassed
        self.live.used, self.blueprint.wake_checks_left = True, 2
        self.live.restore(patch.state, patch.values)

    def load_with(self, load: Callable[[], object], *, patient: bool = True) -> None:
        """For a preset or a program."""
        self._edits += 1
        self.live.used, self.blueprint.wake_checks_left = True, 2
        self.live.load_with(load, patient=patient)

    def capture(self, *, afresh: bool = False) -> SlotPatch:
        """The whole patch. Saving a state can be slow, so the last one serves until something is known to change."""
        values, moment = self.live.values(), (self._edits, self.live.native.revision())
        if not (afresh or self.in_window) and self._captured and self._captured[0] == moment:
            patch = self._captured[1]
            if (patch.values, patch.bypassed) == (values, self.bypassed):
                return patch
        self.live.settle()
        patch = SlotPatch(self.key, self.prefix, self.blueprint.info, self.live.state(), values, self.bypassed)
        self._captured = moment, patch
        return patch

    def control_names(self) -> list[ControlName]:
        return [ControlName(key, knob.label, self.sections[key]) for key, knob in self.knobs.items()]

    def take_learned(self) -> Learned | None:
        if self._introduced and not self.dials.learned:
            return None
        names = None if self._introduced else self.control_names()
        meanings, self.dials.learned, self._introduced = self.dials.learned, {}, True
        return Learned(self.blueprint.info, self.fingerprint, meanings, names)

    def texts_in(self, patch: SlotPatch, keys: list[str]) -> list[str]:
        """What these parameters show in `patch`. Its modes may differ from the live ones, and so may its units."""
        dials = self.dials
        if keys and self.blueprint.lv2 is None and self._modes_differ(patch):
            self._other = self._other or Copy(self.blueprint)
            self._other.restore(patch.state, patch.values)
            dials = Dials(self._other, {}, lambda: 0)
        return on_message_thread(lambda: [dials.of(self.knobs[key].control)[0].text(patch.values[key]) for key in keys])

    def _modes_differ(self, patch: SlotPatch) -> bool:
        def differ() -> bool:
            changed = [key for key, value in self.live.values().items() if patch.values.get(key, value) != value]
            return any(self.knobs[key].dial().steps for key in changed)

        return on_message_thread(differ)


class Knob(NamedTuple):
    """A parameter as controllers see it. Its methods belong on the message thread."""

    slot: Slot
    control: Control
    id: str
    section: str

    @property
    def label(self) -> str:
        return self.control.label

    @property
    def key(self) -> ParamKey:
        return ParamKey(self.id, self.slot.blueprint.info.uid, self.control.id, self.label)

    def dial(self) -> Dial:
        return self.slot.dials.of(self.control)[0]

    def landing(self, write: Write, dial: Dial) -> Landing:
        ways = {"real": write.real, "text": write.text, "normalized": write.normalized, "choice": write.choice}
        given = [name for name, value in ways.items() if value is not None]
        try:
            if len(given) != 1:
                raise SidechainError(
                    f"give one of real, text, normalized and choice, not {' and '.join(given) or 'none'}."
                )
            if write.normalized is not None:
                return Landing(dial.at_position(write.normalized))
            if write.real is not None:
                return dial.at_real(write.real)
            return dial.at_choice(write.choice) if write.choice is not None else dial.at_text(write.text or "")
        except SidechainError as error:
            raise SidechainError(f"{self.label} (id {self.id}): {error}") from None

    def shown(self, value: float, dial: Dial | None = None, clamped: bool | None = None) -> Param:
        dial = dial or self.dial()
        real = dial.real(value)
        return Param(
            self.id,
            self.label,
            float(f"{dial.position(value):.7g}"),
            None if real is None else float(f"{real + 0.0:.7g}"),
            dial.meaning.unit or None,
            dial.text(value),
            clamped,
        )
