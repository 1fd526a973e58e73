"""Runs effects one after another."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from sidechain.analysis.analyzer import Analysis
from sidechain.audio.buffer import Samples
from sidechain.effects.effect import Context, Effect
from sidechain.effects.limiter import Limiter
from sidechain.effects.signal import Blocks, Signal
from sidechain.effects.spool import seekable
from sidechain.errors import SidechainError
from sidechain.progress import Progress, no_progress

LONGEST_RESULT_S = 24 * 3600


@dataclass(frozen=True)
class Result:
    output: Signal
    tail_frames: int
    """How many of the output's last frames are ringing that comes after the input's end."""
    notes: list[str]
    """What the effects found and did. Complete once the output has been read."""


def apply(
    effects: Effect | Iterable[Effect],
    signal: Signal,
    *,
    tail: bool = False,
    second: Signal | None = None,
    before: Signal | None = None,
    after: Signal | None = None,
    known: Analysis | None = None,
    progress: Progress = no_progress,
) -> Result:
    """See the package's docstring. `progress` covers both this call and one reading of the output.

    `known` is an analysis of `signal`, which may save the first effect a pass.
    """
    chain = [effects] if isinstance(effects, Effect) else list(effects)
    if not signal.frames:
        raise SidechainError("There is no audio to apply an effect to: the range is empty.")
    second, before, after = (each and each.mapped(_finite) for each in (second, before, after))
    context = Context(second, before, after, known)
    tally = _Tally(progress, 1 + sum(effect.passes(context) for effect in chain))
    signal, body_frames = signal.mapped(_finite), signal.frames
    for at, effect in enumerate(chain):
        context = replace(context, limiter_follows=any(isinstance(each, Limiter) for each in chain[at + 1 :]))
        if effect.second in ("control", "reference") and second is None:
            raise SidechainError(f"{type(effect).__name__} needs a second sound as its {effect.second}.")
        if tail and effect.tail_s():
            signal = signal.part(0, signal.frames + round(effect.tail_s() * signal.sample_rate))
        output = effect.process(tally.watched(seekable(signal) if effect.passes(context) > 1 else signal), context)
        context = replace(context, known=None)
        if output.duration_s > max(LONGEST_RESULT_S, signal.duration_s):
            raise SidechainError(f"The result would last {output.duration_s / 3600:.0f} hours; the limit is 24.")
        signal, body_frames = output, round(effect.moved(body_frames / signal.frames) * output.frames)
    return Result(tally.watched(signal), signal.frames - body_frames, context.notes)


def _finite(block: Samples, position: int) -> Samples:
    """One NaN would spread through a filter's memory to all that follows it."""
    if np.isfinite(block).all():
        return block
    return np.where(np.isfinite(block), block, np.float32(0))


class _Tally:
    """Progress as the number of passes made over the signals that it watches."""

    def __init__(self, progress: Progress, passes: int) -> None:
        self._progress, self._passes, self._done = progress, passes, 0.0

    def watched(self, signal: Signal) -> Signal:
        def read(start: int, end: int) -> Blocks:
            for block in signal.blocks(start, end):
                self._done += block.shape[1] / signal.frames
                self._progress(min(1.0, self._done / self._passes))
                yield block

        return replace(signal, read=read)
