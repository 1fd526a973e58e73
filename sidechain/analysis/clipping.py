"""Clipped samples: those over full scale, and flat tops at the highest level, even if turned down since."""

import numpy as np

from sidechain.analysis import _kernels
from sidechain.analysis.levels import FULL_SCALE, Levels
from sidechain.analysis.meter import Floats, Meter, Readings, Rig, Track
from sidechain.audio.buffer import Samples

_NEAR_PEAK = 0.999
# A low, quiet wave has flat tops from rounding alone, but it glides into them.
_LEAST_STEP, _LEAST_STEP_SHARE = 6 / 32768, 0.002
_SQUARE_WAVE_SHARE = 0.9


class Clipping(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._levels = rig.meter(Levels)
        self._ceiling = 0.0
        self._count = 0
        self._times = Track(np.float64)

    def feed(self, block: Samples) -> None:
        levels = self._levels
        if min(levels.peak, 1) * _NEAR_PEAK > self._ceiling:  # the flat tops so far were not the ceiling after all
            self._ceiling, self._count, self._times = min(levels.peak, 1), 0, Track(np.float64)
        if not levels.block_peak or levels.block_peak < self._ceiling * _NEAR_PEAK:
            return
        if levels.block_peak > 1:
            count = int(np.count_nonzero(np.abs(block) >= 1))
        else:
            step = 0 if self._ceiling >= FULL_SCALE else max(_LEAST_STEP, _LEAST_STEP_SHARE * self._ceiling)
            count = sum(_kernels.flat_top_samples(channel, self._ceiling * _NEAR_PEAK, step) for channel in block)
        if count:
            self._count += count
            first = (
                levels.frames - block.shape[1] + np.argmax((np.abs(block) >= self._ceiling * _NEAR_PEAK).any(axis=0))
            )
            self._times.extend(np.array([first / self.sample_rate]))

    @property
    def _is_square_wave(self) -> bool:
        return not self._levels.clipped and self._levels.power > _SQUARE_WAVE_SHARE * self._levels.peak**2

    @property
    def times_s(self) -> Floats:
        """The first clipped sample of each block that has any."""
        return self._times.values[: 0 if self._is_square_wave else None]

    def read(self) -> Readings:
        return {"clipped_samples": 0 if self._is_square_wave else self._count}
