"""Moves Whisper's word edges onto the audio. Its own are tens of milliseconds out, and swallow the pauses."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from sidechain.speech.transcript import SpanS, Word

Mono = NDArray[np.float32]
RATE = 16_000
_STEP_S = 0.005
_SHORTEST_PAUSE_S = 0.16  # longer than the closure of a stop consonant
_SHORTEST_WORD_S = 0.04
_PAUSE_REACH_S = 0.25
_DIP_REACH_S = 0.12
_LEAD_S = 0.04
_DB_PER_S = 120.0  # how much deeper a dip must be for lying further off


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def levels_db(samples: Mono, sample_rate: int) -> NDArray[np.float64]:
    """The level of the 20 ms around each step, with the highs lifted so that an "s" counts and rumble does not."""
    lifted = samples[1:] - np.exp(-2 * np.pi * 300 / sample_rate) * samples[:-1]
    energy = np.concatenate([[0.0], np.cumsum(np.square(lifted, dtype=np.float64))])
    centres = np.round(np.arange(0, len(samples) / sample_rate, _STEP_S) * sample_rate).astype(np.int64)
    starts, ends = (np.clip(centres + side * (sample_rate // 100), 0, len(lifted)) for side in (-1, 1))
    return np.asarray(10 * np.log10((energy[ends] - energy[starts]) / np.maximum(1, ends - starts) + 1e-12))


def quietest_s(levels: NDArray[np.float64], near_s: float, earliest_s: float, latest_s: float) -> float:
    """The best dip between two times, or `near_s` if they leave no room."""
    steps = np.arange(max(0, int(np.ceil(earliest_s / _STEP_S))), min(len(levels), int(latest_s / _STEP_S) + 1))
    if not len(steps):
        return near_s
    return float(steps[np.argmin(levels[steps] + _DB_PER_S * np.abs(steps * _STEP_S - near_s))]) * _STEP_S


def fitted(words: Sequence[Word], samples: Mono) -> list[Word]:
    """Words end where a pause begins and start where it ends; with no pause, they meet in the nearest dip."""
    if not words:
        return []
    levels, duration_s = levels_db(samples, RATE), len(samples) / RATE
    # Gap n lies before word n.
    ends = np.array([0.0, *(word.end_s for word in words)]) + _LEAD_S
    starts = np.array([*(word.start_s for word in words), duration_s]) + _LEAD_S
    marked = np.array([True, *(not word.text[-1].isalnum() for word in words)])
    paused: dict[int, SpanS] = {}
    for begin_s, end_s in _pauses(levels):
        distances = np.maximum(0, np.maximum(ends - end_s, begin_s - starts))
        gap = int(np.argmin(distances - 0.08 * marked + 1e-3 * np.abs((ends + starts - begin_s - end_s) / 2)))
        if distances[gap] <= max(_PAUSE_REACH_S, end_s - begin_s):
            paused[gap] = paused.get(gap, (begin_s,))[0], end_s
    gaps: list[SpanS] = []
    for gap, (begin_s, end_s) in enumerate(zip(ends.tolist(), starts.tolist(), strict=True)):
        earliest_s = gaps[-1][1] + _SHORTEST_WORD_S if gaps else 0.0
        if gap in paused:
            begin_s, end_s = paused[gap]
        else:
            latest_s = paused[gap + 1][0] if gap + 1 in paused else ends[gap + 1] if gap < len(words) else np.inf
            if end_s - begin_s < _SHORTEST_PAUSE_S:
                begin_s = end_s = (begin_s + end_s) / 2
            begin_s, end_s = (
                quietest_s(
                    levels,
                    min(each, latest_s - _SHORTEST_WORD_S),
                    max(earliest_s, each - _DIP_REACH_S),
                    min(latest_s - _SHORTEST_WORD_S, each + _DIP_REACH_S),
                )
                for each in (begin_s, end_s)
            )
        begin_s = min(duration_s, max(begin_s, earliest_s))
        gaps.append((float(begin_s), float(min(duration_s, max(begin_s, end_s)))))
    return [replace(word, start_s=gaps[at][1], end_s=gaps[at + 1][0]) for at, word in enumerate(words)]


def _pauses(levels: NDArray[np.float64]) -> list[SpanS]:
    """The floor is that of the recording, which digital silence between takes says nothing about."""
    loud = np.percentile(levels, 98)
    floor = np.percentile(levels[levels > loud - 60], 5)
    quiet = levels < np.clip(floor + 6, loud - 38, loud - 10)
    spans = [(start * _STEP_S, end * _STEP_S) for start, end in runs(quiet)]
    last_s = len(levels) * _STEP_S
    return [(start, end) for start, end in spans if end - start >= _SHORTEST_PAUSE_S or start == 0 or end == last_s]
