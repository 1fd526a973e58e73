"""Effects that change when things are heard, and at what pitch."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np

from sidechain.analysis.frames import hann
from sidechain.analysis.meter import Floats
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import framing
from sidechain.effects.effect import Context, Effect, meaning, within
from sidechain.effects.resampling import played_along, played_at
from sidechain.effects.signal import Blocks, Signal, Tape
from sidechain.effects.stretching import Material, TimeMap, stretched_along

_Material = Annotated[Material, meaning("voice splices the wave; music keeps chords and attacks; auto listens")]
_Speed = Annotated[float, within(0.05, 20, "2 is twice as fast")]
_Semitones = Annotated[float, within(-36, 36)]
_GLIDE = np.linspace(0, 1, 4097)


def stretched(signal: Signal, *, speed: float = 1.0, semitones: float = 0.0, material: Material = "auto") -> Signal:
    """`signal` played `speed` times as fast, `semitones` higher than it was. Each leaves the other alone."""
    frames, ratio = max(1, round(signal.frames / speed)), 2 ** (semitones / 12)
    if not math.isclose(ratio, speed) and signal.frames:
        times = TimeMap(np.array([0, max(1, frames * ratio)]), np.array([0.0, signal.frames]))
        signal = stretched_along(signal, times, material)
    return played_at(signal, ratio, frames)


class Reverse(Effect, frozen=True, kw_only=True):
    """Plays the audio backwards."""

    def passes(self, context: Context) -> int:
        return 2  # only one, but it must seek

    def process(self, signal: Signal, context: Context) -> Signal:
        def read(start: int, end: int) -> Blocks:
            for first in range(start, end, BLOCK_FRAMES):
                yield signal.samples(signal.frames - min(end, first + BLOCK_FRAMES), signal.frames - first)[:, ::-1]

        return replace(signal, read=read)


class ChangeSpeed(Effect, frozen=True, kw_only=True):
    """Plays faster or slower as tape does, so that the pitch changes too."""

    speed: _Speed

    changes_length = True

    def process(self, signal: Signal, context: Context) -> Signal:
        return played_at(signal, self.speed, max(1, round(signal.frames / self.speed)))


class _Stretch(Effect, frozen=True, kw_only=True):
    material: _Material = "auto"

    def passes(self, context: Context) -> int:
        return 1 if self.material == "voice" else 2


class ChangeTempo(_Stretch, frozen=True, kw_only=True):
    """Plays faster or slower at the same pitch (a time stretch)."""

    speed: _Speed

    changes_length = True

    def process(self, signal: Signal, context: Context) -> Signal:
        return stretched(signal, speed=self.speed, material=self.material)


class ChangePitch(_Stretch, frozen=True, kw_only=True):
    """Transposes, at the same tempo."""

    semitones: _Semitones

    def process(self, signal: Signal, context: Context) -> Signal:
        return stretched(signal, semitones=self.semitones, material=self.material)


class SlidingStretch(_Stretch, frozen=True, kw_only=True):
    """Glides the tempo and the pitch, each on its own, from the start of the audio to its end."""

    start_speed: _Speed = 1.0
    end_speed: _Speed = 1.0
    start_semitones: _Semitones = 0.0
    end_semitones: _Semitones = 0.0

    changes_length = True

    def _elapsed(self, *, pitched: bool) -> Floats:
        """The time gone by at each of _GLIDE, in lengths of the input: in the result, or before it is transposed."""
        middles = (_GLIDE[1:] + _GLIDE[:-1]) / 2
        rates = 1 / (self.start_speed + (self.end_speed - self.start_speed) * middles)
        if pitched:
            rates *= 2 ** ((self.start_semitones + (self.end_semitones - self.start_semitones) * middles) / 12)
        return np.asarray(np.append(0, np.cumsum(rates)) / len(rates))

    def moved(self, fraction: float) -> float:
        elapsed = self._elapsed(pitched=False)
        return float(np.interp(fraction, _GLIDE, elapsed) / elapsed[-1])

    def process(self, signal: Signal, context: Context) -> Signal:
        inputs = _GLIDE * signal.frames
        between, outputs = (self._elapsed(pitched=each) * max(signal.frames, 160) for each in (True, False))
        frames = max(1, round(outputs[-1] * signal.frames / max(signal.frames, 160)))
        if not np.allclose(between, inputs):
            signal = stretched_along(signal, TimeMap(between, inputs), self.material)
        if self.start_semitones or self.end_semitones:
            signal = played_along(signal, outputs, between)
        return signal.part(0, frames)


class Paulstretch(Effect, frozen=True, kw_only=True):
    """Stretches a sound a long way into a smooth texture."""

    stretch: Annotated[float, within(1, 1000, "how many times longer")] = 8.0
    window_s: Annotated[float, within(0.02, 5, "longer is smoother")] = 0.25

    changes_length = True

    def process(self, signal: Signal, context: Context) -> Signal:
        size = framing.quick_size(self.window_s * signal.sample_rate)
        frames, window = round(signal.frames * self.stretch), hann(size)
        times = TimeMap(np.array([0.0, frames]), np.array([0.0, signal.frames]))

        def batches() -> Iterator[framing.Frames]:
            tape, chance = Tape(signal), np.random.default_rng(0)
            for starts in times.starts(size, size // 2, max(1, 8 // signal.channels)):
                spectra = framing.forward(framing.cut(tape, starts, window))
                framing.rotate(spectra, chance.random((len(starts), size // 2 + 1), np.float32) * np.float32(2 * np.pi))
                yield framing.inverse(spectra)

        # Frames with random phases add up in power, not in amplitude.
        joining = np.sqrt(window / np.mean(window**2))
        return signal.derived(lambda: framing.overlap_added(batches(), joining, size // 2), frames)
