"""Total harmonic distortion of a steady tone."""

import math

import numpy as np

from sidechain.analysis.meter import Meter, Missing, Readings, Rig
from sidechain.analysis.note import Note
from sidechain.analysis.pitch import Pitch

_LONGEST_S = 1.0
_KAISER_BETA = 16  # side lobes under -120 dB
_MAIN_LOBE_BINS = 6
_HIGHEST_HZ = 20_000


class Distortion(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._note, self._pitch = rig.meter(Note), rig.meter(Pitch)

    def read(self) -> Readings:
        return {"thd_percent": self._thd_percent()}

    def _thd_percent(self) -> float | Missing:
        if self._pitch.hz is None:
            return Missing("Harmonic distortion needs a steady tone, and the sound has no clear pitch.")
        held = self._note.samples[0, self._note.held]
        size = min(len(held) // 256 * 256, round(_LONGEST_S * self.sample_rate))
        spacing = self._pitch.hz * size / self.sample_rate
        if spacing < 2 * _MAIN_LOBE_BINS:
            return Missing(f"Harmonic distortion needs a tone that is held for {2 * _MAIN_LOBE_BINS} periods.")
        middle = held[(len(held) - size) // 2 :][:size]
        powers = np.abs(np.fft.rfft(middle * np.kaiser(size, _KAISER_BETA))) ** 2
        bins = np.arange(len(powers))[: round(_HIGHEST_HZ * size / self.sample_rate)]
        numbers = np.rint(bins / spacing).astype(int)
        near = np.abs(bins - numbers * spacing) <= _MAIN_LOBE_BINS + 0.01 * bins
        harmonics = np.bincount(numbers, powers[bins] * near, minlength=2)
        if len(harmonics) < 3:
            return Missing("The tone's harmonics lie above the audio's bandwidth.")
        return 100 * math.sqrt(harmonics[2:].sum() / max(harmonics[1], 1e-6 * harmonics.sum(), 1e-30))
