"""Loudness to ITU-R BS.1770 and EBU R 128 (Tech 3341 and 3342)."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from sidechain.analysis import _kernels
from sidechain.analysis.meter import Floats, Meter, Missing, Reading, Readings, Rig, Track, moving_mean, power_db
from sidechain.audio.buffer import Samples
from sidechain.audio.speakers import Speakers

STEPS_PER_S = 100  # finer than the standard's 10, so that the largest windows are found wherever they start
MOMENTARY_S, SHORT_TERM_S = 0.4, 3.0
OFFSET_DB = -0.691
LOWEST_RATE = 4000  # the weighting's shelf must lie under half of it

_ABSOLUTE_GATE = 10 ** ((-70 - OFFSET_DB) / 10)
_TOO_QUIET = Missing("The audio stays under the standard's gate of -70 LUFS.")


@lru_cache(maxsize=16)
def _k_weighting(sample_rate: int) -> Floats:
    """The standard's two filters, from the analogue prototypes that give its coefficients at 48 kHz."""
    k, q = math.tan(math.pi * 1681.974450955533 / sample_rate), 0.7071752369554196
    high = 10 ** (3.999843853973347 / 20)
    band = high**0.4996667741545416
    shelf = [high + band * k / q + k * k, 2 * (k * k - high), high - band * k / q + k * k]
    shelf = [each / (1 + k / q + k * k) for each in (*shelf, 2 * (k * k - 1), 1 - k / q + k * k)]
    k, q = math.tan(math.pi * 38.13547087602444 / sample_rate), 0.5003270373238773
    zeros = np.convolve(shelf[:3], (1, -2, 1))
    return np.array(
        [*zeros, *shelf[3:], *(each / (1 + k / q + k * k) for each in (2 * (k * k - 1), 1 - k / q + k * k))]
    )


def _weights(speakers: Speakers) -> list[float]:
    """The pair beside the listener counts 1.5 dB more, and the LFE not at all."""
    surrounds = ("SL", "SR") if "SL" in speakers else ("BL", "BR", "BC")
    return [0.0 if name.startswith("LFE") else 1.41 if name in surrounds else 1.0 for name in speakers]


def _gated(powers: Floats, relative_db: float) -> Floats:
    audible = powers[powers > _ABSOLUTE_GATE]
    return audible[audible > audible.mean() * 10 ** (relative_db / 10)] if len(audible) else audible


class Loudness(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._weights = _weights(rig.speakers) if self.sample_rate >= LOWEST_RATE else []
        self._states = np.zeros((self.channels, 16))
        self._energies = Track(np.float64)
        self._unfinished = 0.0
        self._frames = 0

    def feed(self, block: Samples) -> None:
        first, frames = len(self._energies.values) + 1, self._frames + block.shape[1]
        whole_steps = ((frames + 1) * STEPS_PER_S - 1) // self.sample_rate
        ends = np.arange(first, whole_steps + 2, dtype=np.int64) * self.sample_rate // STEPS_PER_S - self._frames
        energies = np.zeros(len(ends))
        energies[0] = self._unfinished
        for left in range(0, len(self._weights), 2):
            right = min(left + 1, self.channels - 1)  # an odd channel is paired with itself, at no weight
            weights = self._weights[left], self._weights[right] * (right > left)
            filters = _k_weighting(self.sample_rate)
            _kernels.add_k_weighted_energy(
                block[left], block[right], *weights, filters, self._states[left], ends, energies
            )
        self._energies.extend(energies[:-1])
        self._unfinished, self._frames = energies[-1], frames

    def powers(self, window_s: float) -> Floats:
        """The weighted mean square of each whole window, one every step."""
        return moving_mean(self._energies.values, round(window_s * STEPS_PER_S)) * (STEPS_PER_S / self.sample_rate)

    @property
    def integrated(self) -> float | Missing:
        lufs = integrated_together([self])
        return self._why_not(self.powers(MOMENTARY_S), MOMENTARY_S) if lufs is None else lufs

    def read(self) -> Readings:
        short_term = self.powers(SHORT_TERM_S)
        gated = np.sort(_gated(short_term[:: STEPS_PER_S // 10], -20))
        spread: Reading = self._why_not(short_term, SHORT_TERM_S)
        if len(gated):
            low, high = (gated[int((len(gated) - 1) * share + 0.5)] for share in (0.10, 0.95))
            spread = power_db(high / low)
        return {
            "lufs": self.integrated,
            "lra_lu": spread,
            "max_short_term_lufs": self._largest(short_term, SHORT_TERM_S),
            "max_momentary_lufs": self._largest(self.powers(MOMENTARY_S), MOMENTARY_S),
        }

    def _largest(self, powers: Floats, window_s: float) -> Reading:
        largest = float(powers.max(initial=0))
        return OFFSET_DB + power_db(largest) if largest > 0 else self._why_not(powers, window_s)

    def _why_not(self, powers: Floats, window_s: float) -> Missing:
        if not self._weights:
            return Missing(f"Loudness needs a sample rate of at least {LOWEST_RATE} Hz.")
        return _TOO_QUIET if len(powers) else Missing(f"The audio is too short: this needs {window_s:g} s.")


def integrated_together(meters: Iterable[Loudness]) -> float | None:
    """The loudness of streams played one after another, as an album is."""
    gated = _gated(np.concatenate([each.powers(MOMENTARY_S)[:: STEPS_PER_S // 10] for each in meters]), -10)
    return OFFSET_DB + power_db(gated.mean()) if len(gated) else None
