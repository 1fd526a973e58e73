"""Chooses what to take out of long pauses."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sidechain.editor.silences import silences
from sidechain.effects import Signal
from sidechain.progress import Progress
from sidechain.speech.transcript import SpanS, Word

_LONGEST_BREATH_S = 0.6  # a sound up to this long is part of its pause, though it is never cut
_KEPT_S = 0.05  # of quiet, beside any sound
_SHORTEST_CUT_S = 0.01


def surplus(
    mix: Signal, words: Sequence[Word], gone: Sequence[SpanS], longest_s: float, within: SpanS, progress: Progress
) -> Iterator[SpanS]:
    """Ranges that hold no word and in which all of `mix` is quiet. A pause counts as it will be without `gone`."""
    rate = mix.sample_rate
    quiet = [(start / rate, end / rate) for start, end in silences(mix, None, round(2 * _KEPT_S * rate), progress)]
    kept = [word for word in words if not any(_inside(gone, *[(word.start_s + word.end_s) / 2] * 2))]
    for before, after in pairwise(kept):
        start_s, end_s = max(before.end_s, within[0]), min(after.start_s, within[1])
        if end_s - start_s > longest_s:
            edges = [start_s, *(edge for span in _inside(gone, start_s, end_s) for edge in span), end_s]
            parts = [part for left in zip(edges[::2], edges[1::2], strict=True) for part in _inside(quiet, *left)]
            for pause, length_s in _grouped(parts, gone, start_s, end_s):
                yield from _middles(pause, length_s - longest_s)


def _inside(spans: Sequence[SpanS], start_s: float, end_s: float) -> Iterator[SpanS]:
    """`spans`, which are in order and apart, cut to a range."""
    at = bisect_right(spans, start_s, key=lambda span: span[1])
    while at < len(spans) and spans[at][0] < end_s:
        yield max(start_s, spans[at][0]), min(end_s, spans[at][1])
        at += 1


def _grouped(
    parts: Sequence[SpanS], gone: Sequence[SpanS], start_s: float, end_s: float
) -> Iterator[tuple[list[SpanS], float]]:
    """The quiet parts of each pause in a gap, and its length. A long sound, such as a laugh, lies between two."""
    pause: list[SpanS] = []
    length_s = 0.0
    for part in (*parts, (end_s, end_s)):
        sound_s = part[0] - start_s - sum(end - start for start, end in _inside(gone, start_s, part[0]))
        if sound_s > _LONGEST_BREATH_S:
            yield pause, length_s
            pause, length_s, sound_s = [], 0.0, 0.0
        pause.append(part)
        length_s, start_s = length_s + sound_s + part[1] - part[0], part[1]
    yield pause, length_s


def _middles(parts: Sequence[SpanS], wanted_s: float) -> Iterator[SpanS]:
    """The longest parts give first."""
    for start_s, end_s in sorted(parts, key=lambda part: part[0] - part[1]):
        taken_s = min(wanted_s, end_s - start_s - 2 * _KEPT_S)
        if taken_s >= _SHORTEST_CUT_S:
            yield (start_s + end_s - taken_s) / 2, (start_s + end_s + taken_s) / 2
            wanted_s -= taken_s
