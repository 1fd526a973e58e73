"""Effects whose gain follows a level. All channels get the same gain, so the stereo image stays put."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.effects import _gains, cells, fir
from sidechain.effects.effect import Context, Effect, Presets, amplitude, check_frequency, meaning, within
from sidechain.effects.metering import loudness_db, measured
from sidechain.effects.signal import Signal

_RMS_MS = 10
_SIBILANCE_UNDER_LOUDNESS_DB = 9
_CONTROL_UNDER_LOUDNESS_DB = 18


class _Rms:
    def __init__(self, sample_rate: int, time_constant_ms: float = _RMS_MS) -> None:
        self._smoothed = cells.Follower(sample_rate, time_constant_ms, 0)

    def __call__(self, block: Samples) -> Samples:
        return np.sqrt(self._smoothed(cells.powers(block)))


class _Switch:
    """Turns levels into a position from 0 to 1. It hears `ahead` cells early, to be fully on when a sound begins."""

    def __init__(
        self, rate: int, opens_db: float, closes_db: float, attack_ms: float, hold_ms: float, release_ms: float
    ):
        self.ahead = max(1, round(cells.count(attack_ms, rate)))
        self._levels = amplitude(opens_db), amplitude(closes_db)
        self._times = 1 / self.ahead, self.ahead + cells.count(hold_ms, rate), 1 / max(1, cells.count(release_ms, rate))

    def steering(self, level: cells.Steering, off_db: float, on_db: float) -> cells.Steering:
        state = np.zeros(2)

        def gains_db(heard: Samples) -> Samples:
            positions = level(heard)
            _gains.switch(positions, *self._levels, *self._times, state)
            return np.float32(off_db) + positions * np.float32(on_db - off_db)

        return gains_db


class Compressor(Effect, frozen=True, kw_only=True):
    """Turns down what is over the threshold."""

    threshold_db: Annotated[float, within(-80, 0)] = -18.0
    ratio: Annotated[float, within(1, 100)] = 3.0
    knee_db: Annotated[float, within(0, 30, "the width of the bend around the threshold")] = 6.0
    attack_ms: Annotated[float, within(0, 500)] = 10.0
    release_ms: Annotated[float, within(1, 5000)] = 150.0
    lookahead_ms: Annotated[float, within(0, 100)] = 0.0
    makeup_db: Annotated[float, within(-30, 60)] = 0.0
    detector: Literal["peak", "rms"] = "peak"

    presets: ClassVar[Presets] = {
        "gentle": {"threshold_db": -18, "ratio": 1.8, "knee_db": 12, "attack_ms": 20, "release_ms": 250},
        "voice": {"threshold_db": -20, "ratio": 3, "attack_ms": 5, "release_ms": 120, "lookahead_ms": 3},
        "vocal": {"threshold_db": -22, "ratio": 4, "attack_ms": 8, "release_ms": 90, "makeup_db": 4},
        "drums": {"threshold_db": -16, "ratio": 4, "knee_db": 2, "attack_ms": 25, "release_ms": 80},
        "bass": {"threshold_db": -20, "ratio": 4, "attack_ms": 15, "release_ms": 220},
        "glue": {"threshold_db": -20, "ratio": 2, "attack_ms": 30, "release_ms": 200, "detector": "rms"},
    }

    def process(self, signal: Signal, context: Context) -> Signal:
        rate, knee = signal.sample_rate, max(self.knee_db, 1e-3)

        def make_steering() -> cells.Steering:
            level = _Rms(rate) if self.detector == "rms" else cells.peaks
            follow = cells.Follower(rate, self.attack_ms, self.release_ms)

            def gains_db(heard: Samples) -> Samples:
                over = np.maximum(cells.decibels(level(heard)) - np.float32(self.threshold_db - knee / 2), 0)
                in_knee = np.minimum(over, np.float32(knee))
                excess = in_knee * in_knee / np.float32(2 * knee) + (over - in_knee)
                return np.float32(self.makeup_db) - follow(excess * np.float32(1 - 1 / self.ratio))

            return gains_db

        return cells.steered(signal, make_steering, ahead=max(1, round(cells.count(self.lookahead_ms, rate))))


class Gate(Effect, frozen=True, kw_only=True):
    """Turns down what is under the threshold. It opens ahead of each sound, so no attack is lost."""

    threshold_db: Annotated[float, within(-100, 0, "the peak level that opens it")] = -40.0
    reduction_db: Annotated[float, within(0, 120)] = 40.0
    hysteresis_db: Annotated[float, within(0, 24, "it closes this far under the threshold")] = 4.0
    attack_ms: Annotated[float, within(0, 500)] = 5.0
    hold_ms: Annotated[float, within(0, 5000)] = 80.0
    release_ms: Annotated[float, within(1, 5000)] = 150.0

    presets: ClassVar[Presets] = {
        "voice": {"threshold_db": -42, "reduction_db": 14, "attack_ms": 20, "hold_ms": 200, "release_ms": 250},
        "drums": {"threshold_db": -28, "reduction_db": 60, "attack_ms": 1, "hold_ms": 40, "release_ms": 80},
    }

    def process(self, signal: Signal, context: Context) -> Signal:
        levels_db = self.threshold_db, self.threshold_db - self.hysteresis_db
        switch = _Switch(signal.sample_rate, *levels_db, self.attack_ms, self.hold_ms, self.release_ms)
        return cells.steered(signal, lambda: switch.steering(cells.peaks, -self.reduction_db, 0), ahead=switch.ahead)


class Duck(Effect, frozen=True, kw_only=True):
    """Turns the audio down while the control sounds, as for music under a voice. It is down before the first word."""

    reduction_db: Annotated[float, within(0, 120)] = 12.0
    threshold_db: Annotated[
        Annotated[float, within(-100, 0)] | None, meaning("RMS; by default 18 dB under the control's loudness")
    ] = None
    attack_ms: Annotated[float, within(0, 5000)] = 250.0
    hold_ms: Annotated[float, within(0, 10_000, "shorter pauses stay ducked")] = 600.0
    release_ms: Annotated[float, within(1, 10_000)] = 600.0

    second = "control"

    def process(self, signal: Signal, context: Context) -> Signal:
        assert context.second is not None
        threshold_db, rate = self.threshold_db, signal.sample_rate
        if threshold_db is None:
            analysis = measured(context.second, ["lufs", "rms_db"])
            if analysis.silent or (level_db := loudness_db(analysis)) is None:
                context.note("The control is silent, so nothing was ducked.")
                return signal
            threshold_db = level_db - _CONTROL_UNDER_LOUDNESS_DB
        switch = _Switch(rate, threshold_db, threshold_db - 3, self.attack_ms, self.hold_ms, self.release_ms)
        return cells.steered(
            signal, lambda: switch.steering(_Rms(rate), 0, -self.reduction_db), ahead=switch.ahead, key=context.second
        )


class DeEsser(Effect, frozen=True, kw_only=True):
    """Turns down the treble alone, and only while an S is too loud."""

    frequency_hz: Annotated[float, within(2000, 16_000, "it works above this")] = 4500.0
    threshold_db: Annotated[
        Annotated[float, within(-100, 0)] | None, meaning("the treble's RMS; by default 9 dB under the loudness")
    ] = None
    ratio: Annotated[float, within(1, 20)] = 4.0
    reduction_db: Annotated[float, within(0, 30, "at most")] = 10.0

    presets: ClassVar[Presets] = {
        "gentle": {"ratio": 2, "reduction_db": 5},
        "strong": {"ratio": 10, "reduction_db": 16},
    }

    def passes(self, context: Context) -> int:
        return 1 + (self.threshold_db is None)

    def process(self, signal: Signal, context: Context) -> Signal:
        rate, threshold_db = signal.sample_rate, self.threshold_db
        check_frequency("frequency_hz", self.frequency_hz, rate)
        if threshold_db is None:
            threshold_db = (loudness_db(measured(signal, ["lufs", "rms_db"])) or 0) - _SIBILANCE_UNDER_LOUDNESS_DB
        # With linear phase, the treble can be taken from the whole without a ripple where the two meet.
        margin = math.ceil(2.2 * rate / self.frequency_hz)
        taps = -fir.low_pass(np.arange(-margin, margin + 1), self.frequency_hz / rate, margin + 1, 5.0)
        taps[margin] += 1

        def make_steering() -> cells.Steering:
            level, follow = _Rms(rate, 2), cells.Follower(rate, 1, 25)

            def gains_db(heard: Samples) -> Samples:
                excess = cells.decibels(level(fir.correlated(heard, taps))) - np.float32(threshold_db)
                return -follow(np.clip(excess * np.float32(1 - 1 / self.ratio), 0, np.float32(self.reduction_db)))

            return gains_db

        def change(span: Samples, knots: Samples) -> Samples:
            whole = span[:, margin:-margin]
            return whole + cells.ramped(fir.correlated(span, taps), knots - 1) if knots.min() < 1 else whole

        return cells.steered(signal, make_steering, ahead=math.ceil(cells.count(3, rate)), margin=margin, change=change)
