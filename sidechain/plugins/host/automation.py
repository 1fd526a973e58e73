"""Turns automation points in real units into parameter events for a render."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sidechain.errors import SidechainError
from sidechain.plugins.host._juce import EVENT
from sidechain.plugins.host.script import Events
from sidechain.plugins.host.slot import Knob
from sidechain.plugins.patch import Values
from sidechain.plugins.requests import AutomationPoint, Write
from sidechain.plugins.units.dial import Dial
from sidechain.plugins.units.text import kind_of

_STEP_FRAMES = 32
_MAX_STEPS_A_GLIDE = 4096
_MAX_EVENTS = 2_000_000
_GUIDE_POINTS = 33


def automate(points: Sequence[tuple[Knob, AutomationPoint]], sample_rate: int) -> tuple[Values, dict[str, Events]]:
    """The values to start from, and each slot's events. Call it on the message thread."""
    lanes: dict[Knob, list[AutomationPoint]] = defaultdict(list)
    for knob, point in sorted(points, key=lambda pair: pair[1].time_ms):
        lanes[knob].append(point)
    starts: Values = defaultdict(dict)
    events: dict[str, list[Events]] = defaultdict(list)
    count = 0
    for knob, lane in lanes.items():
        dial = knob.dial()
        corners = [
            (
                round(point.time_ms * sample_rate / 1000),
                knob.landing(Write(knob.id, point.real, point.text, point.normalized), dial).value,
            )
            for point in lane
        ]
        starts[knob.slot.key][knob.control.id] = corners[0][1]
        for (start, origin), (end, goal) in itertools.pairwise(corners):
            jumps = origin == goal or dial.meaning.kind in ("choice", "toggle")
            finest = min(_MAX_STEPS_A_GLIDE, 4 * dial.steps or _MAX_STEPS_A_GLIDE)
            steps = 1 if jumps else min(finest, (end - start) // _STEP_FRAMES + 1)
            if (count := count + steps) > _MAX_EVENTS:
                raise SidechainError(f"This automation takes over {_MAX_EVENTS:,} steps, which is the limit.")
            fractions = np.arange(1, steps + 1) / steps
            glide = np.zeros(steps, EVENT)
            glide["frame"], glide["parameter"] = start + (end - start) * fractions, knob.control.index
            guide = _guide(dial, origin, goal, min(steps + 1, _GUIDE_POINTS))
            glide["value"] = np.interp(fractions, np.linspace(0, 1, len(guide)), guide)
            if dial.steps and not jumps:
                glide["value"] = [dial.at_position(dial.position(value)) for value in glide["value"].tolist()]
            events[knob.slot.key].append(glide)
    return dict(starts), {key: np.concatenate(parts, dtype=EVENT) for key, parts in events.items()}


def _guide(dial: Dial, origin: float, goal: float, count: int) -> list[float]:
    """Values along a glide that is even in octaves for frequencies, and otherwise in the real unit."""
    start, end = dial.real(origin), dial.real(goal)
    between = np.linspace(0, 1, count)[1:-1].tolist()
    if start is None or end is None:
        first, last = dial.position(origin), dial.position(goal)
        return [origin, *(dial.at_position(first + (last - first) * each) for each in between), goal]
    if kind_of(dial.meaning.unit) == "frequency" and min(start, end) > 0:
        reals = [start * math.pow(end / start, each) for each in between]
    else:
        reals = [start + (end - start) * each for each in between]
    return [origin, *(dial.at_real(real).value for real in reals), goal]
