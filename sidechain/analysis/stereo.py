"""The image between the first two channels."""

import math

from sidechain.analysis import _kernels
from sidechain.analysis.levels import Levels
from sidechain.analysis.meter import Meter, Missing, Readings, Rig, power_db
from sidechain.audio.buffer import Samples

_DEEPEST = 1e-6  # 60 dB: where one side, or the sum, counts as gone


def width(both: float, product: float) -> float:
    """Side over mid plus side, in RMS, from the energy of both channels and the sum of their product.

    0 is mono, 0.5 two unrelated channels, 1 opposite phase.
    """
    mid, side = math.sqrt(max(0.0, both + 2 * product)), math.sqrt(max(0.0, both - 2 * product))
    return side / (mid + side) if side else 0.0


class Stereo(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._levels = rig.meter(Levels)
        self._product = 0.0

    def feed(self, block: Samples) -> None:
        if self.channels > 1:
            self._product += _kernels.moments(block[0], block[1])[2]

    def read(self) -> Readings:
        if self.channels == 1:
            mono = Missing("The audio has one channel.")
            return {"stereo_width": 0.0, "correlation": mono, "mono_loss_db": 0.0, "balance_db": mono}
        left, right = self._levels.energies[:2]
        both, product = left + right, self._product
        if not both:
            keys = ("stereo_width", "correlation", "mono_loss_db", "balance_db")
            return dict.fromkeys(keys, Missing("The left and right channels are silent."))
        one_sided = Missing("One channel is silent.")
        return {
            "stereo_width": width(both, product),
            "correlation": max(-1.0, min(1.0, product / math.sqrt(left * right))) if left * right else one_sided,
            "mono_loss_db": max(0.0, -power_db(max(_DEEPEST, 0.5 + product / both))),
            "balance_db": power_db(max(right, both * _DEEPEST) / max(left, both * _DEEPEST)),
        }
