"""True peak to ITU-R BS.1770 annex 2: the largest magnitude at four times the sample rate."""

import numpy as np

from sidechain.analysis import _kernels
from sidechain.analysis.levels import Levels
from sidechain.analysis.meter import Floats, Meter, Readings, Rig, power_db
from sidechain.audio.buffer import Samples

_TAPS = _kernels.INTERPOLATION_TAPS
_KAISER_BETA = 6.0


def _interpolator(fraction: float) -> Floats:
    """The windowed sinc for the point `fraction` of a sample past the middle of its taps."""
    distance = np.arange(_TAPS) - (_TAPS // 2 - 1) - fraction
    taps: Floats = np.sinc(distance) * np.i0(_KAISER_BETA * np.sqrt(1 - (2 * distance / _TAPS) ** 2))
    return taps / float(taps.sum())


_HALF, _QUARTER = _interpolator(0.5), _interpolator(0.25)
_FOLDED = np.array([_HALF, (_QUARTER + _QUARTER[::-1]) / 2, (_QUARTER - _QUARTER[::-1]) / 2], np.float32)
_FOLDED = np.ascontiguousarray(_FOLDED[:, : _TAPS // 2])
_REACH = float(np.abs(_HALF).sum())


class TruePeak(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._levels = rig.meter(Levels)
        self._recent = np.zeros((self.channels, _TAPS - 1), np.float32)
        self._peak = 1e-10

    def feed(self, block: Samples) -> None:
        self._peak = max(self._peak, self._levels.peak)
        seam = np.concatenate([self._recent, block[:, : _TAPS - 1]], axis=1)
        for channel in range(self.channels):
            self._peak = _kernels.peak_between(seam[channel], _FOLDED, _REACH, self._peak)
            self._peak = _kernels.peak_between(block[channel], _FOLDED, _REACH, self._peak)
        self._recent = (block if block.shape[1] >= _TAPS else seam)[:, 1 - _TAPS :].copy()

    def flush(self) -> None:
        self.feed(np.zeros_like(self._recent))

    def read(self) -> Readings:
        return {"true_peak_db": power_db(self._peak**2)}
