"""Echo and reverberation."""

import math
from typing import Annotated, ClassVar

import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.effects import _delays, biquads
from sidechain.effects.effect import Context, Effect, Mix, Presets, amplitude, within
from sidechain.effects.signal import Blocks, Signal

_TAIL_DB = 80
_TREBLE_HZ = 5000
_DIFFUSERS_MS = np.array([4.3, 7.1, 11.3, 17.9])
_DIFFUSION = 0.62


def _prime_near(number: float) -> int:
    """Delays with no common factor never pile their echoes on one another."""
    candidate = max(3, round(number)) | 1
    while any(candidate % each == 0 for each in range(3, math.isqrt(candidate) + 1, 2)):
        candidate += 2
    return candidate


class Echo(Effect, frozen=True, kw_only=True):
    """Repeats the sound, quieter each time (a delay)."""

    delay_ms: Annotated[float, within(1, 10_000)] = 300.0
    feedback: Annotated[float, within(0, 0.98, "each repeat's size next to the one before")] = 0.4
    level_db: Annotated[float, within(-60, 6, "of the first repeat")] = -8.0

    presets: ClassVar[Presets] = {
        "slapback": {"delay_ms": 95, "feedback": 0, "level_db": -6},
        "dub": {"delay_ms": 375, "feedback": 0.7, "level_db": -5},
    }

    def tail_s(self) -> float:
        more = math.log(amplitude(-_TAIL_DB - self.level_db), self.feedback) if self.feedback else 0
        return self.delay_ms / 1000 * (1 + math.floor(more))

    def process(self, signal: Signal, context: Context) -> Signal:
        def run() -> Blocks:
            rings = np.zeros((signal.channels, max(1, round(self.delay_ms / 1000 * signal.sample_rate))), np.float32)
            for start, block in signal.placed_blocks():
                out = np.empty_like(block)
                for channel, ring, target in zip(block, rings, out, strict=True):
                    _delays.comb(channel, ring, start, self.feedback, 1, amplitude(self.level_db), target)
                yield out

        return signal.derived(run)


class Reverb(Effect, frozen=True, kw_only=True):
    """Puts the sound in a room, with the decay time that you ask for."""

    decay_s: Annotated[float, within(0.1, 60, "the time to fall by 60 dB")] = 1.6
    mix: Mix = 0.25
    size: Annotated[float, within(0, 1, "0 is a booth, 1 a cathedral")] = 0.5
    damping: Annotated[float, within(0, 0.9, "the share by which the decay is shorter at 5 kHz")] = 0.4
    pre_delay_ms: Annotated[float, within(0, 500)] = 10.0
    low_cut_hz: Annotated[float, within(0, 450, "of the reverb alone")] = 100.0
    width: Annotated[float, within(0, 1, "of a stereo reverb")] = 1.0

    presets: ClassVar[Presets] = {
        "room": {"decay_s": 0.6, "size": 0.2, "mix": 0.18, "pre_delay_ms": 3},
        "vocal": {"decay_s": 1.4, "size": 0.45, "mix": 0.18, "pre_delay_ms": 35, "low_cut_hz": 200},
        "plate": {"decay_s": 2.0, "size": 0.35, "damping": 0.15, "pre_delay_ms": 0, "low_cut_hz": 180},
        "hall": {"decay_s": 2.4, "size": 0.7, "mix": 0.28, "pre_delay_ms": 20},
        "cathedral": {"decay_s": 6.0, "size": 1, "mix": 0.38, "damping": 0.6, "pre_delay_ms": 35},
    }

    def tail_s(self) -> float:
        return self.pre_delay_ms / 1000 + 0.15 + self.decay_s * _TAIL_DB / 60

    def process(self, signal: Signal, context: Context) -> Signal:
        def run() -> Blocks:
            room = _Room(self, signal.sample_rate, signal.channels)
            for start, block in signal.placed_blocks():
                wet = room.answer(block, start)
                if signal.channels == 2 and self.width < 1:
                    angle = (1 - self.width) * math.pi / 4
                    wet = np.float32(math.cos(angle)) * wet + np.float32(math.sin(angle)) * wet[::-1]
                wet += block * np.float32(1 - self.mix)
                yield wet

        return signal.derived(run) if self.mix else signal


class _Room:
    """All-passes that smear each sound, into a feedback delay network. Its answer has the power of its input."""

    def __init__(self, reverb: Reverb, rate: int, channels: int) -> None:
        scale, lines = 5 ** (reverb.size - 0.6), _delays.NETWORK_LINES
        shuffled = np.random.default_rng(5)
        lengths_s = np.geomspace(0.021, 0.083, lines)[shuffled.permutation(lines)] * min(scale, 2.5 * reverb.decay_s)
        self._lengths = np.array([_prime_near(each * rate) for each in lengths_s], np.int64)
        kept = 10 ** (-3 * self._lengths / (rate * reverb.decay_s))
        # The pole that takes the treble down by `kept` to the power of this more on each trip.
        loss = np.maximum(kept ** (-2 * reverb.damping / (1 - reverb.damping)) - 1, 1e-12)
        ratio = 1 + (1 - math.cos(2 * math.pi * min(_TREBLE_HZ / rate, 0.4))) / loss
        poles = 1 / (ratio + np.sqrt(ratio * ratio - 1))
        self._poles, self._gains = poles.astype(np.float32), (kept * (1 - poles) / math.sqrt(lines)).astype(np.float32)
        # Each channel feeds every line with its own signs, so that one side's sound fills the whole room.
        power = float(np.mean(kept**2))
        size = reverb.mix * math.sqrt((1 - power) / power / channels)
        self._feeds = (shuffled.choice([-size, size], (channels, lines))).astype(np.float32)
        if channels == 2:
            self._feeds[1] = self._feeds[0] * np.resize([1, -1], lines)
        self._rings, self._state = np.zeros((lines, self._lengths.max()), np.float32), np.zeros(lines, np.float32)
        diffusers = _DIFFUSERS_MS / 1000 * rate * min(scale, reverb.decay_s, 1)
        self._diffusers = [
            [np.zeros(_prime_near(each * (1 + 0.09 * (channel % 5))), np.float32) for each in diffusers]
            for channel in range(channels)
        ]
        self._waits = np.zeros((channels, round(reverb.pre_delay_ms / 1000 * rate)), np.float32)
        low_cut = biquads.butterworth(2, reverb.low_cut_hz / rate, high=True) if reverb.low_cut_hz else []
        self._low_cut = biquads.Cascade(low_cut, channels)

    def answer(self, block: Samples, start: int) -> Samples:
        fed = self._low_cut(block)
        for channel, wait, diffusers in zip(fed, self._waits, self._diffusers, strict=True):
            if len(wait):
                _delays.comb(channel, wait, start, 0, 0, 1, channel)
            for ring in diffusers:
                _delays.comb(channel, ring, start, _DIFFUSION, -_DIFFUSION, 1 - _DIFFUSION**2, channel)
        out = np.empty_like(fed)
        _delays.circulate(
            fed, self._rings, self._lengths, start, self._gains, self._poles, self._feeds, self._state, out
        )
        return out
