"""Finds clicks by linear prediction, and redraws them from the audio around them."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import _repair, cells
from sidechain.effects.effect import Context, Effect, within
from sidechain.effects.signal import Blocks, Signal, Tape

_ORDER, _HOP = 16, 1024
_MENDING_ORDER, _WHITE_SHARE = 32, 1e-7
_GROUP_S, _NEAR_GROUPS = 0.002, 14
_FAINTEST = 1e-3
_WIDTHS = (1, 2, 3, 5, 8, 12, 17, 24, 34, 48, 68, 96, 136, 192)
_GLITCH_FRAMES = 3


class ClickRemoval(Effect, frozen=True, kw_only=True):
    """Finds clicks and crackle, and redraws only those samples. Drums and consonants are left alone."""

    sensitivity: Annotated[float, within(0, 1)] = 0.5
    longest_ms: Annotated[float, within(0.1, 4, "of a click")] = 1.5

    def process(self, signal: Signal, context: Context) -> Signal:
        rate = signal.sample_rate
        group = 1 << max(0, round(np.log2(_GROUP_S * rate / cells.FRAMES)))
        margin = _HOP * (2 + (_NEAR_GROUPS + 1) * group * cells.FRAMES // _HOP)
        widths = [each for each in _WIDTHS if each <= max(2, 1.2 * self.longest_ms * rate / 1000)]
        size = 2 * BLOCK_FRAMES

        def run() -> Blocks:
            tape, count, mended = Tape(signal), 0, None
            for start in range(0, signal.frames, size):
                span = tape.span(start - margin, start + size + margin)
                if mended is not None:  # a click on the border was mended whole with the last block
                    span[:, : 2 * margin] = mended[:, -2 * margin :]
                for channel in span:
                    for at in self._suspects(channel, margin, group):
                        if _ORDER < start + at - margin < signal.frames - _ORDER:
                            count += _mend(channel[at - _HOP : at + _HOP], widths, rate)
                if start + size >= signal.frames:
                    context.note(f"Clicks repaired: {count}.")
                mended = span
                yield span[:, margin:-margin]

        return signal.derived(run)

    def _suspects(self, channel: Samples, margin: int, group: int) -> Iterator[int]:
        """Where a sample is far harder to predict than nearly all around it. A voice's pulses come too often."""
        lead, length = _HOP // 2, group * cells.FRAMES
        surprises = np.zeros(len(channel) - _HOP, np.float32)
        _repair.add_surprises(channel, _ORDER, _HOP, 1e-6, surprises)
        peaks = cells.peaks(surprises[None])
        while len(peaks) * length > len(surprises):
            peaks = np.maximum(peaks[::2], peaks[1::2])
        first, factor = (margin - lead) // length, 6 * 0.25**self.sensitivity
        own, earlier = peaks[first:-first], peaks[first - 1 : -first - 1]
        places = np.flatnonzero((own > _FAINTEST) & (own > factor * earlier)) + first
        others = np.sort(peaks[places[:, None] + np.r_[-_NEAR_GROUPS:0, 2 : _NEAR_GROUPS + 1]], axis=1)
        for place in places[np.maximum(peaks[places], peaks[places + 1]) > factor * others[:, -3]]:
            inside = np.abs(surprises[place * length :][:length])
            yield int(lead + place * length + np.argmax(inside > max(0.1 * peaks[place], 1.5 * peaks[place - 1])))


def _filled(piece: Samples, start: int, width: int) -> Samples:
    trial = piece.copy()
    trial[start : start + width] = np.linspace(trial[start - 1], trial[start + width], width + 2)[1:-1]
    for _ in range(1 + (width > _GLITCH_FRAMES)):
        _repair.fill(trial, np.arange(start, start + width), _MENDING_ORDER, _WHITE_SHARE)
    return trial


def _surprises(piece: Samples) -> Samples:
    """The squared errors of prediction in the middle half."""
    found = np.zeros(_HOP, np.float32)
    _repair.add_surprises(piece, _MENDING_ORDER, _HOP, _WHITE_SHARE, found)
    return np.square(found)


def _narrowest(piece: Samples, widths: list[int]) -> tuple[slice, Samples] | None:
    """The fewest samples from the middle on whose redrawing leaves no trace of a click, and `piece` with that done."""
    middle, found = _HOP // 2, None
    strongest = float(_surprises(piece)[middle : middle + widths[-1]].max())
    least = strongest / 10
    for width in widths:
        lead = width // 8
        trial = _filled(piece, _HOP - lead, width)
        left, first, last = _surprises(trial), middle - 8 - lead, middle + width + _MENDING_ORDER + 16
        sides = left[first - 200 : first], left[last : last + 200]
        usual, trace = max(float(each.mean()) for each in sides), float(left[first:last].max())
        is_clean = trace < max(12 * usual, min(float(each.max()) for each in sides))
        # Where some trace stays however much is redrawn, as on a voice's pulse, more is redrawn only for a large gain.
        if strongest > 25 * usual and (trace < least / 4 or (is_clean and (trace < least / 2 or not found))):
            found, least = (slice(_HOP - lead, _HOP - lead + width), trial), trace
        if is_clean:
            break
    return found


def _mend(piece: Samples, widths: list[int], rate: int) -> bool:
    if not (found := _narrowest(piece, widths)):
        return False
    gap, trial = found
    click, width = piece[gap] - trial[gap], gap.stop - gap.start
    span = min(_HOP - 200, round(0.012 * rate))
    before, after = trial[gap.start - span : gap.start], trial[gap.stop : gap.stop + span]
    # What is struck or spoken goes on ringing when its first samples are gone. A click leaves nothing behind.
    rings = np.var(after) > 2.5 * np.var(before) or np.var(np.diff(after)) > 2.5 * np.var(np.diff(before))
    if rings and width > _GLITCH_FRAMES and np.abs(np.diff(click, prepend=0)).max() < 3 * np.abs(np.diff(after)).max():
        return False
    # Redrawing is itself a guess. Next door, where the truth is known, it must err by far less than it changes here.
    nearby = (gap.start - width - 2 * _MENDING_ORDER, gap.stop + 2 * _MENDING_ORDER)
    if np.square(click).sum() < 4 * max(np.square(_filled(trial, each, width) - trial).sum() for each in nearby):
        return False
    piece[gap] = trial[gap]
    return True
