"""Rebuilds clipped peaks from the audio around them, by linear prediction."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.meter import runs
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import _repair
from sidechain.effects.effect import Context, Effect, amplitude, meaning, within
from sidechain.effects.signal import Blocks, Signal, Tape

_WHITE_SHARE = 1e-8
_CLIP_HOP_S, _CLIP_ORDER_S = 0.024, 0.0012
_NEAR_TOP = 0.998


class ClipFix(Effect, frozen=True, kw_only=True):
    """Rebuilds clipped peaks. They rise over the old ceiling, so lower the level or limit afterwards."""

    threshold_db: Annotated[
        Annotated[float, within(-60, 0)] | None, meaning("samples this large count as clipped; by default, flat tops")
    ] = None

    def passes(self, context: Context) -> int:
        return 1 + (self.threshold_db is None)

    def process(self, signal: Signal, context: Context) -> Signal:
        if self.threshold_db is None:
            lows, highs = clipping_levels(signal)
        else:
            highs = np.full(signal.channels, amplitude(self.threshold_db) * _NEAR_TOP)
            lows = -highs
        hop = 1 << round(np.log2(_CLIP_HOP_S * signal.sample_rate))
        order, margin = int(np.clip(_CLIP_ORDER_S * signal.sample_rate, 24, 64)), 2 * hop

        def run() -> Blocks:
            tape, total, mended = Tape(signal), 0, None
            for start in range(0, signal.frames, BLOCK_FRAMES):
                span = tape.span(start - margin, start + BLOCK_FRAMES + margin)
                clipped = (span >= highs[:, None].astype(np.float32)) | (span <= lows[:, None].astype(np.float32))
                bounds = span.copy()
                if mended is not None:
                    span[:, :margin] = mended[:, -2 * margin : -margin]
                for channel, flags, bound in zip(span, clipped, bounds, strict=True):
                    damaged = flags[margin:-margin].reshape(-1, hop).any(axis=1)
                    for first in np.flatnonzero(damaged) * hop + margin:
                        near = slice(first - hop, first + 2 * hop)
                        _mend_peaks(channel[near], flags[near], bound[near], hop, order)
                total += int(np.count_nonzero(clipped[:, margin:-margin]))
                if start + BLOCK_FRAMES >= signal.frames:
                    context.note(f"Clipped samples rebuilt: {total}.")
                mended = span
                yield span[:, margin:-margin]

        return signal.derived(run)


def clipping_levels(signal: Signal) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each channel, the levels under and over which it is clipped; infinite on a side that is not."""
    tops, counts = np.zeros((2, 2, signal.channels))
    for block in signal.blocks():
        for side, extremes in enumerate((-block.min(axis=1), block.max(axis=1))):
            counts[side, extremes * _NEAR_TOP > tops[side]] = 0
            tops[side] = np.maximum(tops[side], extremes)
            for channel in np.flatnonzero((extremes >= tops[side] * _NEAR_TOP) & (extremes > 0)):
                wave = block[channel] * np.float32(2 * side - 1)
                spans = runs(wave >= extremes[channel] * (1 - 1e-4))
                spans = spans[(spans[:, 1] - spans[:, 0] >= 2) & (spans[:, 0] > 0)]
                # A round top that is flat from rounding is approached gently; a clipped one is run into.
                counts[side, channel] += np.count_nonzero(wave[spans[:, 0] - 1] < extremes[channel] * (1 - 2e-3))
    levels = np.where(counts >= 2, tops * _NEAR_TOP, np.inf)
    return -levels[0], levels[1]


def _mend_peaks(samples: Samples, flags: NDArray[np.bool_], bounds: Samples, hop: int, order: int) -> None:
    """Rebuilds the middle third of `samples`. A clipped sample was at least as large as its bound."""
    gaps = np.flatnonzero(flags[hop : 2 * hop + hop // 2]) + hop
    if len(gaps) > hop:  # too little is left to go by
        return
    trial, signs, least = samples.copy(), np.sign(bounds[gaps]), np.abs(bounds[gaps])
    for _ in range(3):
        _repair.fill(trial, gaps, order, _WHITE_SHARE)
        trial[gaps] = signs * np.clip(trial[gaps] * signs, least, 6 * least)
    samples[gaps] = trial[gaps]
