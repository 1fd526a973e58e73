"""Gives a search its renders: from coordinates to parameter values, in parallel, within a budget."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np

from sidechain.analysis.catalog import Measurement
from sidechain.errors import SidechainError
from sidechain.plugins.host.renderer import Recorder, Renderer
from sidechain.plugins.host.slot import Knob
from sidechain.plugins.patch import Values
from sidechain.plugins.requests import Write
from sidechain.plugins.tuning.likeness import LONGEST_SAMPLE_S, Sound, Tone
from sidechain.plugins.tuning.trial import Point, Trial
from sidechain.progress import Progress

_MAX_WORKERS = 8


Item = TypeVar("Item")


def _in_parallel(render: Callable[[Item], Trial], items: Sequence[Item]) -> list[Trial]:
    """The results keep the order of `items`, so no search depends on the number of cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if min(len(items), cores) < 2:
        return [render(item) for item in items]
    workers = ThreadPoolExecutor(min(cores, _MAX_WORKERS))
    try:
        return list(workers.map(render, items))
    finally:
        workers.shutdown(cancel_futures=True)


class Axis:
    """A parameter as a coordinate from 0 to 1 between its bounds. Make it on the message thread."""

    def __init__(self, knob: Knob, low: float | str | None = None, high: float | str | None = None) -> None:
        self.knob, self._dial = knob, knob.dial()
        dial = self._dial
        self.ordered = dial.meaning.kind in ("float", "int")
        self.start_value = knob.slot.live.value(knob.control)
        first, last = (dial.real(dial.at_perceptual(each)) for each in (0.25, 0.75))
        rises = first is None or last is None or first <= last
        ends = [
            default if bound is None else dial.perceptual(self._value_of(bound))
            for bound, default in ((low, float(not rises)), (high, float(rises)))
        ]
        self._low, self._high = ends if rises else ends[::-1]
        if self._low >= self._high and (low, high) != (None, None):
            raise SidechainError(
                f"{knob.label}: `min` must be below `max`, and both within {dial.meaning.min} to {dial.meaning.max}."
            )
        self.steps = round((dial.steps - 1) * (self._high - self._low)) + 1 if dial.steps else 0
        self.start = self.coordinate(self.start_value)

    def _value_of(self, bound: float | str) -> float:
        write = Write(self.knob.id, text=bound) if isinstance(bound, str) else Write(self.knob.id, real=bound)
        return self.knob.landing(write, self._dial).value

    def value(self, coordinate: float) -> float:
        if coordinate == self.start:
            return self.start_value
        return float(np.float32(self._dial.at_perceptual(self._low + coordinate * (self._high - self._low))))

    def is_start(self, coordinate: float) -> bool:
        return self.coordinate(self.value(coordinate)) == self.start

    def coordinate(self, value: float) -> float:
        return round((self._dial.perceptual(value) - self._low) / (self._high - self._low), 9)


class Trials:
    """A `Space`. The starting patch is rendered first, and counts toward `budget`."""

    def __init__(
        self,
        renderer: Renderer,
        axes: Sequence[Axis],
        measures: Sequence[str],
        budget: int,
        progress: Progress,
        match: Sound | Tone | None = None,
        alongside: Sequence[Point] = (),
    ) -> None:
        """The points `alongside` are rendered together with the starting patch."""
        self.renderer, self.axes, self._measures = renderer, axes, (*measures, "silent", "clipped")
        self._budget, self._progress, self._match = budget, progress, match
        self.renders = 0
        self._counting = threading.Lock()
        start = tuple(axis.start for axis in axes)
        self._start_clips = True
        points = list({self._settings(point): point for point in (*alongside, start)}.values())
        points.sort(key=lambda point: point != start)
        first = _in_parallel(self.render, points)
        if renderer.wake(was_silent=bool(first[0].measurement["silent"])):
            first = _in_parallel(self.render, points)
        self.renders, self.baseline = len(first), first[0]
        self._start_clips = bool(self.baseline.measurement["clipped"])
        first[1:] = [replace(trial, fault=self._fault_of(trial.measurement)) for trial in first[1:]]
        self._made = dict(zip(map(self._settings, points), first, strict=True))

    @property
    def remaining(self) -> int:
        return self._budget - self.renders

    def values(self, point: Point) -> Values:
        values: Values = defaultdict(dict)
        for axis, value in zip(self.axes, self._settings(point), strict=True):
            if value != axis.start_value:
                values[axis.knob.slot.key][axis.knob.control.id] = value
        return dict(values)

    def run(self, points: Sequence[Point]) -> list[Trial]:
        settings = [self._settings(point) for point in points]
        new = list(
            {each: point for each, point in zip(settings, points, strict=True) if each not in self._made}.items()
        )
        new = new[: self.remaining]
        rendered = _in_parallel(self.render, [point for _, point in new])
        self._made |= zip((each for each, _ in new), rendered, strict=True)
        return [self._made[each] for each in settings if each in self._made]

    def candidates(self) -> list[Trial]:
        return [trial for trial in self._made.values() if all(0 <= each <= 1 for each in trial.point)]

    def render_moves(self, moves: Sequence[tuple[int, float] | None]) -> list[Trial]:
        """Renders anew with one axis moved to a coordinate, or with None the starting patch."""

        def render(move: tuple[int, float] | None) -> Trial:
            axis = self.axes[move[0]] if move else None
            values = {axis.knob.slot.key: {axis.knob.control.id: axis.value(move[1])}} if axis and move else {}
            return self.render_patch(self.renderer, (), values, self._progress)

        return _in_parallel(render, moves)

    def render(self, point: Point) -> Trial:
        snapped = tuple(
            axis.coordinate(axis.value(each)) if axis.steps and each != axis.start else each
            for axis, each in zip(self.axes, point, strict=True)
        )
        return self.render_patch(self.renderer, snapped, self.values(point), self._progress)

    def render_patch(self, renderer: Renderer, point: Point, values: Values, progress: Progress) -> Trial:
        match, done = self._match, self.renders
        recorder = Recorder(renderer.script.sample_rate, LONGEST_SAMPLE_S) if match and match.needs_audio else None
        analysis, identical = renderer.measure(
            values, self._measures, lambda fraction: progress(min(0.99, (done + fraction) / self._budget)), recorder
        )
        with self._counting:
            self.renders += 1
        measurement = analysis.measurement
        differences = match.differences(analysis, recorder.audio() if recorder else None) if match else None
        return Trial(point, measurement, analysis.reasons, self._fault_of(measurement), identical, differences)

    def _fault_of(self, measurement: Measurement) -> str | None:
        faults = {
            "not finite": measurement.get("non_finite_samples"),
            "silent": measurement["silent"],
            "clipped": measurement["clipped"] and not self._start_clips,
        }
        return next((name for name, found in faults.items() if found), None)

    def _settings(self, point: Point) -> tuple[float, ...]:
        return tuple(axis.value(each) for axis, each in zip(self.axes, point, strict=True))
