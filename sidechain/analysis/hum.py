"""Mains hum: tones at multiples of 50 or 60 Hz that never stop and never change in level."""

from functools import cached_property

import numpy as np

from sidechain.analysis.meter import Floats, Meter, Missing, Readings, Rig, power_db, vertex
from sidechain.analysis.partials import Partials

MAINS_HZ = (50.0, 60.0)
QUIETEST_DB = -90
_FEWEST_FRAMES = 4
_DRIFT = 0.006  # how far a grid's or a tape's frequency may be off; the nearest notes are 2% away
_PROMINENCE = 8.0
_STEADINESS = 1.6


class Hum(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._partials = rig.meter(Partials)

    @cached_property
    def found(self) -> tuple[float, float] | Missing:
        """The mains' frequency, and the mean square of its harmonics."""
        spectra = np.array([each for each in self._partials.low_spectra if each[3:].sum() > 1e-13])
        if len(spectra) < _FEWEST_FRAMES:
            return Missing("The audio is too short to tell hum from a note: this needs 1.2 s.")
        # Whatever else is going on, hum is what is left in each bin's quieter moments.
        low, typical = np.percentile(spectra, (12, 35), axis=0) + 1e-20
        candidates = [(mains, self._harmonics(mains, low, typical)) for mains in MAINS_HZ]
        mains, harmonics = max(candidates, key=lambda each: (sum(each[1].values()), len(each[1])))
        power = sum(harmonics.values())
        # A note on 100 or 120 Hz has the same partials as a rectifier's buzz, but is the main thing heard.
        in_background = power < 0.25 * np.percentile(self._partials.powers.values, 90)
        is_mains = 1 in harmonics or (in_background and (2 in harmonics or (3 in harmonics and len(harmonics) > 1)))
        return (mains, power) if is_mains and power_db(power) > QUIETEST_DB else Missing("No mains hum was found.")

    def _harmonics(self, mains: float, low: Floats, typical: Floats) -> dict[int, float]:
        bin_hz, logs, found = self._partials.bin_hz, np.log(typical), {}
        for number in range(1, int((len(typical) - 14) * bin_hz / mains / (1 + _DRIFT))):
            near = round(number * mains / bin_hz)
            at = near - 1 + int(typical[near - 1 : near + 2].argmax())
            hz = (at + float(vertex(*(logs[at + each, None] for each in (-1, 0, 1)))[0][0])) * bin_hz
            sides = max(np.median(typical[max(0, at - 7) : at - 2]), np.median(typical[at + 3 : at + 8]))
            on_pitch = abs(hz - number * mains) < 0.15 + _DRIFT * number * mains
            # The noise under a weak line makes it flicker, and that much is allowed for.
            steady = typical[at] < low[at] * (_STEADINESS + 2 * np.sqrt(sides / typical[at]))
            if on_pitch and steady and typical[at] > _PROMINENCE * sides:
                found[number] = float(typical[at - 2 : at + 3].sum())
        return found

    def read(self) -> Readings:
        if isinstance(self.found, Missing):
            return {"hum_hz": self.found, "hum_db": self.found}
        return {"hum_hz": self.found[0], "hum_db": power_db(self.found[1])}
