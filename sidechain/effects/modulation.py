"""Effects that a slow wave moves back and forth."""

import math
from collections.abc import Callable
from typing import Annotated, ClassVar, Literal

import numpy as np

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import _delays, _filters, cells
from sidechain.effects.effect import Context, Effect, Mix, Presets, within
from sidechain.effects.oscillator import sine
from sidechain.effects.signal import Blocks, Signal, Tape
from sidechain.errors import SidechainError

Rate = Annotated[float, within(0.01, 20)]
Stereo = Annotated[float, within(0, 180, "in degrees: how far the right channel's wave is from the left's")]


class Tremolo(Effect, frozen=True, kw_only=True):
    """Pulses the level. It starts at full level."""

    rate_hz: Annotated[float, within(0.01, 50)] = 5.0
    depth: Annotated[float, within(0, 1, "1 reaches silence; 0.5 is 6 dB")] = 0.5
    waveform: Literal["sine", "triangle", "square", "sawtooth"] = "sine"

    def process(self, signal: Signal, context: Context) -> Signal:
        def gains_at(edges: Floats) -> Samples:
            cycles = edges * (self.rate_hz / signal.sample_rate)
            along = (cycles - np.floor(cycles)).astype(np.float32)
            dips = 1 - np.abs(2 * along - 1)
            edge = min(0.25, 0.003 * self.rate_hz)  # a jump takes 3 ms, or it would click
            if self.waveform == "sine":
                dips = np.sin(np.float32(np.pi) * along) ** 2
            elif self.waveform == "square":
                dips = np.clip((dips - 0.5) / (2 * edge) + 0.5, 0, 1)
            elif self.waveform == "sawtooth":
                dips = np.minimum(along / (1 - edge), (1 - along) / edge)
            return np.asarray(1 - self.depth * dips, np.float32)

        return cells.enveloped(signal, gains_at)


def _with_voices(
    signal: Signal, dry: float, wet: float, reach: float, offsets_at: Callable[[Floats, int], list[Samples]]
) -> Signal:
    """Adds copies that are read ahead by the frames, at most `reach` either way, given for each edge and channel."""
    side = math.ceil(reach) + 4

    def run() -> Blocks:
        tape = Tape(signal)
        for start in range(0, signal.frames, BLOCK_FRAMES):
            span, edges = tape.span(start - side, start + BLOCK_FRAMES + side), cells.edges(start, BLOCK_FRAMES)
            out = span[:, side:-side] * np.float32(dry)
            for channel in range(signal.channels):
                for offsets in offsets_at(edges, channel):
                    _delays.add_moved(span[channel], offsets + np.float32(side), wet, out[channel])
            yield out

    return signal.derived(run)


class Vibrato(Effect, frozen=True, kw_only=True):
    """Wavers the pitch."""

    rate_hz: Annotated[float, within(0.1, 20)] = 5.5
    depth_cents: Annotated[float, within(0, 100, "each way")] = 25.0

    presets: ClassVar[Presets] = {
        "wow": {"rate_hz": 0.55, "depth_cents": 9},
        "flutter": {"rate_hz": 9, "depth_cents": 4},
    }

    def process(self, signal: Signal, context: Context) -> Signal:
        step = self.rate_hz / signal.sample_rate
        reach = math.sinh(self.depth_cents / 1200 * math.log(2)) / (2 * math.pi * step)
        return _with_voices(signal, 0, 1, reach, lambda edges, _: [np.float32(reach) * sine(edges * step)])


class Chorus(Effect, frozen=True, kw_only=True):
    """Thickens the sound with copies that drift in time and pitch. With a short delay it is a flanger."""

    rate_hz: Annotated[float, within(0.01, 10)] = 0.8
    depth_ms: Annotated[float, within(0, 10, "how far the delay moves each way")] = 2.0
    delay_ms: Annotated[float, within(0, 60)] = 18.0
    voices: Annotated[int, within(1, 8)] = 2
    mix: Mix = 0.45

    presets: ClassVar[Presets] = {
        "ensemble": {"voices": 5, "rate_hz": 0.6, "depth_ms": 3, "mix": 0.55},
        "doubler": {"voices": 1, "rate_hz": 0.3, "depth_ms": 2, "delay_ms": 28},
        "flanger": {"voices": 1, "rate_hz": 0.2, "depth_ms": 1.8, "delay_ms": 2.2, "mix": 0.5},
    }

    def tail_s(self) -> float:
        return (1.3 * self.delay_ms + self.depth_ms) / 1000

    def process(self, signal: Signal, context: Context) -> Signal:
        if self.rate_hz * self.depth_ms > 10:
            raise SidechainError("chorus: rate_hz times depth_ms must be at most 10, which detunes by a semitone.")
        per_ms, step = signal.sample_rate / 1000, self.rate_hz / signal.sample_rate
        spreads = np.linspace(-0.3, 0.3, self.voices).tolist() if self.voices > 1 else [0.0]

        def offsets_at(edges: Floats, channel: int) -> list[Samples]:
            return [
                np.float32(self.depth_ms * per_ms)
                * sine(edges * (step * (1 + spread / 2)) + (number * 0.38 + channel / 4))
                - np.float32(self.delay_ms * per_ms * (1 + spread))
                for number, spread in enumerate(spreads)
            ]

        wet = self.mix / math.sqrt(self.voices)
        return _with_voices(signal, 1 - self.mix, wet, self.tail_s() * signal.sample_rate, offsets_at)


class _Swept(Effect, frozen=True, kw_only=True):
    def _swept(
        self,
        signal: Signal,
        rate_hz: float,
        range_hz: tuple[float, float],
        stereo: float,
        state_size: int,
        work: Callable[[Samples, Samples, Samples, Samples], None],
    ) -> Signal:
        """Calls `work` with each pair of channels, tan(pi f / rate) at each edge, their state and their output."""
        rate = signal.sample_rate
        low, high = (math.log(math.pi * min(each / rate, 0.45)) for each in range_hz)

        def run() -> Blocks:
            states = np.zeros((signal.channels, state_size), np.float32)
            for start, block in signal.placed_blocks():
                cycles = cells.edges(start, block.shape[1]) * (rate_hz / rate) + np.array([[0], [stereo / 360]])
                slopes = np.tan(np.exp(np.float32((high + low) / 2) + np.float32((high - low) / 2) * sine(cycles)))
                out = np.empty_like(block)
                for pair in cells.pairs(signal.channels):
                    work(block[pair], slopes, states[pair.start], out[pair])
                yield out

        return signal.derived(run)


class Phaser(_Swept, frozen=True, kw_only=True):
    """Sweeps notches through the sound, one for every two stages."""

    rate_hz: Rate = 0.4
    low_hz: Annotated[float, within(20, 20_000)] = 300.0
    high_hz: Annotated[float, within(20, 20_000)] = 2500.0
    stages: Literal[2, 4, 6, 8, 10, 12] = 4
    feedback: Annotated[float, within(-0.9, 0.9)] = 0.3
    mix: Mix = 0.5
    stereo: Stereo = 90.0

    def process(self, signal: Signal, context: Context) -> Signal:
        def work(pair: Samples, slopes: Samples, state: Samples, out: Samples) -> None:
            _filters.phase(pair, (slopes - 1) / (slopes + 1), self.feedback, self.mix, state, out)

        return self._swept(signal, self.rate_hz, (self.low_hz, self.high_hz), self.stereo, 2 + 2 * self.stages, work)


class Wah(_Swept, frozen=True, kw_only=True):
    """Sweeps a resonant band through the sound."""

    rate_hz: Rate = 1.5
    low_hz: Annotated[float, within(20, 20_000)] = 400.0
    high_hz: Annotated[float, within(20, 20_000)] = 2200.0
    q: Annotated[float, within(0.5, 20)] = 3.0
    mix: Mix = 0.85
    stereo: Stereo = 0.0

    def process(self, signal: Signal, context: Context) -> Signal:
        # The peak rises by the root of q, which keeps broadband sound at about the same level whatever the width.
        def work(pair: Samples, slopes: Samples, state: Samples, out: Samples) -> None:
            _filters.sweep(pair, slopes, 1 / self.q, 1 - self.mix, self.mix / math.sqrt(self.q), 0, state, out)

        return self._swept(signal, self.rate_hz, (self.low_hz, self.high_hz), self.stereo, 4, work)
