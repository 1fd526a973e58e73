"""Finds the silences in a signal."""

from collections.abc import Iterator, Sequence

import numpy as np

from sidechain.editor import timeline
from sidechain.editor.snapshot import SignalStream, watched
from sidechain.effects import Signal
from sidechain.effects.effect import amplitude
from sidechain.progress import Progress

DIGITAL_SILENCE_DB = -200


def silences(signal: Signal, threshold_db: float | None, shortest: int, progress: Progress) -> list[timeline.Span]:
    """Runs of `shortest` frames or more in which no sample is over the threshold, or which with no threshold stay
    near the recording's own noise floor. At the signal's two ends any length counts."""
    if threshold_db is not None:
        level = amplitude(threshold_db) * (threshold_db > DIGITAL_SILENCE_DB)
        return list(_under(watched(signal, progress), level, max(1, shortest)))
    from sidechain.analysis.pauses import Pauses
    from sidechain.analysis.streams import analyzer_for, listen

    stream = SignalStream(signal)
    analysis = listen(analyzer_for(stream, ["silence_count"]), stream, progress)
    if analysis.silent:
        return [(0, signal.frames)]
    pauses = analysis.meter(Pauses)
    step = round(pauses.step_s * signal.sample_rate)
    found = [
        (round(start * signal.sample_rate), round(end * signal.sample_rate)) for start, end in pauses.quiet_spans_s
    ]
    found = [(start, signal.frames if end + step > signal.frames else end) for start, end in found]
    # A silence loses up to a step at each end to the sound beside it.
    return [(start, end) for start, end in found if end - start + step >= shortest or not start or end == signal.frames]


def _under(signal: Signal, level: float, shortest: int) -> Iterator[timeline.Span]:
    quiet_from = position = 0
    for block in signal.blocks():
        loud = np.flatnonzero((np.abs(block) > level).any(axis=0)) + position
        if len(loud):
            if loud[0] - quiet_from >= (shortest if quiet_from else 1):
                yield quiet_from, int(loud[0])
            yield from ((int(loud[at]) + 1, int(loud[at + 1])) for at in np.flatnonzero(np.diff(loud) > shortest))
            quiet_from = int(loud[-1]) + 1
        position += block.shape[1]
    if quiet_from < position:
        yield quiet_from, position


def others(spans: Sequence[timeline.Span], frames: int) -> list[timeline.Span]:
    """What `spans` leave of the frames from 0 to `frames`."""
    edges = [0, *(edge for span in spans for edge in span), frames]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
