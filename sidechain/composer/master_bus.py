"""The master bus after the sum: its fader, a loudness to reach, and the limiter."""

from collections.abc import Sequence

import numpy as np

from sidechain.analysis.analyzer import Analyzer
from sidechain.composer import curves, mix
from sidechain.composer.job import Job
from sidechain.composer.takes import whole_blocks
from sidechain.effects import Signal, apply, build_effect
from sidechain.progress import Progress

_CLOSE_LU = 0.2
_MOST_TRIES = 4
_MOST_LIMITING_DB = 12
_UNDER_CEILING_DB = 0.1  # so that another meter, too, reads it as under


def fader(job: Job, gain: float) -> curves.Steps:
    times_s = curves.block_times(0, whole_blocks(job.piece.frames), job.piece.sample_rate)
    return curves.master_fader(job.plan.master, times_s, job.piece.duration_s) * np.float32(gain)


def mastered(job: Job, channels: Sequence[mix.Channel], gain: float) -> Signal:
    steps, ceiling_db = fader(job, gain), job.plan.master.ceiling_db
    whole = mix.signal_of(job, channels, steps)
    if ceiling_db is None:
        return whole
    return apply(build_effect("limiter", {"ceiling_db": ceiling_db - _UNDER_CEILING_DB}), whole).output


def gain_for_loudness(job: Job, channels: Sequence[mix.Channel], progress: Progress) -> float:
    """The gain into the limiter that comes nearest to the master's `lufs`; 1 if it has none."""
    target = job.plan.master.lufs
    if target is None:
        return 1.0
    lufs, peak_db = _loudness(mix.signal_of(job, channels, fader(job, 1)), progress)
    if lufs is None:
        return 1.0
    gain_db = unlimited_db = target - lufs
    ceiling_db, slope = job.plan.master.ceiling_db, 1.0
    before: tuple[float, float] | None = None
    for _ in range(_MOST_TRIES if ceiling_db is not None and peak_db + gain_db > ceiling_db + 0.5 else 0):
        reached = _loudness(mastered(job, channels, 10 ** (gain_db / 20)), progress)[0]
        if reached is None or abs(target - reached) < _CLOSE_LU:
            break
        if before and gain_db != before[0]:
            slope = min(1.0, max(0.2, (reached - before[1]) / (gain_db - before[0])))
        before = gain_db, reached
        gain_db = min(gain_db + (target - reached) / slope, unlimited_db + _MOST_LIMITING_DB)
    return float(10 ** (gain_db / 20))


def _loudness(signal: Signal, progress: Progress) -> tuple[float | None, float]:
    analyzer = Analyzer(signal.sample_rate, 2, ("lufs", "peak_db"))
    for block in mix.blocks_ahead(signal):
        progress(0)
        analyzer.feed(block)
    lufs, peak_db = (
        each if isinstance(each, float) else None
        for each in map(analyzer.finish().measurement.get, ("lufs", "peak_db"))
    )
    return lufs, peak_db or 0.0
