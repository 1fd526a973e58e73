"""Each step looks at the measurements, and gives the effects that are needed, or None."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sidechain.analysis.findings import BAND_NAMES
from sidechain.analysis.genres import judged_values
from sidechain.analysis.loudness import Loudness
from sidechain.analysis.meter import power_db
from sidechain.analysis.pauses import Pauses
from sidechain.analysis.spectrum import Spectrum
from sidechain.effects import Effect
from sidechain.effects.click_removal import ClickRemoval
from sidechain.effects.clip_fix import ClipFix, clipping_levels
from sidechain.effects.distortion import Bitcrush, Distortion
from sidechain.effects.dynamics import Compressor, DeEsser, Gate
from sidechain.effects.equalizers import Band, HighPass, LowPass, ParametricEq, matching_curve, third_octaves_db
from sidechain.effects.gain import Amplify, FixChannels, RemoveDcOffset
from sidechain.effects.hum_removal import HumRemoval
from sidechain.effects.leveller import Leveller, passages
from sidechain.effects.metering import loudness_db
from sidechain.effects.modulation import Vibrato
from sidechain.effects.noise_reduction import NoiseReduction, noise_in_pauses
from sidechain.mastering.goals import Goal
from sidechain.mastering.hearing import Heard
from sidechain.mastering.results import Step

# Where a voice's bands usually lie against its whole level, in dB: a rule of thumb.
_VOICE_BANDS = {"bass_db": (-16, -3), "upper_mid_db": (-16, -3), "presence_db": (-22, -9), "air_db": (-36, -15)}
_BAND_FILTERS = {
    "sub_db": Band(type="low_shelf", frequency_hz=55),
    "bass_db": Band(frequency_hz=115, q=0.8),
    "low_mid_db": Band(frequency_hz=350, q=0.9),
    "upper_mid_db": Band(frequency_hz=1100, q=0.8),
    "presence_db": Band(frequency_hz=3400, q=0.9),
    "air_db": Band(type="high_shelf", frequency_hz=6500),
}
_EMPTY_BAND_DB = 14
_CREST_PER_PEAK_DB = 0.6  # compression lowers the level along with the peaks


@dataclass(frozen=True)
class Planner:
    name: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()
    """The measures that it reads, besides the levels."""

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        raise NotImplementedError

    def step(self, why: str, *effects: Effect) -> Step:
        return Step(self.name, why, effects)


def _level_db(heard: Heard) -> float:
    """The loudness as the RMS level of one channel."""
    return (loudness_db(heard.analysis) or 0) - 3 * (heard.signal.channels > 1)


def _band_db(heard: Heard, low_hz: float, high_hz: float) -> float:
    """A band's share of the whole, DC aside."""
    if heard.timbre.silent:
        return -np.inf
    spectrum = heard.timbre.meter(Spectrum)
    return power_db(spectrum.band_powers(np.array([low_hz, high_hz]))[0]) - power_db(spectrum.powers.sum())


class Clipping(Planner):
    name, needs = "clipping", ("clipped_samples",)

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        count = heard["clipped_samples"] or 0
        room_db = goal.ceiling_db - (heard["peak_db"] or 0) + (heard[goal.measure] or 0) - (goal.level or 0)
        # Music is often clipped on purpose, and rebuilt peaks that the limiter must take down again only pump.
        if heard.content_type == "music" and room_db < 2:
            return None
        if count < 6 or np.isinf(clipping_levels(heard.signal)).all():
            return None
        return self.step(f"{count:.0f} samples are cut flat.", ClipFix())


class Channels(Planner):
    name, needs = "channels", ("balance_db", "correlation")

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        if heard.signal.channels != 2:
            return None
        if abs(balance_db := heard["balance_db"] or 0) > (24 if goal.is_speech else 40):
            fix = FixChannels(use="right" if balance_db > 0 else "left")
            return self.step(f"Only the {fix.use} channel has sound.", fix)
        if goal.is_speech and (heard["correlation"] or 0) < -0.7:
            return self.step("The channels cancel in mono.", FixChannels(use="inverted_right"))
        return None


class Clicks(Planner):
    name, needs = "clicks", ("click_count",)

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        count = heard["click_count"]
        return self.step(f"It has {count:.0f} click{'s' * (count > 1)}.", ClickRemoval()) if count else None


class Hum(Planner):
    name, needs = "hum", ("hum_hz", "hum_db")

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        hz, under_db = heard["hum_hz"], _level_db(heard) - (heard["hum_db"] or 0)
        if hz is None or under_db > 55:
            return None
        effect = HumRemoval(frequency_hz=hz, harmonics=64 if under_db < 15 else 32)
        return self.step(f"Mains hum at {hz:g} Hz is at {heard['hum_db']:.0f} dBFS.", effect)


class Dc(Planner):
    name, needs = "dc", ("dc_offset",)

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        offset = heard["dc_offset"] or 0
        if power_db(offset**2) < (heard["rms_db"] or 0) - (45 if goal.is_speech else 30):
            return None
        return self.step(f"The wave is off centre by {100 * abs(offset):.2g}% of full scale.", RemoveDcOffset())


@dataclass(frozen=True)
class Rumble(Planner):
    name = "rumble"
    voice_hz: float = 65
    """Music, and anything with an LFE channel, is cut at 20 Hz."""
    over_db: float = -30
    in_music: bool = True

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        hz, bar_db = (
            (self.voice_hz, self.over_db)
            if goal.is_speech and heard.signal.channels <= 2
            else (20, max(-22, self.over_db))
        )
        share_db = _band_db(heard, -np.inf, 0.8 * hz)
        if share_db < bar_db or not (goal.is_speech or self.in_music):
            return None
        # With linear phase the wave keeps its shape, and its peaks do not grow.
        cut = HighPass(frequency_hz=hz, slope_db=24, linear_phase=True)
        return self.step(f"What lies under {0.8 * hz:.0f} Hz is only {-share_db:.0f} dB down.", cut)


@dataclass(frozen=True)
class Noise(Planner):
    name, needs = "noise", ("noise_floor_db", "snr_db")
    wanted_snr_db: float
    most_db: float

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        snr_db, reduction_db = heard["snr_db"], goal.noise_reduction_db
        if snr_db is None:
            return None
        if reduction_db is None:
            # What lies briefly and not far under music is more likely its own bed or reverb than noise.
            if not goal.is_speech and snr_db < 30 and np.diff(heard.analysis.meter(Pauses).pauses_s).max() < 1:
                return None
            reduction_db = min(self.most_db, round(self.wanted_snr_db - snr_db))
            reduction_db *= reduction_db >= 3
        if not reduction_db or (noise := noise_in_pauses(heard.signal, heard.analysis)) is None:
            return None
        why = f"The noise in the pauses is {snr_db:.0f} dB under the programme."
        return Step(self.name, why, (NoiseReduction(reduction_db=float(reduction_db)),), noise)


@dataclass(frozen=True)
class QuietPauses(Planner):
    """For a spec with a limit on the noise between words, where noise reduction alone did not reach it."""

    name, needs = "pauses", ("noise_floor_db", "snr_db")
    under_rms_db: float

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        snr_db, floor_db = heard["snr_db"], heard["noise_floor_db"]
        # Under 24 dB a gate would take the ends of words along with the noise.
        if snr_db is None or floor_db is None or snr_db < 24 or goal.noise_reduction_db == 0:
            return None
        reduction_db = float(min(18, math.ceil(floor_db - (heard["rms_db"] or 0) + self.under_rms_db)))
        if reduction_db <= 0:
            return None
        gate = Gate(
            threshold_db=round(floor_db + 18), reduction_db=reduction_db, hysteresis_db=2, attack_ms=30, hold_ms=60
        )
        return self.step(f"The pauses are still only {snr_db:.0f} dB under the voice.", gate)


@dataclass(frozen=True)
class Levelling(Planner):
    name = "levelling"
    leveller: Leveller
    over_db: float = 3

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        spread_db = passages(heard.analysis.meter(Loudness), self.leveller.passage_s).spread_db
        return self.step(f"Passages differ by {spread_db:.0f} dB.", self.leveller) if spread_db > self.over_db else None


@dataclass(frozen=True)
class Tone(Planner):
    name = "tone"
    most_db: float

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        if heard.timbre.silent:
            return None
        if goal.reference_db is not None:
            curve = matching_curve(third_octaves_db(heard.timbre.meter(Spectrum)), goal.reference_db, 1, 9)
            largest_db = max(abs(each.gain_db) for each in curve.points)
            return (
                self.step(f"It differs from the reference by up to {largest_db:g} dB.", curve)
                if largest_db > 0.5
                else None
            )
        ranges = goal.genre.ranges if goal.genre else _VOICE_BANDS if goal.is_speech else {}
        shares, bands, faults = judged_values(heard.timbre.measurement, 0), [], []
        for key, band in _BAND_FILTERS.items():
            if key in ranges and key in shares and band.frequency_hz < 0.35 * heard.signal.sample_rate:
                short_db = float(np.clip(shares[key], *ranges[key])) - shares[key]
                short_db /= max(0.3, 1 - 10 ** (shares[key] / 10))  # the whole moves along with a large band
                if abs(short_db) > 1 and short_db < _EMPTY_BAND_DB:  # an empty band has only noise to raise
                    gain_db = round(float(np.clip(short_db, -self.most_db, self.most_db)), 1)
                    bands.append(Band(type=band.type, frequency_hz=band.frequency_hz, q=band.q, gain_db=gain_db))
                    faults.append(f"too {'little' if short_db > 0 else 'much'} {BAND_NAMES[key]}")
        why = f"For {goal.genre.name if goal.genre else 'a voice'}, it has {' and '.join(faults)}."
        return self.step(why, ParametricEq(bands=tuple(bands))) if bands else None


@dataclass(frozen=True)
class Sibilance(Planner):
    name = "sibilance"
    most_db: float

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        if heard.signal.sample_rate < 12_000 or (share_db := _band_db(heard, 5000, 11_000)) < -19:
            return None
        effect = DeEsser(threshold_db=max(-100, round(_level_db(heard) - 7, 1)), reduction_db=self.most_db)
        return self.step(f"The S sounds, at 5 to 11 kHz, hold {100 * 10 ** (share_db / 10):.0f}% of the power.", effect)


@dataclass(frozen=True)
class Compression(Planner):
    """Takes down the peaks that would leave the limiter too much to do."""

    name = "compression"
    most_ratio: float
    least_ratio: float = 1
    left_to_limiter_db: float = 2.5
    attack_ms: float = 4
    release_ms: float = 120

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        level, peak_db = heard[goal.measure], heard["true_peak_db"]
        if level is None or peak_db is None or goal.level is None:
            return None
        threshold_db = _level_db(heard) + 5
        excess_db = (peak_db - level) - (goal.ceiling_db - goal.level)
        over_db = max(1, peak_db - threshold_db)
        ratio = over_db / max(0.1, over_db - (excess_db - self.left_to_limiter_db) / _CREST_PER_PEAK_DB)
        ratio = round(float(np.clip(ratio, self.least_ratio, self.most_ratio)), 1)
        if ratio < 1.2:
            return None
        compressor = Compressor(
            threshold_db=round(threshold_db, 1),
            ratio=ratio,
            knee_db=8,
            attack_ms=self.attack_ms,
            release_ms=self.release_ms,
            lookahead_ms=min(3, self.attack_ms),
        )
        return self.step(f"The peaks are {peak_db - level:.0f} dB over the level.", compressor)


class Lofi(Planner):
    name = "lofi"

    def plan(self, heard: Heard, goal: Goal) -> Step:
        return self.step(
            "Worn tape and an old sampler.",
            Amplify(gain_db=round(-16 - _level_db(heard), 1)),
            Vibrato(rate_hz=0.55, depth_cents=8),
            Distortion(drive_db=6, shape="tube", output_db=-3),
            Bitcrush(bits=9),
            HighPass(frequency_hz=70),
            LowPass(frequency_hz=min(5000, round(0.35 * heard.signal.sample_rate)), slope_db=18),
        )
