"""Where notes and hits begin, from the rise of the spectrum in bands (spectral flux)."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis import frames
from sidechain.analysis.meter import Floats, Meter, Missing, Readings, Rig, Track, centred_mean, powers_db
from sidechain.audio.buffer import Samples

TRANSIENT_DB = 6.0  # an onset is a transient if the level jumps by this much within 30 ms

_FRAME_S, _STEP_S = 0.022, 0.01
_MEMORY = 4  # a band must rise over the last few frames: a low note's waveform makes it flutter
_BASS_HZ = 120
_LEAST_RISE = 0.06  # of the sum of the bands


def _largest_near(values: Floats, reach: int) -> Floats:
    largest = values.copy()
    for shift in range(1, reach + 1):
        np.maximum(largest[shift:], values[:-shift], out=largest[shift:])
        np.maximum(largest[:-shift], values[shift:], out=largest[:-shift])
    return largest


class Onsets(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        size, hop = frames.fast_size(_FRAME_S * self.sample_rate), round(_STEP_S * self.sample_rate)
        self.step_s = hop / self.sample_rate
        self._window = frames.unit_power(frames.hann(size))
        self._framer = frames.Framer(self.channels, size, hop, lead=size // 2)
        edges_hz = np.geomspace(45, min(14_000, self.sample_rate / 2), 26)
        self._edges = np.unique(np.maximum(1, np.rint(edges_hz * size / self.sample_rate).astype(int)))
        self._recent = np.zeros((_MEMORY, len(self._edges) - 1), np.float32)
        self._bass_bands = int(np.count_nonzero(self._edges < _BASS_HZ * size / self.sample_rate))
        self._flux, self._bass_flux, self._loudness, self._powers = Track(), Track(), Track(), Track()

    def feed(self, block: Samples) -> None:
        powers = frames.powers(self._framer.push(block), self._window, self._framer.hop)
        bands = np.add.reduceat(powers[:, : self._edges[-1]], self._edges[:-1], axis=1)
        # The fourth root is close to loudness, and unlike a logarithm needs no reference level.
        heard = np.concatenate([self._recent, np.sqrt(np.sqrt(bands))])
        before = np.maximum(np.maximum(heard[:-4], heard[1:-3]), heard[2:-2])
        rises = np.maximum(heard[_MEMORY:] - before, 0)
        self._flux.extend(rises.sum(axis=1))
        self._bass_flux.extend(rises[:, : self._bass_bands].sum(axis=1))
        self._loudness.extend(heard[_MEMORY:].sum(axis=1))
        self._powers.extend(bands.sum(axis=1))
        self._recent = heard[-_MEMORY:]

    @property
    def flux(self) -> Floats:
        """How much is starting, at each step."""
        return self._flux.values

    @property
    def bass_flux(self) -> Floats:
        return self._bass_flux.values

    @cached_property
    def steps(self) -> NDArray[np.intp]:
        """The step of each onset."""
        flux, loudness = self.flux, self._loudness.values
        if not len(flux):
            return np.empty(0, np.intp)
        bar = 1.3 * centred_mean(flux, 41) + _LEAST_RISE * loudness + 0.02 * loudness.max()
        peaks = np.flatnonzero((flux > bar) & (flux >= _largest_near(flux, 3)))
        # Cutting a sound off splatters into other bands too, but leaves it quieter.
        powers = np.pad(self._powers.values, 4)
        return peaks[np.maximum(powers[peaks + 6], powers[peaks + 7]) + powers[peaks + 4] > 1.1 * powers[peaks + 1]]

    def seconds(self, steps: NDArray[np.intp]) -> Floats:
        """When the sounds began whose flux peaks at `steps`, which is about half a step later."""
        return np.maximum(0, (steps - 0.5) * self.step_s)

    @cached_property
    def confidences(self) -> Floats:
        """For each onset, how much of the sound there is new."""
        return np.minimum(1, 2 * self.flux[self.steps] / self._loudness.values[self.steps])

    @cached_property
    def jumps_db(self) -> Floats:
        """For each onset, the rise in level, up to 40 dB."""
        powers, at = np.pad(self._powers.values, 5), self.steps + 5
        after = np.max([powers[at + shift] for shift in (-1, 0, 1)], axis=0)
        before = np.mean([powers[at - shift] for shift in (3, 4, 5)], axis=0)
        return np.minimum(40, powers_db(after) - powers_db(before))

    def read(self) -> Readings:
        sharp = self.jumps_db >= TRANSIENT_DB
        no_onsets, no_transients = Missing("Nothing begins clearly."), Missing("No onset is a jump in level.")
        return {
            "onset_count": len(self.steps),
            "onset_confidence": float(self.confidences.mean()) if len(self.steps) else no_onsets,
            "transient_count": int(sharp.sum()),
            "transient_db": float(np.median(self.jumps_db[sharp])) if sharp.any() else no_transients,
            "transient_confidence": float(self.confidences[sharp].mean()) if sharp.any() else no_transients,
        }
