"""The musical key, by matching the weight of each pitch class against a profile for each key."""

import numpy as np

from sidechain.analysis.meter import Floats, Meter, Missing, Readings, Rig
from sidechain.analysis.partials import STEPS_PER_OCTAVE, Partials

_TONICS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
# Our own weights, from the tonic up: the tonic chord, then the rest of the scale. Minor has both sevenths.
_PROFILES = {
    "major": (5.0, 0.2, 2.2, 0.2, 3.4, 2.2, 0.3, 4.0, 0.2, 2.1, 0.6, 1.6),
    "minor": (5.0, 0.2, 2.0, 3.4, 0.2, 2.2, 0.3, 4.0, 1.9, 0.5, 1.7, 0.9),
}
# What a note's third, fifth and seventh harmonics add, by semitones up.
_OVERTONES = {0: 1.0, 7: 0.25, 4: 0.08, 10: 0.03}
_LEAST_TONAL_SHARE = 0.06
_FEWEST_NOTES = 3


def _standardised(values: Floats) -> Floats:
    centred = values - float(values.mean())
    return centred / (float(np.linalg.norm(centred)) + 1e-30)


_KEYS = [f"{tonic} {mode}" for mode in _PROFILES for tonic in _TONICS]
_TEMPLATES = np.array(
    [
        _standardised(np.sum([share * np.roll(profile, tonic + up) for up, share in _OVERTONES.items()], axis=0))
        for profile in _PROFILES.values()
        for tonic in range(12)
    ]
)


class Key(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._partials = rig.meter(Partials)

    def read(self) -> Readings:
        keys = ("key", "key_confidence")
        shares, fine = self._partials.tonal_shares.values, self._partials.pitch_classes
        if not len(shares):
            return dict.fromkeys(keys, Missing("The audio is too short to have a key."))
        # The tones' mean distance from the semitones is the tuning. The less they agree on it, the less they are notes.
        steps = STEPS_PER_OCTAVE // 12
        tuning = (fine * np.exp(2j * np.pi * np.arange(len(fine)) / steps)).sum() / (fine.sum() + 1e-30)
        if shares.mean() < _LEAST_TONAL_SHARE or abs(tuning) < 0.15:
            return dict.fromkeys(keys, Missing("There are too few steady notes to have a key."))
        centred = np.roll(fine, steps // 2 - round(float(np.angle(tuning)) / (2 * np.pi) * steps))
        chroma = centred.reshape(12, steps) @ np.sin(np.pi * np.arange(steps) / steps) ** 2
        if np.count_nonzero(chroma > 0.33 * chroma.max()) < _FEWEST_NOTES and np.sort(chroma)[-6] < 0.12 * chroma.max():
            return dict.fromkeys(keys, Missing("One or two notes do not make a key."))
        fits = _TEMPLATES @ _standardised(chroma)
        second, best = np.argsort(fits)[-2:]
        confidence = max(0.0, fits[best]) * min(1.0, 0.45 + 4 * (fits[best] - fits[second])) * min(1.0, 2 * abs(tuning))
        return {"key": _KEYS[best], "key_confidence": float(confidence)}
