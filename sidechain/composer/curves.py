"""Faders, pumps and ramps as one value for each of the engine's blocks. Between two values, a gain moves in a line."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sidechain.composer.plan import BLOCK_FRAMES, Curve, Master, Pump

Steps = NDArray[np.float32]
"""A value at the start of each block, and one more for the end of the last. A single value never changes."""

_DUCK_ATTACK_S = 0.006
_WITHIN_BLOCK = np.repeat(np.arange(BLOCK_FRAMES, dtype=np.float32) / BLOCK_FRAMES, 2)


def block_times(start_frame: int, end_frame: int, sample_rate: int) -> NDArray[np.float64]:
    return np.arange(start_frame, end_frame + BLOCK_FRAMES, BLOCK_FRAMES, dtype=np.float64) / sample_rate


def followed(curve: Curve, times_s: NDArray[np.float64]) -> Steps:
    if len(curve.values) == 1:
        return np.array(curve.values, np.float32)
    if curve.exponential:
        return np.asarray(np.exp(np.interp(times_s, curve.times_s, np.log(curve.values))), np.float32)
    return np.asarray(np.interp(times_s, curve.times_s, curve.values), np.float32)


def value_at(curve: Curve, time_s: float) -> float:
    return float(followed(curve, np.array([time_s]))[0])


def fader(gain_db: Curve, times_s: NDArray[np.float64]) -> Steps:
    return np.asarray(10 ** (np.minimum(followed(gain_db, times_s), 120) / 20), np.float32)


def ducking(pumps: Sequence[Pump], times_s: NDArray[np.float64]) -> Steps:
    """Each pump is fully down when its hit starts, and comes back along half a cosine."""
    gain = np.ones(1)
    for pump in pumps:
        hits = np.array([-np.inf, *sorted(pump.times_s), np.inf])
        following = np.searchsorted(hits, times_s, "right")
        rising = np.minimum((times_s - hits[following - 1]) / pump.release_s, 1)
        falling = np.minimum((hits[following] - times_s) / _DUCK_ATTACK_S, 1)
        down = 0.5 + 0.5 * np.cos(np.pi * np.minimum(rising, falling))
        gain = gain * (1 - down * (1 - 10 ** (-pump.depth_db / 20)))
    return gain.astype(np.float32)


def master_fader(master: Master, times_s: NDArray[np.float64], end_s: float | None) -> Steps:
    """With no `end_s`, it does not fade out."""
    gain = fader(master.gain_db, times_s)
    if master.fade_in_s:
        gain = gain * np.sin(np.pi / 2 * np.clip(times_s / master.fade_in_s, 0, 1)) ** 2
    if master.fade_out_s and end_s is not None:
        gain = gain * np.sin(np.pi / 2 * np.clip((end_s - times_s) / master.fade_out_s, 0, 1)) ** 2
    return gain.astype(np.float32)


def apply(steps: Steps, interleaved: NDArray[np.float32], start_frame: int) -> None:
    """Multiplies whole blocks of interleaved stereo in place."""
    first, blocks = start_frame // BLOCK_FRAMES, interleaved.reshape(-1, 2 * BLOCK_FRAMES)
    gains = steps if len(steps) == 1 else steps[first : first + len(blocks) + 1]
    if gains.min() != gains.max():
        blocks *= gains[:-1, None] + np.diff(gains)[:, None] * _WITHIN_BLOCK
    elif gains[0] != 1:
        blocks *= gains[0]
