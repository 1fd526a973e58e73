"""Edits on one track's pieces, in frames. They touch no audio, so they cost the same however long it is."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import replace

from sidechain.editor.model import Piece, Pieces

Span = tuple[int, int]
Number = TypeVar("Number", int, float)
_START, _END = attrgetter("start"), attrgetter("end")


def overlapping(pieces: Pieces, start: int, end: int) -> range:
    """The indices of the pieces that have frames in the range."""
    return range(bisect_right(pieces, start, key=_END), bisect_left(pieces, end, key=_START))


def shifted(pieces: Iterable[Piece], frames: int) -> Pieces:
    return tuple([replace(piece, start=piece.start + frames) for piece in pieces] if frames else pieces)


def within(pieces: Pieces, start: int, end: int, smooth: int) -> Pieces:
    """What lies in the range, where it is."""
    found = overlapping(pieces, start, end)
    kept = list(pieces[found.start : found.stop])
    if not kept or end <= start:
        return ()
    if kept[0].start < start or kept[0].joined:
        lost = max(0, start - kept[0].start)
        first = kept[0]
        kept[0] = replace(
            first, start=start, frames=first.frames - lost, offset=first.offset + lost, joined=True, smooth_in=smooth
        )
    if kept[-1].end > end or (found.stop < len(pieces) and pieces[found.stop].joined):
        kept[-1] = replace(kept[-1], frames=end - kept[-1].start, smooth_out=smooth)
    return tuple(kept)


def before(pieces: Pieces, at: int, smooth: int) -> Pieces:
    return within(pieces, 0, at, smooth)


def after(pieces: Pieces, at: int, smooth: int) -> Pieces:
    return within(pieces, at, pieces[-1].end, smooth) if pieces else ()


def detached(pieces: Pieces) -> Pieces:
    """`pieces`, of which the first starts a clip."""
    return (replace(pieces[0], joined=False), *pieces[1:]) if pieces and pieces[0].joined else pieces


def chained(parts: Iterable[Pieces]) -> Pieces:
    """Parts in order as one track. A part that starts in the middle of a clip goes on with one of its name."""
    pieces: list[Piece] = []
    for part in parts:
        goes_on = pieces and part and (pieces[-1].end, pieces[-1].name) == (part[0].start, part[0].name)
        pieces += part if goes_on else detached(part)
    return tuple(pieces)


def removed(pieces: Pieces, spans: Sequence[Span], smooth: int, *, close_gaps: bool) -> Pieces:
    """Without `spans`, which are in order and apart."""
    parts, position, lost = [], 0, 0
    for start, end in spans:
        parts.append(shifted(within(pieces, position, start, smooth), -lost))
        position, lost = end, lost + (end - start) * close_gaps
    return chained([*parts, shifted(after(pieces, position, smooth), -lost)])


Replacement = tuple[int, int, Pieces, int]
"""The start and end of a range; pieces, counted from 0, to put there; and the frames that these take."""


def replaced(pieces: Pieces, replacements: Iterable[Replacement], smooth: int) -> Pieces:
    """The ranges are in order and apart. What follows each moves to make it fit."""
    parts, position, gained = [], 0, 0
    for start, end, new, frames in replacements:
        parts += [shifted(within(pieces, position, start, smooth), gained), shifted(new, start + gained)]
        position, gained = end, gained + frames - (end - start)
    return chained([*parts, shifted(after(pieces, position, smooth), gained)])


def excerpt(pieces: Pieces, start: int, end: int, smooth: int) -> Pieces:
    """What lies in the range, counted from its start."""
    return shifted(within(pieces, start, end, smooth), -start)


def split(pieces: Pieces, points: Iterable[int], smooth: int) -> Pieces:
    edges = sorted({0, *points})
    parts = [within(pieces, start, end, smooth) for start, end in pairwise(edges)]
    return tuple(piece for part in (*parts, after(pieces, edges[-1], smooth)) for piece in detached(part))


def joined(pieces: Pieces) -> Pieces:
    """As one clip, with silence in the gaps."""
    run = list(pieces[:1])
    for piece in pieces[1:]:
        look = {"name": run[0].name, "color": run[0].color, "joined": True}
        if run[-1].end < piece.start:
            run.append(replace(Piece(run[-1].end, piece.start - run[-1].end), **look))
        run.append(replace(piece, **look))
    return tuple(run)


def clips(pieces: Pieces) -> list[Pieces]:
    starts = [index for index, piece in enumerate(pieces) if not piece.joined]
    return [pieces[first:last] for first, last in zip(starts, [*starts[1:], len(pieces)], strict=False)]


def merged(spans: Iterable[tuple[Number, Number]]) -> list[tuple[Number, Number]]:
    """In order, with those that overlap or touch as one."""
    result: list[tuple[Number, Number]] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result
