"""The noise floor, read in a recording's real pauses, and its silences."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis import frames
from sidechain.analysis.content import Content
from sidechain.analysis.hum import Hum
from sidechain.analysis.meter import (
    Floats,
    Meter,
    Missing,
    Readings,
    Rig,
    Track,
    moving_mean,
    power_db,
    powers_db,
    runs,
)
from sidechain.analysis.partials import Partials
from sidechain.audio.buffer import Samples

SHORTEST_SILENCE_S = 0.5

_STEP_S = 0.02
_DIGITAL_SILENCE = 1e-12  # -120 dB
_SILENT_UNDER_PROGRAMME_DB = 40


class Pauses(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._partials, self._content, self._hum = rig.meter(Partials), rig.meter(Content), rig.meter(Hum)
        step = round(_STEP_S * self.sample_rate)
        self.step_s = step / self.sample_rate
        self._framer = frames.Framer(self.channels, step, step)
        self._powers = Track()

    def feed(self, block: Samples) -> None:
        joined, step = self._framer.push(block), self._framer.size
        steps = joined[:, : joined.shape[1] // step * step].reshape(self.channels, -1, step)
        centred = steps - (np.einsum("ijk->ij", steps) / step)[:, :, None]
        self._powers.extend(np.einsum("ijk,ijk->j", centred, centred) / (step * self.channels))

    @cached_property
    def _programme_db(self) -> float:
        """The RMS level of the louder passages, however little of the recording they are."""
        powers = self._powers.values
        if len(powers) < 5:
            return power_db(float(powers.max(initial=0)))
        smooth = moving_mean(powers, 5)
        return power_db(float(smooth[smooth >= min(smooth.max(), 0.5 * smooth.mean())].mean()))

    @cached_property
    def _floor(self) -> tuple[float, NDArray[np.intp]] | Missing:
        """The noise floor in dB, and the runs of steps where it was read."""
        powers, kind = self._powers.values, self._content.verdict[0]
        if kind == "noise":
            return power_db(float(powers.mean())), np.array([[0, len(powers)]])
        is_speech = kind == "speech"
        # Speech has its pauses even in loud noise, and they may be short.
        for third in (5, 3) if is_speech else (5,):
            if found := self._steady_quiet(third, *((4, 3.5) if is_speech else (15, 1.5))):
                floor_db, _ = found
                # Quiet music is steady too, but it is made of tones.
                alike = np.abs(powers_db(self._partials.powers.values) - floor_db) < 3
                tonal = np.median(self._partials.tonal_shares.values[alike]) if alike.any() else 0.5
                if not isinstance(self._hum.found, Missing):
                    tonal -= self._hum.found[1] / 10 ** (floor_db / 10)
                if tonal < (0.7 if is_speech else 0.15):
                    return found
                return Missing("There are no pauses: the quietest passages hold music or tones, not noise.")
        if np.count_nonzero(powers < _DIGITAL_SILENCE) >= 10:
            return Missing("The only pauses are digital silence.")
        return Missing("There are no pauses in which to read the noise.")

    def _steady_quiet(self, third: int, under_db: float, even_db: float) -> tuple[float, NDArray[np.intp]] | None:
        """Among windows of three times `third` steps, those that are even in level and about the quietest."""
        powers, length = self._powers.values, 3 * third
        if len(powers) < 2 * length:
            return None
        parts = powers_db(moving_mean(powers, third)).astype(np.float32)
        thirds = np.array([parts[: -2 * third], parts[third:-third], parts[2 * third :]])
        levels = powers_db(moving_mean(powers, length))
        live = moving_mean((powers < _DIGITAL_SILENCE).astype(np.float32), length) == 0
        if not live.any():
            return None
        # Noise is always there, so little can be quieter. That rules out a held vowel in speech with no pauses.
        ceiling_db = min(self._programme_db - under_db, np.percentile(thirds[1][live], 8) + 4)
        steady = live & (np.ptp(thirds, axis=0) < even_db) & (levels < ceiling_db)
        # A fade passes through every level; a floor is one that is kept for a while.
        if np.count_nonzero(steady) < 4:
            return None
        ordered = np.sort(levels[steady])
        company = np.searchsorted(ordered, ordered + 2) - np.arange(len(ordered))
        base_db = ordered[np.argmax(company >= 0.3 * company.max())]
        pauses = steady & (levels >= base_db - 1) & (levels <= base_db + 4)
        return float(np.median(levels[pauses])), runs(pauses) + np.array([0, length - 1])

    def quietest_db(self, length_s: float) -> float:
        """The RMS level of the quietest stretch of this length, or of all that there is."""
        powers = self._powers.values
        length = min(len(powers), round(length_s / self.step_s))
        return power_db(float(moving_mean(powers, length).min()) if length else 0.0)

    @property
    def pauses_s(self) -> Floats:
        """Rows of start and end: the stretches that hold only noise, from which a noise profile can be taken."""
        return np.empty((0, 2)) if isinstance(self._floor, Missing) else self._floor[1] * self.step_s

    @cached_property
    def silences_s(self) -> Floats:
        """Rows of start and end: where the level stays near the noise floor, or far under the programme."""
        spans = self.quiet_spans_s
        return spans[spans[:, 1] - spans[:, 0] >= SHORTEST_SILENCE_S - 1.5 * self.step_s]

    @cached_property
    def quiet_spans_s(self) -> Floats:
        """The silences, however short."""
        powers = self._powers.values
        bar_db = max(self._programme_db - _SILENT_UNDER_PROGRAMME_DB, -90)
        if not isinstance(self._floor, Missing) and self._content.verdict[0] != "noise":
            bar_db = max(bar_db, min(self._floor[0] + 6, (self._floor[0] + self._programme_db) / 2))
        quiet = powers_db(powers) < bar_db
        # One step of noise that flickers just over the bar does not end a silence.
        quiet[1:-1] |= quiet[:-2] & quiet[2:] & (powers_db(powers[1:-1]) < bar_db + 6)
        return runs(quiet) * self.step_s

    def read(self) -> Readings:
        floor = self._floor if isinstance(self._floor, Missing) else self._floor[0]
        if isinstance(floor, Missing):
            ratio: float | Missing = floor
        elif self._content.verdict[0] == "noise":
            ratio = Missing("There is only noise.")
        else:
            ratio = power_db(10 ** ((self._programme_db - floor) / 10) - 1)
        return {
            "noise_floor_db": floor,
            "snr_db": ratio,
            "silence_count": len(self.silences_s),
            "silence_s": float(np.diff(self.silences_s).sum()),
        }
