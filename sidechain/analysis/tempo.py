"""Tempo from the autocorrelation of the onsets, and beats by dynamic programming (Ellis's method)."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis import _kernels
from sidechain.analysis.meter import Floats, Meter, Missing, Readings, Rig, centred_mean
from sidechain.analysis.onsets import Onsets

SLOWEST_BPM, FASTEST_BPM = 45.0, 205.0
FEWEST_ONSETS = 4

_LIKELIEST_BPM, _PRIOR_OCTAVES = 116.0, 0.8
_LONGEST_LAG_S = 12.0
_CHUNK_S = 40.0
_SPECTRUM_SIZE = 1 << 15
_STIFFNESS = 300.0
_BEATS, _ODD_BEATS, _BARS = (1, 2, 3, 4), (1, 3, 5, 7), (4, 8, 16)
_HALVES, _THIRDS, _QUARTERS = (0.5, 1.5, 2.5, 3.5), (1 / 3, 2 / 3, 4 / 3, 5 / 3), (0.25, 0.75)


class _Rhythm:
    """How a flux repeats."""

    def __init__(self, flux: Floats, step_s: float) -> None:
        blurred = centred_mean(centred_mean(flux, 3), 3)
        strength = blurred - centred_mean(blurred, 101)
        self.size = float(strength.std()) + 1e-20
        self.strength = strength / self.size
        """The flux, a little blurred for loose playing, less its local mean, in standard deviations."""
        chunks = np.array_split(self.strength, max(1, round(len(flux) * step_s / _CHUNK_S)))
        self.lags = min(round(_LONGEST_LAG_S / step_s), len(flux) * 4 // 5)
        size = 1 << (len(chunks[0]) + self.lags).bit_length()
        correlation = np.fft.irfft(sum(np.abs(np.fft.rfft(chunk, size)) ** 2 for chunk in chunks))[: self.lags]
        self._correlation = correlation / (float(correlation[0]) + 1e-20) / (1 - np.arange(self.lags) / len(chunks[0]))

    def repeats(self, periods: Floats, multiples: Sequence[float]) -> Floats:
        """For each period, the mean correlation at those of its multiples that the audio is long enough for."""
        lags = np.outer(multiples, periods)
        known = lags < self.lags - 1
        values = np.interp(lags, np.arange(self.lags), self._correlation)
        means: Floats = (values * known).sum(axis=0) / np.maximum(1, known.sum(axis=0))
        return means

    def lines(self, periods: Floats) -> Floats:
        """The flux's spectrum at each period, 0 to 1. Correlation favours multiples of the beat; this, its parts."""
        lines: Floats = np.interp(_SPECTRUM_SIZE / periods, np.arange(len(self._spectrum)), self._spectrum)
        return lines

    @cached_property
    def _spectrum(self) -> Floats:
        tapered = self._correlation * np.cos(np.pi / 2 * np.arange(self.lags) / self.lags) ** 2
        spectrum: Floats = np.sqrt(np.maximum(np.fft.rfft(tapered, _SPECTRUM_SIZE).real - tapered[0] / 2, 1e-20))
        return spectrum / float(spectrum.max())

    def at(self, period: float, multiples: Sequence[float]) -> float:
        return float(self.repeats(np.array([period]), multiples)[0])

    def is_twice_as_fast(self, period: float) -> bool:
        """Whether it is equal pulses, two to the period, with nothing between them."""
        halves = self.at(period, _HALVES)
        return halves > max(0.4, 0.88 * self.at(period, _BEATS)) and self.at(period, _QUARTERS) < 0.4 * halves


class Tempo(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._onsets = rig.meter(Onsets)
        self._bpm_steps = 60 / self._onsets.step_s  # a tempo times its period in steps

    @cached_property
    def _rhythm(self) -> _Rhythm:
        return _Rhythm(self._onsets.flux, self._onsets.step_s)

    @cached_property
    def _pulse(self) -> tuple[float, float] | Missing:
        """The period in steps, and the confidence."""
        if len(self._onsets.steps) < FEWEST_ONSETS:
            return Missing(f"A tempo needs at least {FEWEST_ONSETS} onsets.")
        rhythm, bass = self._rhythm, _Rhythm(self._onsets.bass_flux, self._onsets.step_s)
        tempos = np.geomspace(SLOWEST_BPM, FASTEST_BPM, 1200)
        periods = self._bpm_steps / tempos
        beats, bars = rhythm.repeats(periods, _BEATS), rhythm.repeats(periods, _BARS)
        # A beat divides in two or three; three sixteenths, which syncopation makes repeat as well, do not.
        divisions = np.maximum(rhythm.repeats(periods, _HALVES), rhythm.repeats(periods, _THIRDS))
        scores = beats + 0.7 * bars + 0.3 * np.clip(divisions, 0, np.maximum(beats, 0) / 2)
        # At twice the true tempo every other beat is empty.
        scores *= np.interp(
            rhythm.repeats(periods, _ODD_BEATS) / np.maximum(beats, 0.01), (0, 0.2, 0.8), (0.15, 0.55, 1)
        )
        scores *= 1 + 0.3 * rhythm.lines(periods) + 0.15 * (rhythm.lines(periods / 2) + rhythm.lines(periods / 4))
        scores *= np.exp(-0.5 * (np.log2(tempos / _LIKELIEST_BPM) / _PRIOR_OCTAVES) ** 2)
        best = int(np.argmax(scores * (periods < len(rhythm.strength) / 3)))
        period, pulse = float(periods[best]), float(max(beats[best], (beats[best] + bars[best]) / 2))
        if pulse < 0.06 + 1.15 / np.sqrt(len(self._onsets.steps)):  # what chance gives
            return Missing("The onsets do not fall on a steady pulse.")
        # A metronome, or a kick on every beat, is the beat however fast it is.
        has_kick = bass.size > 0.1 * rhythm.size
        if 2 * tempos[best] <= FASTEST_BPM and (bass if has_kick else rhythm).is_twice_as_fast(period):
            period /= 2
        nearby = period * np.linspace(0.99, 1.01, 401)
        multiples = range(1, max(2, int((rhythm.lags - 1) / nearby[-1])))
        return float(nearby[rhythm.repeats(nearby, multiples).argmax()]), min(1.0, 1.25 * pulse)

    @property
    def has_strong_beat(self) -> bool:
        """Too regular, for too long, to be speech."""
        if isinstance(self._pulse, Missing) or len(self._onsets.steps) < 12:
            return False
        return self._rhythm.at(self._pulse[0], _BEATS) > 0.4 and self._rhythm.at(self._pulse[0], _ODD_BEATS) > 0.2

    @cached_property
    def beat_steps(self) -> NDArray[np.intp]:
        if isinstance(self._pulse, Missing):
            return np.empty(0, np.intp)
        period, strength = self._pulse[0], self._rhythm.strength
        score, before = np.empty(len(strength)), np.empty(len(strength), np.int64)
        _kernels.best_beat_chain(np.maximum(strength, 0) + 0.1, period, _STIFFNESS, score, before)
        chain = [int(score.argmax())]
        while before[chain[-1]] >= 0:
            chain.append(int(before[chain[-1]]))
        # Each beat moves to the flux's own peak, which the blur may have shifted by a step.
        around = np.clip(np.array(chain[::-1])[:, None] + np.array([0, -1, 1]), 0, len(strength) - 1)
        beats = around[np.arange(len(chain)), self._onsets.flux[around].argmax(axis=1)]
        first, last = self._onsets.steps[[0, -1]]
        inside: NDArray[np.intp] = beats[(beats > first - period / 4) & (beats < last + period / 4)]
        return inside

    @property
    def beats_s(self) -> Floats:
        return self._onsets.seconds(self.beat_steps)

    @property
    def beat_confidences(self) -> Floats:
        """For each beat, how clearly something starts on it."""
        return np.clip(self._rhythm.strength[self.beat_steps] / 2.5, 0, 1) if len(self.beat_steps) else np.empty(0)

    def read(self) -> Readings:
        if isinstance(self._pulse, Missing):
            return {"beat_count": 0} | dict.fromkeys(("tempo_bpm", "tempo_confidence", "beat_confidence"), self._pulse)
        period, confidence = self._pulse
        return {
            "tempo_bpm": self._bpm_steps / period,
            "tempo_confidence": confidence,
            "beat_count": len(self.beat_steps),
            "beat_confidence": float(self.beat_confidences.sum()) / max(1, len(self.beat_steps)),
        }
