"""Peak, RMS and what else comes from plain sums. Every analysis runs it, and it screens samples for the others."""

import math

import numpy as np

from sidechain.analysis import _kernels
from sidechain.analysis.meter import Meter, Missing, Readings, Rig, power_db
from sidechain.audio.buffer import Samples

SILENT_DB = -90.0
SILENCE = Missing(f"The audio is silent (its peak is under {SILENT_DB:g} dBFS).")
FULL_SCALE = 0.9999  # under the largest 16-bit sample
LARGEST_SAMPLE = 1e6  # +120 dBFS: the powers of anything larger could overflow


class Levels(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self.frames = self.non_finite_samples = 0
        self.peak = 0.0
        self.block_peak = 0.0
        self.sums = [0.0] * self.channels
        self.energies = [0.0] * self.channels
        self._flat_at_full_scale = False

    def screen(self, block: Samples) -> Samples:
        """Hears `block`, and gives it back with 0 for each sample that is not finite."""
        moments = [_kernels.moments(channel, channel) for channel in block]
        if not all(peak <= LARGEST_SAMPLE and math.isfinite(energy) for peak, _, energy in moments):
            finite = np.isfinite(block)
            self.non_finite_samples += block.size - int(np.count_nonzero(finite))
            return self.screen(np.clip(np.where(finite, block, np.float32(0)), -LARGEST_SAMPLE, LARGEST_SAMPLE))
        self.frames += block.shape[1]
        self.block_peak = max(peak for peak, _, _ in moments)
        self.peak = max(self.peak, self.block_peak)
        for channel, (peak, total, energy) in enumerate(moments):
            self.sums[channel] += total
            self.energies[channel] += energy
            if peak >= FULL_SCALE and not self.clipped:
                self._flat_at_full_scale = _kernels.flat_top_samples(block[channel], FULL_SCALE, 0) > 0
        return block

    @property
    def silent(self) -> bool:
        return power_db(self.peak**2) < SILENT_DB

    @property
    def clipped(self) -> bool:
        """Over full scale, or held at it. A peak that only touches it, as normalising leaves one, is not clipped."""
        return self.peak > 1 or self._flat_at_full_scale

    @property
    def power(self) -> float:
        """The mean square, over all channels."""
        return sum(self.energies) / max(1, self.frames * self.channels)

    @property
    def offsets(self) -> list[float]:
        return [total / max(1, self.frames) for total in self.sums]

    def read(self) -> Readings:
        peak_db, rms_db = power_db(self.peak**2), power_db(self.power)
        return {
            "peak_db": peak_db if self.peak else SILENCE,
            "rms_db": rms_db if self.peak else SILENCE,
            "crest_db": SILENCE if self.silent else peak_db - rms_db,
            "silent": self.silent,
            "clipped": self.clipped,
            "non_finite_samples": self.non_finite_samples,
            "dc_offset": max(self.offsets, key=abs),
        }
