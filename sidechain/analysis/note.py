"""The opening of the sound, kept whole for the meters that describe one note."""

from functools import cached_property

import numpy as np

from sidechain.analysis.levels import SILENT_DB, Levels
from sidechain.analysis.meter import Floats, Meter, Rig, centred_mean, powers_db
from sidechain.audio.buffer import Samples

LONGEST_S = 30
MOST_SAMPLES = 1 << 23
STEP_S = 0.002


class Note(Meter):
    """Up to `LONGEST_S` from the first block that is not silent."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._levels = rig.meter(Levels)
        self._room = min(LONGEST_S * self.sample_rate, MOST_SAMPLES // self.channels)
        self._blocks: list[Samples] = []
        self.step = max(1, round(STEP_S * self.sample_rate))

    def feed(self, block: Samples) -> None:
        if self._room > 0 and (self._blocks or self._levels.block_peak >= 10 ** (SILENT_DB / 20)):
            self._blocks.append(block[:, : self._room].copy())
            self._room -= block.shape[1]

    @cached_property
    def samples(self) -> Samples:
        """The loudest channel, and the next if it is different and not much quieter. They are never summed."""
        whole = np.concatenate(self._blocks, axis=1)
        self._blocks.clear()
        energies = np.einsum("ij,ij->i", whole, whole)
        order = np.argsort(-energies, kind="stable")[:2]
        if energies[order[-1]] < 0.01 * energies[order[0]] or np.array_equal(whole[order[0]], whole[order[-1]]):
            order = order[:1]
        chosen: Samples = whole[order]
        # A DC offset is read in a silent stretch if there is one: the mean of a lopsided hit is no offset.
        quietest = min(np.array_split(chosen, min(8, chosen.shape[1]), axis=1), key=lambda part: np.ptp(part[0]))
        is_offset = np.ptp(quietest, axis=1, keepdims=True) < 0.02 * np.ptp(chosen, axis=1, keepdims=True)
        chosen -= np.where(is_offset, quietest.mean(axis=1, keepdims=True), chosen.mean(axis=1, keepdims=True))
        return chosen

    @cached_property
    def powers(self) -> Floats:
        """The mean square of each step."""
        steps = np.pad(self.samples, ((0, 0), (0, -self.samples.shape[1] % self.step)))
        steps = steps.reshape(len(steps), -1, self.step)
        powers: Floats = np.einsum("ijk,ijk->j", steps, steps).astype(np.float64) / (self.step * len(steps))
        return powers

    @cached_property
    def levels_db(self) -> Floats:
        """The level around each step, over a period of the lowest notes."""
        return powers_db(centred_mean(self.powers, round(0.026 / STEP_S)))

    @cached_property
    def held(self) -> slice:
        """The samples between the attack and the release: from the first to the last time at the typical level."""
        typical = np.percentile(self.levels_db[self.levels_db > self.levels_db.max() - 30], 60)
        return self._span_over(typical - 1.5)

    @cached_property
    def sounding(self) -> slice:
        """The samples from the first to the last time within 30 dB of the loudest."""
        return self._span_over(self.levels_db.max() - 30)

    def _span_over(self, level_db: float) -> slice:
        loud = np.flatnonzero(self.levels_db >= level_db)
        return slice(int(loud[0]) * self.step, min(self.samples.shape[1], (int(loud[-1]) + 1) * self.step))
