"""Redraws a short, damaged range from the audio around them, by linear prediction."""

import numpy as np

from sidechain.effects import _repair
from sidechain.effects.effect import Context, Effect
from sidechain.effects.signal import Signal
from sidechain.errors import SidechainError

LONGEST_REPAIR_S = 0.05

_WHITE_SHARE = 1e-8


class Repair(Effect, frozen=True, kw_only=True):
    """Redraws a glitch or dropout of up to 50 ms from the audio on both sides."""

    surroundings_s = 0.25

    def process(self, signal: Signal, context: Context) -> Signal:
        if signal.duration_s > LONGEST_REPAIR_S * 1.001:
            raise SidechainError(
                f"repair redraws up to {LONGEST_REPAIR_S:g} s, and this range is {signal.duration_s:.3f} s. "
                "Narrow it to the damage, or use click_removal."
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
