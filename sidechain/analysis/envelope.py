"""How a note rises and dies away."""

import math

import numpy as np

from sidechain.analysis.meter import Floats, Meter, Missing, Readings, Rig, centred_mean, powers_db
from sidechain.analysis.note import Note
from sidechain.analysis.pitch import Pitch

SHORTEST_MS = 0.1
_UNPITCHED_WINDOW_S = 0.004
_FIT_RANGE_DB, _LEAST_RANGE_DB = 30, 15


def _crossing(values: Floats, index: int, level: float) -> float:
    """Where `values` pass `level`, between `index` and the next."""
    return index + float((level - values[index]) / (values[index + 1] - values[index]))


class Envelope(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._note, self._pitch = rig.meter(Note), rig.meter(Pitch)
        self._keys = rig.keys

    def read(self) -> Readings:
        squares = np.square(self._note.samples).sum(axis=0)
        energy = np.concatenate([[0.0], np.cumsum(squares, dtype=np.float64)])
        readings: Readings = {"attack_ms": self._edge_ms(energy, rising=True)}
        if "decay_ms" in self._keys:
            readings["decay_ms"] = self._edge_ms(energy, rising=False)
        if "rt60_s" in self._keys:
            readings["rt60_s"] = self._reverb_time_s()
        return readings

    def _edge_ms(self, energy: Floats, *, rising: bool) -> float | Missing:
        """The time between 10% and 90% of the highest RMS. A window of whole periods keeps the waveform out of it."""
        period = self.sample_rate / self._pitch.hz if self._pitch.hz else _UNPITCHED_WINDOW_S * self.sample_rate
        window = period * math.ceil(0.001 * self.sample_rate / period)
        span = self._edge(energy, window, 1 if self._pitch.hz else 0.5, rising=rising)
        if span is not None and not self._pitch.hz:
            # Noise flickers, so a slow edge is measured again through a longer window.
            window = max(window, min(span / 4, 0.05 * self.sample_rate))
            span = self._edge(energy, window, 0.8, rising=rising)
        if span is None:
            return Missing("The sound does not fall to a tenth of its peak before the end.")
        # The window alone stretches an instant edge to 0.8 of its own length.
        return math.hypot(1000 * math.sqrt(max(0.0, span**2 - (0.8 * window) ** 2)) / self.sample_rate, SHORTEST_MS)

    def _edge(self, energy: Floats, window: float, plateau: float, *, rising: bool) -> float | None:
        """In samples. The top is the median of all within the factor `plateau` of the highest, for noise's sake."""
        length, stride = max(1, round(window)), max(1, int(window / 16))
        padded = np.concatenate([np.zeros(length), energy])
        amplitudes = np.sqrt(np.maximum(padded[length::stride] - padded[:-length:stride], 0))
        peak = float(np.median(amplitudes[amplitudes >= plateau * amplitudes.max()]))
        if not peak:
            return None
        high = np.flatnonzero(amplitudes >= 0.9 * peak)
        low = np.flatnonzero(amplitudes < 0.1 * peak)
        if rising:
            top, foot = int(high[0]) - 1, int(low[low < high[0]][-1])
        elif low[-1] > amplitudes.argmax():
            foot = int(low[low > amplitudes.argmax()][0]) - 1
            top = int(high[high <= foot][-1])
        else:
            return None
        return stride * abs(_crossing(amplitudes, top, 0.9 * peak) - _crossing(amplitudes, foot, 0.1 * peak))

    def _reverb_time_s(self) -> float | Missing:
        """From a line through the last decay, in dB. Unlike backward integration, a cut-off tail does not bend it."""
        note = self._note
        step_s = note.step / self.sample_rate
        powers = note.powers[note.held.stop // note.step + 2 : -1]
        none = Missing(f"The sound does not end in an even decay of at least {_LEAST_RANGE_DB} dB.")
        if len(powers) < 10:
            return none
        levels = powers_db(centred_mean(powers, 10))
        # A tail that has stopped falling is noise, and the fit ends 10 dB over it.
        fifth = len(powers) // 5
        last, before_last = powers_db(np.array([powers[-fifth:].mean(), powers[-2 * fifth : -fifth].mean()]))
        noise_db = last + 10 if before_last - last < 1.5 else -np.inf
        lowest_db = max(float(levels[:25].max()) - _FIT_RANGE_DB, noise_db)
        count = int(np.count_nonzero(levels >= lowest_db))
        if count < 10:
            return none
        times = np.arange(count) * step_s
        slope, intercept = np.polyfit(times, levels[:count], 1)
        fall_db = -slope * times[-1]
        if fall_db < _LEAST_RANGE_DB or np.std(levels[:count] - slope * times - intercept) > 0.15 * fall_db:
            return none
        return float(-60 / slope)
