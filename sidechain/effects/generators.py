"""Signals made from nothing. The same arguments always give the same samples."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

import numpy as np

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import biquads
from sidechain.effects.effect import Generator, Presets, amplitude, check_frequency, meaning, within
from sidechain.effects.gain import scaled
from sidechain.effects.oscillator import Waveform, sine, wave
from sidechain.effects.signal import Blocks, Signal
from sidechain.errors import SidechainError

_Frequency = Annotated[float, within(0.01, 384_000)]
_Peak = Annotated[float, within(-120, 0)]
_Shape = Annotated[Waveform, meaning("free of aliases, so a square or sawtooth overshoots by up to 2 dB")]

_KEYS = "123A456B789C*0#D"
_ROWS_HZ, _COLUMNS_HZ = (697, 770, 852, 941), (1209, 1336, 1477, 1633)
_LETTERS = str.maketrans("abcdefghijklmnopqrstuvwxyz", "22233344455566677778889999", " -().+")
_MOST_DIGITS = 10_000
_LOWEST_NOISE_HZ = 10
_PARTIALS = {  # frequencies, and the time in which they fall by 60 dB
    "click": ((1000, 2700), 0.03),
    "beep": ((880,), 0.15),
    "wood": ((820, 1930, 3100), 0.06),
    "cowbell": ((540, 800, 1620, 2400), 0.25),
}


def generate(generator: Generator, frames: int, sample_rate: int, channels: int = 1) -> Signal:
    return generator.generate(Signal(sample_rate, channels, 0, lambda start, end: []).part(0, frames))


def _in_every_channel(silence: Signal, make: Callable[[int, int], Samples]) -> Signal:
    def read(start: int, end: int) -> Blocks:
        for first in range(start, end, BLOCK_FRAMES):
            mono = make(first, min(end, first + BLOCK_FRAMES))
            yield np.broadcast_to(mono, (silence.channels, len(mono)))

    return replace(silence, read=read)


def _positions(start: int, end: int) -> Floats:
    return np.arange(start, end, dtype=np.float64)


class Silence(Generator, frozen=True, kw_only=True):
    """Digital silence."""

    def generate(self, silence: Signal) -> Signal:
        return silence


class Tone(Generator, frozen=True, kw_only=True):
    """A steady tone."""

    frequency_hz: _Frequency = 440.0
    peak_db: _Peak = -12.0
    waveform: _Shape = "sine"

    presets: ClassVar[Presets] = {"line_up": {"frequency_hz": 1000, "peak_db": -18}}

    def generate(self, silence: Signal) -> Signal:
        check_frequency("frequency_hz", self.frequency_hz, silence.sample_rate)
        step, peak = self.frequency_hz / silence.sample_rate, amplitude(self.peak_db)
        cycles, steps = _positions(0, BLOCK_FRAMES) * step, np.full(BLOCK_FRAMES, step)
        sines, cosines = sine(cycles), sine(cycles + 0.25)

        def make(start: int, end: int) -> Samples:
            count, first = end - start, start * step % 1
            if self.waveform != "sine":
                return wave(self.waveform, cycles[:count] + first, steps[:count]) * np.float32(peak)
            angle = 2 * math.pi * first
            return sines[:count] * np.float32(peak * math.cos(angle)) + cosines[:count] * np.float32(
                peak * math.sin(angle)
            )

        return _in_every_channel(silence, make)


class Chirp(Generator, frozen=True, kw_only=True):
    """A tone that glides from one frequency to another (a sweep)."""

    start_hz: _Frequency = 440.0
    end_hz: _Frequency = 1320.0
    sweep: Annotated[Literal["logarithmic", "linear"], meaning("logarithmic gives each octave the same time")] = (
        "logarithmic"
    )
    peak_db: _Peak = -12.0
    end_peak_db: Annotated[_Peak | None, meaning("by default the level stays the same")] = None
    waveform: _Shape = "sine"

    def generate(self, silence: Signal) -> Signal:
        check_frequency("start_hz", self.start_hz, silence.sample_rate)
        check_frequency("end_hz", self.end_hz, silence.sample_rate)
        first, last, frames = (
            self.start_hz / silence.sample_rate,
            self.end_hz / silence.sample_rate,
            max(1, silence.frames),
        )
        peak, growth = amplitude(self.peak_db), math.log(last / first) / frames

        def make(start: int, end: int) -> Samples:
            positions = _positions(start, end)
            if self.sweep == "logarithmic" and growth:
                cycles = np.expm1(positions * growth) * (first / growth)
                steps = first + cycles * growth
            else:
                steps = first + positions * ((last - first) / frames)
                cycles = positions * (first + steps) / 2
            peaks = (
                peak if self.end_peak_db is None else peak + (amplitude(self.end_peak_db) - peak) / frames * positions
            )
            return wave(self.waveform, cycles, steps) * np.asarray(peaks, np.float32)

        return _in_every_channel(silence, make)


class Noise(Generator, frozen=True, kw_only=True):
    """Noise, different in each channel."""

    color: Annotated[Literal["white", "pink", "brown"], meaning("falling by 0, 3 or 6 dB an octave")] = "white"
    rms_db: Annotated[float, within(-120, 0)] = -20.0
    seed: Annotated[int, within(0, 2**31)] = 0

    def generate(self, silence: Signal) -> Signal:
        def read(start: int, end: int) -> Blocks:
            for first in range(start - start % BLOCK_FRAMES, end, BLOCK_FRAMES):
                bits = np.random.SFC64([self.seed, first]).random_raw(silence.channels * BLOCK_FRAMES // 2)
                block = bits.view(np.int32).astype(np.float32).reshape(silence.channels, -1)
                yield block[:, max(0, start - first) : end - first]

        sections = self._sections(silence.sample_rate)
        shares = np.geomspace(1e-8, 0.5, 2000)
        power = 2 * np.trapezoid(biquads.gains(sections, shares) ** 2, shares) * 2.0**62 / 3
        return biquads.filtered(
            scaled(replace(silence, read=read), amplitude(self.rms_db) / math.sqrt(power)), sections
        )

    def _sections(self, rate: int) -> list[biquads.Section]:
        lowest = 2 * math.pi * _LOWEST_NOISE_HZ / rate
        if self.color != "pink":
            return [(1, 0.12, 0, -math.exp(-lowest), 0)] if self.color == "brown" else []
        # Poles and zeros take turns, an octave or so apart, so the slope averages half of one pole's.
        roots = np.exp(-np.geomspace(lowest, 3.0, 12)).reshape(-1, 4)
        return [(1, -(z1 + z2), z1 * z2, -(p1 + p2), p1 * p2) for p1, z1, p2, z2 in roots.tolist()]


class Dtmf(Generator, frozen=True, kw_only=True):
    """Telephone keypad tones, spread evenly over the length."""

    digits: Annotated[str, meaning("0-9, *, #, A-D; small letters dial as on a keypad")]
    duty: Annotated[float, within(0.05, 1, "a tone's share of the time until the next")] = 0.55
    peak_db: _Peak = -12.0

    def generate(self, silence: Signal) -> Signal:
        keys, rate = self.digits.translate(_LETTERS), silence.sample_rate
        if not 0 < len(keys) <= _MOST_DIGITS or set(keys) - set(_KEYS):
            raise SidechainError(
                f"dtmf: digits must be 1 to {_MOST_DIGITS} of 0-9, *, #, A-D and a-z, not {self.digits[:40]!r}."
            )
        check_frequency("The highest keypad tone", _COLUMNS_HZ[-1], rate)
        period = silence.frames / (len(keys) - 1 + self.duty)
        length, edge = round(period * self.duty), 0.002 * rate
        if length < 4 * edge:
            raise SidechainError(
                f"dtmf: {len(keys)} digits do not fit in {silence.duration_s:g} s. Allow 0.1 s for each."
            )

        def tone(number: int, start: int, end: int) -> Samples:
            row, column = divmod(_KEYS.index(keys[number]), 4)
            along = _positions(start, end)
            gains = np.minimum(np.minimum(along, length - along), edge) * (amplitude(self.peak_db) / 2 / edge)
            pair = sine(along * (_ROWS_HZ[row] / rate)) + sine(along * (_COLUMNS_HZ[column] / rate))
            return np.asarray(pair * gains.astype(np.float32))

        return _events(silence, period, length, lambda number: round(number * period), tone)


class RhythmTrack(Generator, frozen=True, kw_only=True):
    """A metronome, with the first beat of each bar higher and louder."""

    tempo_bpm: Annotated[float, within(10, 1000)] = 120.0
    beats_per_bar: Annotated[int, within(1, 32)] = 4
    swing: Annotated[float, within(-1, 1, "1 delays every second beat by a third of a beat")] = 0.0
    sound: Literal["click", "beep", "wood", "cowbell"] = "click"
    peak_db: _Peak = -6.0

    def generate(self, silence: Signal) -> Signal:
        rate, (partials_hz, decay_s) = silence.sample_rate, _PARTIALS[self.sound]
        period = 60 / self.tempo_bpm * rate
        time_s = _positions(0, round(min(decay_s * rate, period * 0.6))) / rate
        hits = []
        for pitch, level in ((1.5, 1.0), (1.0, 0.5)):
            audible = [hz * pitch for hz in partials_hz if hz * pitch < 0.45 * rate] or [0.2 * rate * pitch]
            hit = sum(sine(time_s * hz) / number for number, hz in enumerate(audible, 1))
            hit = hit * (10 ** (-3 * time_s / time_s[-1]) - 1e-3)
            hits.append((hit * level * amplitude(self.peak_db) / np.abs(hit).max()).astype(np.float32))
        return _events(
            silence,
            period,
            len(time_s),
            lambda beat: round((beat + beat % 2 * self.swing / 3) * period),
            lambda beat, start, end: hits[beat % self.beats_per_bar > 0][start:end],
        )


def _events(
    silence: Signal, period: float, length: int, onset: Callable[[int], int], sound: Callable[[int, int, int], Samples]
) -> Signal:
    """Numbered sounds of `length` frames, each within one `period` of its place in an even row."""

    def make(start: int, end: int) -> Samples:
        out = np.zeros(end - start, np.float32)
        for number in range(max(0, int(start / period) - 1), int(end / period) + 2):
            at = onset(number)
            first, last = max(start, at), min(end, at + length)
            if first < last:
                out[first - start : last - start] += sound(number, first - at, last - at)
        return out

    return _in_every_channel(silence, make)
