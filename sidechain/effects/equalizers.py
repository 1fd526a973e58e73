"""Filters and equalizers."""

from typing import Annotated, ClassVar, Literal

import msgspec
import numpy as np

from sidechain.analysis.meter import Floats, centred_mean, powers_db
from sidechain.analysis.spectrum import Spectrum
from sidechain.effects import biquads, fir
from sidechain.effects.effect import Arguments, Context, Effect, Presets, check_frequency, meaning, within
from sidechain.effects.metering import measured
from sidechain.effects.signal import Signal
from sidechain.errors import SidechainError

MOST_BANDS, MOST_POINTS = 64, 256
THIRD_OCTAVES_HZ = 1000 * 2 ** (np.arange(-15, 13) / 3)

Frequency = Annotated[float, within(5, 96_000)]
_FLAT_Q = 0.5**0.5
_EMPTY_BAND_DB = 55


class _Cut(Effect, frozen=True, kw_only=True):
    frequency_hz: Annotated[float, within(5, 96_000, "where it is 3 dB down")]
    slope_db: Annotated[Literal[6, 12, 18, 24, 36, 48, 72, 96], meaning("per octave")] = 12
    q: Annotated[float, within(0.1, 20, "over 0.71 it resonates")] = _FLAT_Q
    linear_phase: Annotated[bool, meaning("keeps the wave's shape, but rings before a sound as well as after")] = False

    def _cut(self, signal: Signal, *, high: bool) -> Signal:
        rate = signal.sample_rate
        check_frequency("frequency_hz", self.frequency_hz, rate)
        sections = biquads.butterworth(self.slope_db // 6, self.frequency_hz / rate, high=high, q=self.q)
        if not self.linear_phase:
            return biquads.filtered(signal, sections)
        cycles = max(6, self.slope_db / 4) * max(1, self.q)
        return fir.shaped(
            signal, lambda hz: biquads.gains(sections, hz / rate), np.clip(cycles / self.frequency_hz, 0.02, 1)
        )


class HighPass(_Cut, frozen=True, kw_only=True):
    """Cuts the lows (a low cut)."""

    presets: ClassVar[Presets] = {
        "rumble": {"frequency_hz": 30, "slope_db": 24},
        "voice": {"frequency_hz": 80, "slope_db": 18},
    }

    def process(self, signal: Signal, context: Context) -> Signal:
        return self._cut(signal, high=True)


class LowPass(_Cut, frozen=True, kw_only=True):
    """Cuts the highs (a high cut)."""

    def process(self, signal: Signal, context: Context) -> Signal:
        return self._cut(signal, high=False)


class Band(Arguments, frozen=True, kw_only=True):
    frequency_hz: Frequency
    gain_db: Annotated[float, within(-40, 40, "for a bell or a shelf")] = 0.0
    q: Annotated[float, within(0.05, 200)] = _FLAT_Q
    type: Literal["bell", "low_shelf", "high_shelf", "high_pass", "low_pass", "band_pass", "notch"] = "bell"


class ParametricEq(Effect, frozen=True, kw_only=True):
    """Bells, shelves, cuts and notches, up to 64 at once."""

    bands: Annotated[tuple[Band, ...], msgspec.Meta(max_length=MOST_BANDS)]

    presets: ClassVar[Presets] = {
        "voice": {
            "bands": [
                {"type": "high_pass", "frequency_hz": 80},
                {"frequency_hz": 300, "gain_db": -2, "q": 1},
                {"frequency_hz": 3500, "gain_db": 2.5},
            ]
        },
        "telephone": {
            "bands": [{"type": "high_pass", "frequency_hz": 300}, {"type": "low_pass", "frequency_hz": 3400}] * 2
        },
        "air": {"bands": [{"type": "high_shelf", "frequency_hz": 10_000, "gain_db": 3}]},
    }

    def process(self, signal: Signal, context: Context) -> Signal:
        for each in self.bands:
            check_frequency("frequency_hz", each.frequency_hz, signal.sample_rate)
        sections = [
            biquads.band(each.type, each.frequency_hz / signal.sample_rate, each.gain_db, each.q)
            for each in self.bands
            if each.gain_db or each.type not in ("bell", "low_shelf", "high_shelf")
        ]
        return biquads.filtered(signal, sections)


class NotchFilter(Effect, frozen=True, kw_only=True):
    """Takes out one frequency. For mains hum, hum_removal does less harm."""

    frequency_hz: Frequency = 60.0
    q: Annotated[float, within(0.05, 200, "the frequency over the width")] = 10.0

    def process(self, signal: Signal, context: Context) -> Signal:
        band = Band(type="notch", frequency_hz=self.frequency_hz, q=self.q)
        return ParametricEq(bands=(band,)).process(signal, context)


class BassAndTreble(Effect, frozen=True, kw_only=True):
    """Tone controls: a shelf at each end."""

    bass_db: Annotated[float, within(-30, 30)] = 0.0
    treble_db: Annotated[float, within(-30, 30)] = 0.0
    bass_hz: Annotated[float, within(20, 1000, "where half of the gain applies")] = 250.0
    treble_hz: Annotated[float, within(1000, 20_000)] = 3500.0

    def process(self, signal: Signal, context: Context) -> Signal:
        bass = Band(type="low_shelf", frequency_hz=self.bass_hz, gain_db=self.bass_db)
        treble = Band(type="high_shelf", frequency_hz=self.treble_hz, gain_db=self.treble_db)
        return ParametricEq(bands=tuple(each for each in (bass, treble) if each.gain_db)).process(signal, context)


class Point(Arguments, frozen=True, kw_only=True):
    frequency_hz: Frequency
    gain_db: Annotated[float, within(-120, 40)]


class CurveEq(Effect, frozen=True, kw_only=True):
    """Follows a curve through points, with linear phase (a graphic EQ)."""

    points: Annotated[tuple[Point, ...], msgspec.Meta(min_length=1, max_length=MOST_POINTS)]

    def process(self, signal: Signal, context: Context) -> Signal:
        if not any(each.gain_db for each in self.points):
            return signal
        hz, gains_db = np.array(sorted((each.frequency_hz, each.gain_db) for each in self.points)).T
        return fir.shaped(signal, lambda at: 10 ** (np.interp(np.log(at + 1e-3), np.log(hz), gains_db) / 20), 0.17)


def third_octaves_db(spectrum: Spectrum) -> Floats:
    """The level in each of THIRD_OCTAVES_HZ."""
    return powers_db(
        spectrum.band_powers(np.append(THIRD_OCTAVES_HZ / 2 ** (1 / 6), THIRD_OCTAVES_HZ[-1] * 2 ** (1 / 6)))
    )


def matching_curve(own_db: Floats, wanted_db: Floats, amount: float, max_gain_db: float) -> CurveEq:
    """The smooth curve that brings one set of third octaves towards another, at about the same loudness."""
    # A band that either sound lacks, as above a codec's cut-off, holds only noise to raise or nothing to aim at.
    usable = (own_db > own_db.max() - _EMPTY_BAND_DB) & (wanted_db > wanted_db.max() - _EMPTY_BAND_DB)
    if not usable.any():
        raise SidechainError("The two sounds have no frequencies in common, so one cannot be matched to the other.")
    differences = np.interp(THIRD_OCTAVES_HZ, THIRD_OCTAVES_HZ[usable], (wanted_db - own_db)[usable])
    # Single bands differ by the notes that were played; tone is the trend over an octave or so.
    differences = centred_mean(centred_mean(differences, 3), 3)
    gains_db = np.clip(amount * (differences - np.median(differences[usable])), -max_gain_db, max_gain_db)
    gains_db = np.where(own_db > own_db.max() - _EMPTY_BAND_DB, gains_db, np.minimum(gains_db, 0))
    pairs = zip(THIRD_OCTAVES_HZ.tolist(), centred_mean(np.repeat(gains_db, 2), 3)[::2].tolist(), strict=True)
    return CurveEq(points=tuple(Point(frequency_hz=round(hz), gain_db=round(gain, 1)) for hz, gain in pairs))


class MatchEq(Effect, frozen=True, kw_only=True):
    """Gives the audio the tonal balance of a reference."""

    amount: Annotated[float, within(0, 1)] = 1.0
    max_gain_db: Annotated[float, within(0, 30, "up or down")] = 9.0

    second = "reference"

    def passes(self, context: Context) -> int:
        return 2

    def process(self, signal: Signal, context: Context) -> Signal:
        assert context.second is not None
        own, wanted = (measured(each, ["centroid_hz"]) for each in (signal, context.second))
        if wanted.silent:
            raise SidechainError("The reference is silent, so it has no tone to match.")
        if own.silent:
            return signal
        levels_db = (third_octaves_db(each.meter(Spectrum)) for each in (own, wanted))
        return matching_curve(next(levels_db), next(levels_db), self.amount, self.max_gain_db).process(signal, context)
