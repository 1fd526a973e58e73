"""Signals made from nothing."""

from typing import Annotated

import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.effects.effect import Generator, amplitude, check_frequency, within
from sidechain.effects.signal import Signal


def generate(generator: Generator, frames: int, sample_rate: int, channels: int = 1) -> Signal:
    return generator.generate(Signal(sample_rate, channels, 0, lambda start, end: []).part(0, frames))


class Silence(Generator, frozen=True, kw_only=True):
    """Digital silence."""

    def generate(self, silence: Signal) -> Signal:
        return silence


class Tone(Generator, frozen=True, kw_only=True):
    """A steady tone."""

    frequency_hz: Annotated[float, within(0.01, 384_000)] = 440.0
    peak_db: Annotated[float, within(-120, 0)] = -12.0

    def generate(self, silence: Signal) -> Signal:
        check_frequency("frequency_hz", self.frequency_hz, silence.sample_rate)

        def wave(block: Samples, start: int) -> Samples:
            cycles = np.arange(start, start + block.shape[1]) * self.frequency_hz / silence.sample_rate
            return block + (amplitude(self.peak_db) * np.sin(2 * np.pi * cycles)).astype(np.float32)

        return silence.mapped(wave)
