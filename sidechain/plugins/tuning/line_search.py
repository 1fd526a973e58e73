"""The search along one parameter."""

import itertools
import math

import numpy as np

from sidechain.plugins.tuning.aim import Aim
from sidechain.plugins.tuning.trial import Space, Trial

_GRID = 9
_EXHAUSTIVE_STEPS = 12
_FIRST_STEP = 0.2
_NARROWEST = 1 / 2048
_NARROWEST_BRACKET = 1e-5
_AIMED_SHARE = 0.6  # of the tolerance, so that a render of the committed patch is well within it


def search_line(space: Space, aim: Aim, steps: int, *, ordered: bool) -> bool:
    """Renders until the aim is met or nothing better is in sight. `steps` is 0 for a continuous parameter.

    False if the budget was too small to look along the whole of it.
    """
    if aim.goal == "target" and any(aim.hits(trial) for trial in space.candidates()):
        return True
    if not ordered or 0 < steps <= _EXHAUSTIVE_STEPS:
        return _survey(space, steps)
    if aim.goal == "target":
        _approach(space, aim)
        if _close_in(space, aim):
            return True
    surveyed = _survey(space, _GRID)
    while not (aim.goal == "target" and _close_in(space, aim)) and _refine_best(space, aim):
        pass
    return surveyed


def _survey(space: Space, count: int) -> bool:
    """Renders `count` evenly spaced positions, or as wide a spread of them as the budget allows; True if all."""
    points = [(position,) for position in np.linspace(0, 1, count).tolist()]
    if space.remaining < count:
        space.run([points[round(index)] for index in np.linspace(count - 1, 0, space.remaining)])
    return len(space.run(points)) == count


def verdict(space: Space, aim: Aim, *, surveyed: bool) -> tuple[Trial | None, bool]:
    """The trial to keep, and whether it meets the aim. The starting patch stays unless another is really better."""
    candidates = space.candidates()
    best, start = min(candidates, key=aim.loss), space.baseline
    if math.isinf(aim.loss(best)):
        return None, False
    stays = start in candidates and not start.fault and aim.alike(start, best, 0.5)
    if aim.goal == "target":
        return (start if stays and aim.hits(start) == aim.hits(best) else best), aim.hits(best)
    has_effect = any(aim.value(trial) is not None and not aim.alike(best, trial) for trial in [start, *candidates])
    # That nothing beat the start shows it to be the best only if the search looked everywhere.
    return (start if stays else best), has_effect and aim.loss(best) <= aim.loss(start) and (surveyed or not stays)


def _try(space: Space, *positions: float) -> bool:
    """Whether anything new was rendered."""
    before = space.remaining
    space.run([(min(1.0, max(0.0, float(position))),) for position in positions])
    return space.remaining < before


def _offsets(space: Space, aim: Aim) -> list[tuple[float, float]]:
    """Position and offset in order. A clipped render cannot win, but it does show the way."""
    pairs = ((trial.point[0], aim.offset(trial)) for trial in space.candidates())
    return sorted((position, offset) for position, offset in pairs if offset is not None)


def _hit(space: Space, aim: Aim) -> bool:
    return any(aim.hits(trial, _AIMED_SHARE) for trial in space.candidates())


def first_step(start: float) -> float:
    """Where a search for a target looks first, to learn the slope."""
    return start + (_FIRST_STEP if start < 0.5 else -_FIRST_STEP)


def _approach(space: Space, aim: Aim) -> None:
    """Follows the slope until the target lies between two renders, or the slope leads nowhere."""
    if not space.candidates():
        _try(space, 0.5)
    _try(space, first_step(space.candidates()[0].point[0]))
    for attempt in range(4):
        points = _offsets(space, aim)
        if len(points) < 2 or points[0][1] == points[-1][1] or _brackets(points) or _hit(space, aim):
            return
        toward_top = abs(points[-1][1]) < abs(points[0][1])
        (far, far_offset), (near, near_offset) = points[-2:] if toward_top else points[1::-1]
        if abs(near_offset) >= abs(far_offset):
            return
        # Curves flatten toward their ends, so each try reaches a little further than the slope says.
        if not _try(space, near + (1 + 0.25 * attempt) * near_offset * (near - far) / (far_offset - near_offset)):
            return


def _brackets(points: list[tuple[float, float]]) -> list[int]:
    return [
        index
        for index, ((left, below), (right, above)) in enumerate(itertools.pairwise(points))
        if below * above < 0 and right - left > _NARROWEST_BRACKET
    ]


def _close_in(space: Space, aim: Aim) -> bool:
    """Narrows every crossing of the target, nearest to the start first. True once the target is hit."""
    exhausted: list[tuple[float, float]] = []
    widths = [math.inf, math.inf]
    while not _hit(space, aim):
        points = _offsets(space, aim)
        open_ones = [i for i in _brackets(points) if not any(low <= points[i][0] < high for low, high in exhausted)]
        if not open_ones:
            return any(aim.hits(trial) for trial in space.candidates())
        index = min(open_ones, key=lambda i: abs((points[i][0] + points[i + 1][0]) / 2 - space.baseline.point[0]))
        low, high = points[index][0], points[index + 1][0]
        stalled = high - low > widths[-2] / 2 and min(abs(offset) for _, offset in points[index : index + 2]) > _slow(
            points, index
        )
        widths.append(high - low)
        guess = (low + high) / 2 if stalled else _interpolated(points, index)
        there = [trial for trial in space.candidates() if trial.point[0] in (low, high)]
        rendered = not all(trial.fault for trial in there) and (_try(space, guess) or _try(space, (low + high) / 2))
        if not rendered or len(_offsets(space, aim)) == len(points):
            exhausted.append((low, high))
    return True


def _slow(points: list[tuple[float, float]], index: int) -> float:
    """The offset below which interpolation is still converging well: a tenth of the next best."""
    others = [abs(offset) for i, (_, offset) in enumerate(points) if i not in (index, index + 1)]
    return 0.1 * min(others, default=math.inf)


def _interpolated(points: list[tuple[float, float]], index: int) -> float:
    """Where the offset is 0, between points `index` and the next. With a third point, by the ratio of two lines,
    which suits the saturating curves of audio far better than a parabola does."""
    (x0, y0), (x1, y1) = points[index : index + 2]
    neighbours = points[max(0, index - 1) : index] + points[index + 2 : index + 3]
    if neighbours:
        x2, y2 = min(neighbours, key=lambda point: abs(point[1]))
        weights = [y1 * y2 * (x1 - x2), y2 * y0 * (x2 - x0), y0 * y1 * (x0 - x1)]
        if sum(weights):
            guess = (x0 * weights[0] + x1 * weights[1] + x2 * weights[2]) / sum(weights)
            if x0 < guess < x1:
                return guess
    return x0 - y0 * (x1 - x0) / (y1 - y0)


def _refine_best(space: Space, aim: Aim) -> bool:
    """Looks on either side of the best render, where that could still matter."""
    in_order = sorted(space.candidates(), key=lambda trial: trial.point)
    best = min(in_order, key=aim.loss)
    index, position = in_order.index(best), best.point[0]
    neighbours = in_order[max(0, index - 1) : index] + in_order[index + 1 : index + 2]
    narrowest = 1 / 60 if len(neighbours) == 1 and not neighbours[0].fault else _NARROWEST  # best at the knob's end
    worthwhile = [
        (position + other.point[0]) / 2
        for other in neighbours
        if abs(other.point[0] - position) > narrowest and not aim.alike(best, other, 0.5)
    ]
    return not math.isinf(aim.loss(best)) and _try(space, *worthwhile)
