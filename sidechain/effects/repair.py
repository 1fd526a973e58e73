"""Redraws damaged samples from the audio around them, by linear prediction."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.meter import runs
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import _repair, cells
from sidechain.effects.effect import Context, Effect, amplitude, meaning, within
from sidechain.effects.signal import Blocks, Signal, Tape
from sidechain.errors import SidechainError

LONGEST_REPAIR_S = 0.05

_WHITE_SHARE = 1e-8
_CLICK_ORDER, _CLICK_HOP = 16, 1024
_NEAR_S = 0.03
_FAINTEST_CLICK = 1e-3
_CLIP_HOP_S, _CLIP_ORDER_S = 0.024, 0.0012
_NEAR_TOP = 0.998


class Repair(Effect, frozen=True, kw_only=True):
    """Redraws a glitch or dropout of up to 50 ms from the audio on both sides."""

    surroundings_s = 0.25

    def process(self, signal: Signal, context: Context) -> Signal:
        if signal.duration_s > LONGEST_REPAIR_S * 1.001:
            raise SidechainError(
                f"repair redraws up to {LONGEST_REPAIR_S * 1000:g} ms, and this range is {signal.duration_s * 1000:.0f} "
                "ms. Narrow it to the damage, or use click_removal."
            )
        nothing, side = signal.part(0, 0), max(8 * signal.frames, signal.sample_rate // 20)
        before, after = (context.before or nothing).samples()[:, -side:], (context.after or nothing).samples()[:, :side]
        known = before.shape[1] + after.shape[1]
        if known < 2 * signal.frames + 32:
            raise SidechainError("repair needs audio around the range, at least twice as long as the range itself.")
        order = min(_repair.HIGHEST_ORDER, known // 4, 3 * signal.frames + 64)
        lead, trail = (
            np.zeros((signal.channels, max(0, order - each.shape[1])), np.float32) for each in (before, after)
        )
        whole = np.concatenate([lead, before, np.zeros_like(signal.samples()), after, trail], axis=1)
        gaps = np.arange(signal.frames) + lead.shape[1] + before.shape[1]
        for channel in whole:
            for _ in range(12 if signal.frames < 512 else 6):
                _repair.fill(channel, gaps, order, _WHITE_SHARE)
        return signal.derived(lambda: [whole[:, gaps[0] : gaps[-1] + 1]])


class ClickRemoval(Effect, frozen=True, kw_only=True):
    """Finds clicks and crackle, and redraws only those samples. Drums and consonants are left alone."""

    sensitivity: Annotated[float, within(0, 1)] = 0.5
    longest_ms: Annotated[float, within(0.1, 4, "of a click")] = 2.0

    def process(self, signal: Signal, context: Context) -> Signal:
        rate = signal.sample_rate
        near = max(8, round(cells.count(1000 * _NEAR_S, rate)))
        margin = _CLICK_HOP * (2 + near * cells.FRAMES // _CLICK_HOP)
        size = 2 * BLOCK_FRAMES

        def run() -> Blocks:
            tape, tally, mended = Tape(signal), 0, None
            for start in range(0, signal.frames, size):
                span = tape.span(start - margin, start + size + margin)
                if mended is not None:  # a click on the border was mended whole with the last block
                    span[:, : 2 * margin] = mended[:, -2 * margin :]
                for channel in span:
                    for at in self._suspects(channel, margin, near):
                        if _CLICK_ORDER < start + at - margin < signal.frames - _CLICK_ORDER:
                            tally += _mend_click(channel, at, max(2, round(self.longest_ms * rate / 1000)))
                if start + size >= signal.frames:
                    context.notes.append(f"Clicks repaired: {tally}.")
                mended = span
                yield span[:, margin:-margin]

        return signal.derived(run)

    def _suspects(self, channel: Samples, margin: int, near: int) -> Iterator[int]:
        """Where a sample is far harder to predict than nearly all around it."""
        lead = _CLICK_HOP // 2
        surprises = np.zeros(len(channel) - _CLICK_HOP, np.float32)
        _repair.add_surprises(channel, _CLICK_ORDER, _CLICK_HOP, 1e-6, surprises)
        peaks = cells.peaks(surprises[None])
        first = (margin - lead) // cells.FRAMES
        own, factor = peaks[first:-first], 8 * 0.25**self.sensitivity
        earlier = np.minimum(peaks[first - 2 : -first - 2], peaks[first - 3 : -first - 3])
        for cell in np.flatnonzero((own > _FAINTEST_CLICK) & (own > factor * earlier)) + first:
            around = np.sort(peaks[cell - near : cell + near + 1])
            if peaks[cell] > factor * around[len(around) * 3 // 4]:
                inside = np.abs(surprises[cell * cells.FRAMES :][: cells.FRAMES])
                yield int(lead + cell * cells.FRAMES + np.argmax(inside > 0.3 * peaks[cell]))


def _mend_click(channel: Samples, at: int, longest: int) -> bool:
    """Redraws the fewest samples from `at` on that leave no trace of a click, if there are any such."""
    side, order = _CLICK_HOP, 2 * _CLICK_ORDER
    piece = channel[at - side : at + side]

    def surprise(samples: Samples) -> Samples:
        found = np.zeros(_CLICK_HOP, np.float32)
        _repair.add_surprises(samples, order, _CLICK_HOP, 1e-7, found)
        return np.square(found)

    middle, width, before = side // 2, 2, surprise(piece)
    while True:
        width = min(width, longest, middle // 2)
        trial, gaps = piece.copy(), np.arange(side - 1 - width // 4, side + width)
        trial[gaps] = np.linspace(trial[gaps[0] - 1], trial[gaps[-1] + 1], len(gaps))
        for _ in range(2):
            _repair.fill(trial, gaps, order, _WHITE_SHARE)
        after = surprise(trial)
        region = slice(middle - 8 - width // 4, middle + width + order)
        usual = float(np.mean(after[middle - 256 : region.start]))
        later = float(np.mean(after[region.stop : region.stop + 128]))
        # What is struck or spoken goes on ringing when its first samples are gone. A click leaves nothing behind.
        if after[region].max() < 14 * usual and later < 3 * usual and before[region].max() > 30 * usual:
            piece[gaps] = trial[gaps]
            return True
        if width >= min(longest, middle // 2):
            return False
        width *= 2


class ClipFix(Effect, frozen=True, kw_only=True):
    """Rebuilds clipped peaks. They rise over the old ceiling, so lower the level or limit afterwards."""

    threshold_db: Annotated[
        Annotated[float, within(-60, 0)] | None, meaning("samples this large count as clipped; by default, flat tops")
    ] = None

    def passes(self, context: Context) -> int:
        return 1 + (self.threshold_db is None)

    def process(self, signal: Signal, context: Context) -> Signal:
        if self.threshold_db is None:
            lows, highs = _ceilings(signal)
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
                    context.notes.append(f"Clipped samples rebuilt: {total}.")
                mended = span
                yield span[:, margin:-margin]

        return signal.derived(run)


def _ceilings(signal: Signal) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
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
