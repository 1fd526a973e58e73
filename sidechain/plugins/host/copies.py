"""A loaded plugin, live or shadow, and getting a patch into and out of it reliably."""

import math
import re
import time
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from sidechain.errors import SidechainError
from sidechain.plugins.host import _juce, lv2
from sidechain.plugins.patch import PluginInfo

DEFAULT_SAMPLE_RATE = 48_000
_SETTLING_FRAMES = 64
_LATE_STATE_TIMEOUT_S = 0.3
_MAX_WAITS_IN_VAIN = 2
_MIDI_ENTRY = re.compile(r"midi[ _]?(cc|ch)|\bcc ?\d+\b", re.IGNORECASE)


class Control(NamedTuple):
    id: str
    index: int  # type: ignore[assignment]
    label: str
    group: str
    steps: int
    default: float


class Buses(NamedTuple):
    inputs: int
    sidechain_inputs: int
    outputs: int


class Blueprint:
    """What all copies of one plugin have in common, and the quirks found so far."""

    def __init__(self, info: PluginInfo) -> None:
        self.info = info
        self.lv2 = lv2.describe(info, DEFAULT_SAMPLE_RATE) if info.format == "LV2" else None
        self.controls: dict[str, Control] = {}
        self.indices = np.empty(0, np.int32)
        self.tempo_index: int | None = None
        self.accepts_midi = False
        self.first_state = b""
        self.first_values: dict[str, float] = {}
        self.waits_in_vain = 0
        self.wake_s = 0.0
        """How long a new copy stays silent while it loads in the background."""
        self.wake_checks_left = 2

    @property
    def has_state(self) -> bool:
        return self.lv2 is None or self.lv2.has_state

    def read_controls(self, native: _juce.Plugin) -> None:
        controls = {}
        for index, key, label, group, steps, default, automatable in sorted(native.controls()):
            if self.lv2 and key == self.lv2.tempo_port:
                self.tempo_index = index
            elif self.lv2 and (port := self.lv2.ports.get(key)):
                name = key.removeprefix("sym:") if key.startswith("sym:") else re.split(r"[#/:]", key)[-1]
                name = key if name in controls else name
                controls[name] = Control(name, index, port.label or name, group, 0, port.default)
                self.lv2.ports[name] = port
            elif self.lv2 and key.startswith("sym:"):
                raise SidechainError(
                    f"{self.info.name} is installed twice, in versions that differ. Remove one of them."
                )
            elif not self.lv2 and (automatable or not _MIDI_ENTRY.search(label)):
                controls[key] = Control(key, index, label or key, group, steps, default)
        # Labels may change with the plugin's mode, but patches rely on the set of controls staying as it was.
        self.controls = {key: controls.get(key, old) for key, old in self.controls.items()} or controls
        self.indices = np.array([control.index for control in self.controls.values()], np.int32)


class Copy:
    def __init__(
        self, blueprint: Blueprint, sample_rate: int = DEFAULT_SAMPLE_RATE, channels: int = 0, sidechain: int = 0
    ) -> None:
        """Loads the plugin, asking for `channels` (0: its own choice) and so many sidechain channels."""
        self.blueprint, self.sample_rate = blueprint, sample_rate
        self.native = _juce.Plugin(blueprint.info, sample_rate)
        self.buses = Buses(
            *self.native.negotiate(channels, sidechain, blueprint.lv2.sidechain_inputs if blueprint.lv2 else 0)
        )
        self.native.prepare(sample_rate, True)
        self.used = False
        self._lent: dict[str, float] = {}
        """The patch's values of parameters that MIDI controllers are moving."""

    def settle(self) -> None:
        """Most plugins take in an edit or a state only with their next block."""
        self.native.settle(_SETTLING_FRAMES)

    def values(self) -> dict[str, float]:
        values = self.native.values(self.blueprint.indices)
        values[~np.isfinite(values)] = 0
        return dict(zip(self.blueprint.controls, values.tolist(), strict=True)) | self._lent

    def value(self, control: Control) -> float:
        value = float(self.native.values(np.array([control.index], np.int32))[0])
        return self._lent.get(control.id, value if math.isfinite(value) else 0)

    def write(self, values: Mapping[str, float]) -> None:
        self.send(values)
        self.settle()

    def send(self, values: Mapping[str, float]) -> None:
        indices = np.array([self.blueprint.controls[key].index for key in values], np.int32)
        self.native.set_values(indices, np.fromiter(values.values(), np.float32))
        if self._lent:
            self._lent = {key: float(np.float32(values.get(key, old))) for key, old in self._lent.items()}

    def lend(self, controllers: Collection[tuple[int, int]]) -> None:
        """VST3 plays a MIDI controller by moving a parameter. Until `take_back`, that is no change to the patch."""
        moved = _juce.on_message_thread(lambda: {self.native.moved_by(*each) for each in controllers})
        controls = [control for control in self.blueprint.controls.values() if control.index in moved]
        self._lent = {control.id: self.value(control) for control in controls} | self._lent

    def take_back(self) -> None:
        if self._lent:
            self.write(self._lent)
            self._lent = {}

    def state(self) -> bytes:
        return self.native.state() if self.blueprint.has_state else b""

    def restore(self, state: bytes, values: Mapping[str, float]) -> None:
        if state:
            self.load_with(lambda: self.native.set_state(state), state)
        _juce.on_message_thread(lambda: self.match(values))

    def begin_with(self, state: bytes, values: Mapping[str, float]) -> None:
        """For an LV2 plugin that has not run yet: its first block has the patch, so nothing sweeps from a default."""
        self.used = True
        if own_state := lv2.without_ports(state):
            self.native.set_state(own_state)
        self.send(self._differing(values))

    def _differing(self, values: Mapping[str, float]) -> dict[str, float]:
        return {key: values[key] for key, value in self.values().items() if values.get(key, value) != value}

    def match(self, values: Mapping[str, float]) -> None:
        # Twice, since writing one parameter can move another.
        for _ in range(2):
            if not (differing := self._differing(values)):
                return
            self.write(differing)

    def load_with(self, load: Callable[[], object], state: bytes | None = None, *, patient: bool = True) -> None:
        """Calls `load` and waits for its effect, which some plugins leave to the message loop.

        `state` is what the plugin is expected to save afterwards, where that is known.
        """
        blueprint = self.blueprint
        watched = patient and blueprint.lv2 is None and blueprint.waits_in_vain < _MAX_WAITS_IN_VAIN
        before = (self.state() if self.used else blueprint.first_state) if watched else None
        self.used = True
        self.take_back()
        load()
        self.settle()
        deadline = time.monotonic() + _LATE_STATE_TIMEOUT_S
        while watched and state != before and self.state() == before:
            if time.monotonic() > deadline:
                blueprint.waits_in_vain += state is not None
                return
            time.sleep(0.001)
            self.settle()
