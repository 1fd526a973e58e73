"""Effects that change every sample alike."""

from typing import Annotated

import numpy as np

from sidechain.effects.effect import Context, Effect, amplitude, within
from sidechain.effects.signal import Signal


class Amplify(Effect, frozen=True, kw_only=True):
    """Raises or lowers the level."""

    gain_db: Annotated[float, within(-120, 120)]

    def process(self, signal: Signal, context: Context) -> Signal:
        return signal.mapped(lambda block, _: block * np.float32(amplitude(self.gain_db)))


class Invert(Effect, frozen=True, kw_only=True):
    """Flips the polarity."""

    def process(self, signal: Signal, context: Context) -> Signal:
        return signal.mapped(lambda block, _: -block)


class Normalize(Effect, frozen=True, kw_only=True):
    """Sets the peak level."""

    peak_db: Annotated[float, within(-120, 0)] = -1.0
    passes = 2

    def process(self, signal: Signal, context: Context) -> Signal:
        peak = max(float(np.abs(block).max()) for block in signal.blocks())
        return signal.mapped(lambda block, _: block * np.float32(amplitude(self.peak_db) / peak)) if peak else signal
