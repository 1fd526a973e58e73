"""The true-peak limiter."""

from typing import Annotated, ClassVar

import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.effects import _gains, cells, fir
from sidechain.effects.effect import Context, Effect, Presets, amplitude, within
from sidechain.effects.gain import scaled
from sidechain.effects.signal import Signal

_SIDE = _gains.CREST_TAPS // 2
_TAPS = np.array([fir.low_pass(np.arange(1 - _SIDE, _SIDE + 1) - at, 0.5, _SIDE, 5.0) for at in (0.25, 0.5, 0.75)])
# Meters and converters differ in what they make of the very top of the band, as a shorter filter does from these.
_SHORT = np.pad(fir.low_pass(np.arange(-11.5, 12), 0.5, 12, 6.0), _SIDE - 12)
_TAPS = np.vstack([_TAPS, _TAPS[1] - _SHORT])
_REACH = np.abs(_TAPS[1]).sum()
_MARGIN_CELLS = 2
_SAFETY_DB = 0.02


def _crests(heard: Samples, floor: float) -> Samples:
    """The height of the wave itself in each cell, wherever it could be over `floor`."""
    peaks = cells.peaks(heard)
    bounds, crests = (
        _REACH * cells.sliding_max(peaks, 2 * _MARGIN_CELLS + 1),
        peaks[_MARGIN_CELLS:-_MARGIN_CELLS].copy(),
    )
    for channel in heard:
        _gains.raise_crests(channel[_MARGIN_CELLS * cells.FRAMES - _SIDE :], _TAPS, bounds, floor, crests)
    return crests


class Limiter(Effect, frozen=True, kw_only=True):
    """Holds the true peak under the ceiling, and leaves quieter audio exactly as it is."""

    ceiling_db: Annotated[float, within(-60, 0, "in dBTP")] = -1.0
    gain_db: Annotated[float, within(-120, 120, "applied first")] = 0.0
    lookahead_ms: Annotated[float, within(1, 50)] = 5.0
    hold_ms: Annotated[float, within(0, 100, "keeps the gain from following the wave of a bass note")] = 10.0
    release_ms: Annotated[float, within(1, 2000)] = 60.0

    presets: ClassVar[Presets] = {
        "transparent": {"lookahead_ms": 8, "hold_ms": 20, "release_ms": 150},
        "loud": {"lookahead_ms": 2, "hold_ms": 4, "release_ms": 20},
    }

    def process(self, signal: Signal, context: Context) -> Signal:
        rate, ceiling_db = signal.sample_rate, self.ceiling_db - _SAFETY_DB
        ahead = 4 * max(2, round(cells.count(self.lookahead_ms, rate) / 4))
        held = ahead + 1 + round(cells.count(self.hold_ms, rate))
        # Every value under this window is at least the reduction that is needed, so their mean is too.
        easing = np.hanning(ahead + 2)[1:-1].astype(np.float32)
        easing /= easing.sum()

        def make_steering() -> cells.Steering:
            release = cells.Follower(rate, 0, self.release_ms)
            needed, released = np.zeros(held - 1, np.float32), np.zeros(ahead - 1, np.float32)

            def gains_db(heard: Samples) -> Samples:
                nonlocal needed, released
                over = np.maximum(cells.decibels(_crests(heard, amplitude(ceiling_db))) - np.float32(ceiling_db), 0)
                needed = np.concatenate([needed[1 - held :], over])
                released = np.concatenate([released[1 - ahead :], release(cells.sliding_max(needed, held))])
                return np.asarray(-fir.correlated(released[None], easing)[0])

            return gains_db

        if self.gain_db:
            signal = scaled(signal, amplitude(self.gain_db))
        return cells.steered(signal, make_steering, ahead=ahead, margin=_MARGIN_CELLS * cells.FRAMES)
