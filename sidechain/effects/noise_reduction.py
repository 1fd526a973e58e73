"""Takes steady noise out from under a sound."""

from collections.abc import Iterator
from itertools import count, pairwise
from typing import Annotated, ClassVar

import numpy as np

from sidechain.analysis.analyzer import Analysis
from sidechain.analysis.frames import hann
from sidechain.analysis.pauses import Pauses
from sidechain.audio.buffer import Audio, Samples
from sidechain.effects import _denoise, framing
from sidechain.effects.effect import Context, Effect, Presets, amplitude, within
from sidechain.effects.metering import measured
from sidechain.effects.signal import Blocks, Signal, Tape
from sidechain.errors import SidechainError

_HOP_S, _HOPS_PER_FRAME = 0.016, 3
_BATCH, _AHEAD = 48, 8
_MEMORY = 0.87
_SPREAD_HZ = 170
_SURE = 2.6
_MOST_NOISE_S, _LONGEST_PAUSE_S = 20, 2
_JOIN_S = 0.02


def noise_in_pauses(signal: Signal, analysis: Analysis) -> Signal | None:
    """Up to 20 s of the pauses that `analysis` found, from all over `signal`, joined without a click."""
    pauses = analysis.meter(Pauses).pauses_s if not analysis.silent else np.empty((0, 2))
    if not len(pauses):
        return None
    # A pause begins and ends with the edges of words.
    lengths = np.minimum(np.diff(pauses)[:, 0] - 2 * _JOIN_S, _LONGEST_PAUSE_S if len(pauses) > 9 else _MOST_NOISE_S)
    stride = max(1, round(lengths.sum() / _MOST_NOISE_S))
    spans = np.rint((pauses.mean(axis=1) + np.array([[-0.5], [0.5]]) * lengths).T[::stride] * signal.sample_rate)
    join = round(_JOIN_S * signal.sample_rate)
    rising = np.sqrt(hann(2 * join)[:join])
    pieces = [signal.samples(int(start), int(end)).copy() for start, end in spans]
    offset = np.mean(np.concatenate(pieces, axis=1), axis=1, keepdims=True)
    for earlier, later in pairwise(pieces):
        later[:, :join] = (later[:, :join] - offset) * rising + (earlier[:, -join:] - offset) * rising[::-1] + offset
    return Signal.of(Audio(np.concatenate([each[:, :-join] for each in pieces], axis=1), signal.sample_rate))


class NoiseReduction(Effect, frozen=True, kw_only=True):
    """Reduces steady hiss, fans and room noise. It learns the noise from the pauses, or from a range that you give."""

    reduction_db: Annotated[float, within(0, 48, "0 changes nothing")] = 15.0
    sensitivity_db: Annotated[float, within(-6, 12, "raise it if some noise breaks through")] = 0.0

    second = "noise"
    presets: ClassVar[Presets] = {
        "light": {"reduction_db": 8},
        "medium": {},
        "strong": {"reduction_db": 26, "sensitivity_db": 1.5},
    }

    def passes(self, context: Context) -> int:
        return 1 if context.second else 2

    def process(self, signal: Signal, context: Context) -> Signal:
        if not self.reduction_db:
            return signal
        noise = context.second
        if noise is None:
            analysis = measured(signal, ["noise_floor_db"])
            if (noise := noise_in_pauses(signal, analysis)) is None:
                reason = analysis.reasons["noise_floor_db"]
                context.note(f"No noise was reduced. {reason} Give a range that holds only noise.")
                return signal
        hop = framing.quick_size(_HOP_S * signal.sample_rate)
        window = hann(_HOPS_PER_FRAME * hop)
        profile = _profile(noise, window, hop) * (signal.channels / noise.channels)
        weights = (amplitude(-2 * self.sensitivity_db) / profile).astype(np.float32)
        return signal.derived(lambda: self._cleaned(signal, window, hop, weights))

    def _cleaned(self, signal: Signal, window: Samples, hop: int, weights: Samples) -> Blocks:
        side = max(1, round(_SPREAD_HZ * len(window) / signal.sample_rate))
        spread = hann(2 * side + 1) / hann(2 * side + 1).sum()

        def heard() -> Iterator[tuple[framing.Spectra, Samples]]:
            tape = Tape(signal)
            for first in count(1, _BATCH):
                starts = np.arange(first, first + _BATCH) * hop - len(window)
                spectra = framing.forward(framing.cut(tape, starts, window))
                yield spectra, framing.powers(spectra, weights)

        def batches() -> Iterator[framing.Frames]:
            kept, past = np.zeros_like(weights), np.zeros((_denoise.PAST_FRAMES, len(weights)), np.float32)
            for (spectra, ratios), (_, coming) in pairwise(heard()):
                gains, around = np.zeros_like(ratios), np.concatenate([past, ratios, coming[:_AHEAD]])
                _denoise.find_gains(around, _MEMORY, spread, _SURE, amplitude(-self.reduction_db), kept, gains)
                past = ratios[-len(past) :]
                framing.scale(spectra, gains)
                yield framing.inverse(spectra)

        return framing.overlap_added(batches(), framing.undoing(window, hop), hop)


def _profile(noise: Signal, window: Samples, hop: int) -> Samples:
    """The noise's mean power in each bin."""
    length = min(noise.frames, 3 * _MOST_NOISE_S * noise.sample_rate) - len(window)
    if length < hop:
        needed_s = (len(window) + hop) / noise.sample_rate
        raise SidechainError(
            f"The noise lasts {noise.duration_s:.3f} s. Give at least {needed_s:.3f} s, and better 0.5."
        )
    tape, starts = Tape(noise), np.arange(0, length + 1, hop)
    ones = np.ones(len(window) // 2 + 1, np.float32)
    batches = np.split(starts, range(_BATCH, len(starts), _BATCH))
    powers = np.concatenate(
        [framing.powers(framing.forward(framing.cut(tape, each, window)), ones) for each in batches]
    )
    # Noise is rarely six times its median, so what is more than that is a breath or the end of a word.
    medians = np.median(powers[:: 1 + len(powers) // 200], axis=0)
    mean: Samples = np.minimum(powers, 6 * medians).mean(axis=0) * np.float32(1.02)
    # From little noise each bin is a poor guess, and its neighbours help; a tone stands out and is kept.
    side = round(40 / np.sqrt(len(powers)))
    if side:
        near = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(mean, side, "edge"), 2 * side + 1), axis=1)
        mean = np.where(mean > near * (1 + 4 / np.sqrt(len(powers))), mean, near)
    return np.maximum(mean, np.float32(1e-18))
