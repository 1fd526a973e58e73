"""Effects that bend or break the wave."""

from collections.abc import Callable
from typing import Annotated, ClassVar, Literal

import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import _filters, biquads, fir
from sidechain.effects.effect import Context, Effect, Mix, Presets, amplitude, meaning, within
from sidechain.effects.signal import Blocks, Signal, Tape

_FACTOR, _SIDE, _KAISER_BETA = 4, 10, 6.0
_BIAS, _KNEE = 0.4, np.float32(0.75)
_DC_BLOCK_HZ = 5

# Row n gives the wave n quarters of a frame on. Reversed, it is that point's share in the way back down.
_UP = np.array(
    [fir.low_pass(np.arange(1 - _SIDE, _SIDE + 1) - at / _FACTOR, 0.5, _SIDE, _KAISER_BETA) for at in range(_FACTOR)]
)
_DOWN = np.ascontiguousarray(_UP[:, ::-1]) / np.float32(_FACTOR)

_SHAPES: dict[str, Callable[[Samples], Samples]] = {
    "soft": lambda x: np.tanh(x, out=x),
    "knee": lambda x: (clean := x.clip(-_KNEE, _KNEE)) + (1 - _KNEE) * np.tanh((x - clean) / (1 - _KNEE)),
    "hard": lambda x: np.clip(x, -1, 1, out=x),
    "tube": lambda x: (np.tanh(x + np.float32(_BIAS)) - np.tanh(np.float32(_BIAS))) / np.float32(1 + np.tanh(_BIAS)),
    "fold": lambda x: np.sin(x, out=x),
}


class Distortion(Effect, frozen=True, kw_only=True):
    """Saturates or clips, at four times the sample rate so that the new harmonics do not alias."""

    drive_db: Annotated[float, within(-12, 60)] = 12.0
    shape: Annotated[
        Literal["soft", "knee", "hard", "tube", "fold"],
        meaning("soft is tanh; knee is clean up to 2.5 dB under the top; tube adds even harmonics"),
    ] = "soft"
    output_db: Annotated[float, within(-60, 12, "the level at which the wave flattens")] = -6.0
    mix: Mix = 1.0

    presets: ClassVar[Presets] = {
        "tape": {"drive_db": 3, "output_db": -3},
        "warm": {"drive_db": 6, "shape": "tube", "output_db": -2},
        "overdrive": {"drive_db": 22, "shape": "tube", "output_db": -10},
        "fuzz": {"drive_db": 40, "shape": "hard", "output_db": -14},
    }

    def process(self, signal: Signal, context: Context) -> Signal:
        drive, shape = np.float32(amplitude(self.drive_db)), _SHAPES[self.shape]
        up, down = _UP * drive, _DOWN * np.float32(self.mix * amplitude(self.output_db))
        lead = 2 * _SIDE - 1

        def run() -> Blocks:
            tape = Tape(signal)
            offset = biquads.Cascade(
                biquads.butterworth(1, _DC_BLOCK_HZ / signal.sample_rate, high=True), signal.channels
            )
            for start in range(0, signal.frames, BLOCK_FRAMES):
                span = tape.span(start - lead, start + BLOCK_FRAMES + lead)
                out = np.zeros((signal.channels, BLOCK_FRAMES), np.float32)
                for channel, target in zip(span, out, strict=True):
                    for phase in range(_FACTOR):
                        wave = (
                            fir.correlated(channel[None], up[phase])[0]
                            if phase
                            else channel[_SIDE - 1 : -_SIDE] * drive
                        )
                        _filters.add_correlation(shape(wave), down[phase], target)
                if self.shape == "tube":
                    out = offset(out)
                yield out + span[:, lead:-lead] * np.float32(1 - self.mix) if self.mix < 1 else out

        return signal.derived(run) if self.mix else signal


class Bitcrush(Effect, frozen=True, kw_only=True):
    """Rounds to fewer bits and holds each sample longer, as early samplers did."""

    bits: Annotated[float, within(1, 24)] = 8.0
    hold: Annotated[int, within(1, 64, "the frames that each value is kept for")] = 1
    mix: Mix = 1.0

    def process(self, signal: Signal, context: Context) -> Signal:
        steps = np.float32(2 ** (self.bits - 1))

        def run() -> Blocks:
            for block in signal.blocks(size=BLOCK_FRAMES // self.hold * self.hold):
                out = block[:, :: self.hold] * steps
                np.rint(out, out=out)
                out *= np.float32(self.mix) / steps
                out = out.repeat(self.hold, axis=1)[:, : block.shape[1]] if self.hold > 1 else out
                yield out + block * np.float32(1 - self.mix) if self.mix < 1 else out

        return signal.derived(run)
