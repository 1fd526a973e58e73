"""Moves Whisper's word edges onto the audio. Its own are tens of milliseconds out, and swallow the pauses."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sidechain.speech.transcript import SpanS, Word

Mono = NDArray[np.float32]
Values = NDArray[np.float64]
RATE = 16_000
_STEP_S = 0.005
_DB_PER_S = 120.0  # how much deeper a dip must be for lying further off
_SHORTEST_PAUSE_S = 0.16  # longer than the closure of a stop consonant
_BANDS_HZ = (100, 900, 3000)  # where each begins
_OVER_FLOOR_DB, _UNDER_SPEECH_DB = 5.0, 32.0
_SHORTEST_WORD_S = 0.03
_REACH_S = 0.36
_LAGS_S = (-0.1, -0.05, 0.0, 0.05, 0.1)  # some models are early throughout, and others late

# What costs one unit when edges are placed.
_UNIT_DISTANCE_S = 0.07
_UNIT_DIP_DB = 10.0
_UNIT_LOG_LENGTH = 0.5
_UNIT_SWALLOWED_S = 0.05
_PAUSE_COST = -1.5


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def levels_db(samples: Mono, sample_rate: int) -> Values:
    """The level of the 20 ms around each step, with the highs lifted so that an "s" counts and rumble does not."""
    lifted = samples[1:] - np.exp(-2 * np.pi * 300 / sample_rate) * samples[:-1]
    energy = np.concatenate([[0.0], np.cumsum(np.square(lifted, dtype=np.float64))])
    centres = np.round(np.arange(0, len(samples) / sample_rate, _STEP_S) * sample_rate).astype(np.int64)
    starts, ends = (np.clip(centres + side * (sample_rate // 100), 0, len(lifted)) for side in (-1, 1))
    return np.asarray(10 * np.log10((energy[ends] - energy[starts]) / np.maximum(1, ends - starts) + 1e-12))


def quietest_s(levels: Values, near_s: float, earliest_s: float, latest_s: float) -> float:
    """The best dip between two times, or `near_s` if they leave no room."""
    steps = np.arange(max(0, int(np.ceil(earliest_s / _STEP_S))), min(len(levels), int(latest_s / _STEP_S) + 1))
    if not len(steps):
        return near_s
    return float(steps[np.argmin(levels[steps] + _DB_PER_S * np.abs(steps * _STEP_S - near_s))]) * _STEP_S


def fitted(words: Sequence[Word], samples: Mono, voiceless: Sequence[SpanS] = ()) -> list[Word]:
    """Places every gap between words at once, in a pause or a dip in level, keeping near Whisper's times and giving
    each word a length that suits its spelling."""
    if not words:
        return []
    levels, duration_s = levels_db(samples, RATE), len(samples) / RATE
    pauses = _pauses(samples, voiceless)
    dips = sliding_window_view(np.pad(levels, 20, "edge"), 41).max(axis=1) - levels
    dip_costs = -np.minimum(dips, 25) / _UNIT_DIP_DB
    knots = np.concatenate([[0.0], pauses.ravel()])
    paused = np.concatenate([[0.0], np.cumsum(np.diff(knots) * (np.arange(len(knots) - 1) % 2))])
    lengths = np.array([max(1, _letters(word.text)) for word in words])
    spoken_s = min(duration_s - paused[-1], sum(word.end_s - word.start_s for word in words))
    expected_s = lengths * max(spoken_s / lengths.sum(), 0.01)
    lags = np.array(_LAGS_S)[:, None]

    # Viterbi, for all lags side by side. Gap n lies before word n.
    heard = zip(
        [words[0].start_s, *(w.end_s for w in words)], [*(w.start_s for w in words), words[-1].end_s], strict=True
    )
    totals, trail = np.zeros((len(lags), 1)), []
    last_ends: NDArray[np.floating] = np.zeros(1)
    for gap, (begin_s, end_s) in enumerate(heard):
        steps = np.arange(round((begin_s - _REACH_S) / _STEP_S), round((end_s + _REACH_S) / _STEP_S), 2)
        steps = np.unique(np.clip(steps, 0, len(levels) - 1))
        begins, ends = (np.concatenate([steps * _STEP_S, pauses[:, side]]) for side in (0, 1))
        follows_mark = gap == 0 or not words[gap - 1].text[-1].isalnum()
        own = np.concatenate([dip_costs[steps], np.full(len(pauses), _PAUSE_COST - follows_mark)])
        # A gap may be wider than Whisper's at no cost.
        distances = (np.maximum(0, end_s - lags - ends) + np.maximum(0, begins - begin_s + lags)) / _UNIT_DISTANCE_S
        moves = np.zeros((1, len(begins)))
        if gap:
            word_s = begins - last_ends[:, None]
            swallowed_s = np.interp(begins, knots, paused) - np.interp(last_ends, knots, paused)[:, None]
            stretch = np.log(np.maximum(word_s, _SHORTEST_WORD_S) / expected_s[gap - 1]) / _UNIT_LOG_LENGTH
            moves = stretch**2 / 2 + np.abs(swallowed_s) / _UNIT_SWALLOWED_S + 1000 * (word_s < _SHORTEST_WORD_S)
        ways = totals[:, :, None] + moves
        totals, last_ends = ways.min(axis=1) + own + np.hypot(1, distances), ends
        trail.append((begins, ends, ways.argmin(axis=1)))
    lag, choice = np.unravel_index(totals.argmin(), totals.shape)
    backwards = []
    for begins, ends, before in reversed(trail):
        backwards += [ends[choice], begins[choice]]
        choice = before[lag, choice]
    edges = np.minimum(np.maximum.accumulate(backwards[::-1]), duration_s).tolist()
    return [replace(word, start_s=edges[2 * at + 1], end_s=edges[2 * at + 2]) for at, word in enumerate(words)]


def _letters(text: str) -> int:
    """A digit or an ideograph takes about as long to say as four letters."""
    return sum(4 if each.isdigit() or each >= "\u3000" else 1 for each in text if each.isalnum())


def _pauses(samples: Mono, voiceless: Sequence[SpanS]) -> Values:
    """Rows of start and end. It goes band by band, since hiss or rumble can hide a word's level but not all of it."""
    frames = sliding_window_view(np.pad(samples, 256), 512)[:: round(_STEP_S * RATE)]
    powers = np.abs(np.fft.rfft(frames * np.hanning(512).astype(np.float32))) ** 2
    bands = 10 * np.log10(np.add.reduceat(powers, [hz * 512 // RATE for hz in _BANDS_HZ], axis=1) + 1e-12)
    loud = np.percentile(bands, 98, axis=0)
    # Digital silence between takes says nothing about the recording's floor.
    floor = np.percentile(bands[bands.max(axis=1) > loud.max() - 70], 10, axis=0)
    quiet = (bands < np.maximum(floor + _OVER_FLOOR_DB, loud - _UNDER_SPEECH_DB)).all(axis=1)
    for start_s, end_s in voiceless:
        quiet[round(start_s / _STEP_S) : round(end_s / _STEP_S)] = True
    for start, end in runs(~quiet):  # a click of the tongue does not end a pause
        quiet[start:end] = (end - start) * _STEP_S < 2 * _SHORTEST_WORD_S
    long = [run for run in runs(quiet) if (run[1] - run[0]) * _STEP_S >= _SHORTEST_PAUSE_S]
    return np.array(long, np.float64).reshape(-1, 2) * _STEP_S
