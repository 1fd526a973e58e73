"""Keeps the plugins that the audio device runs in step with the rack."""

from collections.abc import Collection

import numpy as np

from sidechain.plugins.host._juce import Player
from sidechain.plugins.host.copies import Copy
from sidechain.plugins.host.midi_controllers import Controller
from sidechain.plugins.host.slot import Slot
from sidechain.plugins.link.journal import Ledger
from sidechain.plugins.patch import SlotPatch


class LiveChain:
    """A mono effect after a stereo plugin gets a twin for the right channel, as it does in a render."""

    def __init__(self) -> None:
        self._sample_rate = 0
        self._links: dict[Slot, tuple[Copy | None, bool]] = {}
        """Each slot's twin, and whether it is bypassed."""
        self._twins_follow: dict[Slot, tuple[int, SlotPatch]] = {}

    def follow(self, player: Player, slots: list[Slot], ledger: Ledger) -> None:
        self._sample_rate = player.sample_rate
        links: dict[Slot, tuple[Copy | None, bool]] = {}
        stereo = False
        for slot, patch in zip(slots, ledger.patch, strict=True):
            if slot not in self._links:
                self._prepare(slot.live)
            inputs, _, outputs = slot.live.buses
            twinned = stereo and inputs == outputs == 1
            links[slot] = self._twin_of(slot, patch, ledger.generation) if twinned else None, slot.bypassed
            stereo |= outputs > 1
        if list(links.items()) != list(self._links.items()):
            player.set_chain(
                [
                    (slot.live.native, twin.native if twin else None, slot.blueprint.accepts_midi, bypassed)
                    for slot, (twin, bypassed) in links.items()
                ]
            )
        self._links = links
        self._twins_follow = {slot: self._twins_follow[slot] for slot, (twin, _) in links.items() if twin}

    def _twin_of(self, slot: Slot, patch: SlotPatch, generation: int) -> Copy:
        twin = slot.twin = slot.twin or Copy(slot.blueprint)
        if slot not in self._twins_follow:
            twin.restore(patch.state, slot.live.values())
            self._prepare(twin)
        else:
            # It follows parameters by itself, and loading a state interrupts the sound.
            old_generation, old = self._twins_follow[slot]
            if old.state != patch.state and (old_generation != generation or old.values == patch.values):
                twin.restore(patch.state, slot.live.values())
        self._twins_follow[slot] = generation, patch
        return twin

    def lend(self, controllers: Collection[Controller]) -> None:
        for slot in self._links:
            slot.live.lend(controllers)

    def take_back(self) -> None:
        for slot in self._links:
            slot.live.take_back()

    def set_tempo(self, tempo_bpm: float) -> None:
        for slot in self._links:
            if (index := slot.blueprint.tempo_index) is not None:
                slot.live.native.set_values(np.array([index], np.int32), np.array([tempo_bpm], np.float32))

    def clear_tails(self, *, sounding: bool) -> None:
        for slot, (twin, _) in self._links.items():
            for copy in filter(None, (slot.live, twin)):
                self._prepare(copy, sounding=sounding)

    def _prepare(self, copy: Copy, *, sounding: bool = False) -> None:
        # Preparing an LV2 plugin makes it anew, with its window and its samples, so it takes a reason.
        if copy.blueprint.lv2 and copy.sample_rate == self._sample_rate and not sounding:
            copy.native.set_offline(False)
            return
        values = copy.values()
        copy.native.prepare(self._sample_rate, False)
        copy.sample_rate = self._sample_rate
        copy.settle()
        copy.match(values)
