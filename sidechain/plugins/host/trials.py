"""Gives a search its renders: from coordinates to parameter values, in parallel, within a budget."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sidechain.audio.buffer import Samples
from sidechain.errors import SidechainError
from sidechain.plugins.host.renderer import Renderer
from sidechain.plugins.host.slot import Knob
from sidechain.plugins.patch import Values
from sidechain.plugins.requests import Write
from sidechain.plugins.tuning.trial import Point, Trial
from sidechain.progress import Progress

_MAX_WORKERS = 8


def _worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_WORKERS)


class FeatureListener(Protocol):
    def feed(self, block: Samples) -> None: ...
    def features(self) -> NDArray[np.float64]: ...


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
        if self._low >= self._high:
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
        new_listener: Callable[[], FeatureListener] | None = None,
    ) -> None:
        self._renderer, self.axes, self._measures = renderer, axes, (*measures, "silent", "clipped")
        self._budget, self._progress, self._new_listener = budget, progress, new_listener
        self.renders = 0
        start = tuple(axis.start for axis in axes)
        self._start_clips = True
        self.baseline = self.render(start)
        if renderer.wake(was_silent=bool(self.baseline.measurement["silent"])):
            self.baseline = self.render(start)
        self.renders = 1
        self._start_clips = bool(self.baseline.measurement["clipped"])
        self._made = {self._settings(start): self.baseline}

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
        self._made |= zip((each for each, _ in new), self.render_all([point for _, point in new]), strict=True)
        return [self._made[each] for each in settings if each in self._made]

    def candidates(self) -> list[Trial]:
        return [trial for trial in self._made.values() if all(0 <= each <= 1 for each in trial.point)]

    def render_all(self, points: Sequence[Point]) -> list[Trial]:
        """Renders each anew, in parallel. The order of the results, and so every search, is that of `points`."""
        if len(points) < 2 or _worker_count() < 2:
            return [self.render(point) for point in points]
        workers = ThreadPoolExecutor(_worker_count())
        try:
            return list(workers.map(self.render, points))
        finally:
            workers.shutdown(cancel_futures=True)

    def render(self, point: Point) -> Trial:
        listener = self._new_listener() if self._new_listener else None
        done = self.renders
        analysis = self._renderer.measure(
            self.values(point),
            self._measures,
            lambda fraction: self._progress(min(0.99, (done + fraction) / self._budget)),
            listener,
        )
        self.renders += 1
        measurement = analysis.measurement
        faults = {
            "not finite": measurement.get("non_finite_samples"),
            "silent": measurement["silent"],
            "clipped": measurement["clipped"] and not self._start_clips,
        }
        snapped = tuple(
            axis.coordinate(axis.value(each)) if axis.steps and each != axis.start else each
            for axis, each in zip(self.axes, point, strict=True)
        )
        fault = next((name for name, found in faults.items() if found), None)
        return Trial(snapped, measurement, analysis.reasons, fault, listener.features() if listener else None)

    def _settings(self, point: Point) -> tuple[float, ...]:
        return tuple(axis.value(each) for axis, each in zip(self.axes, point, strict=True))
