"""The search over several parameters: SciPy's least squares from the present patch, then from seeded Sobol points.

Every batch of renders is the same whatever the number of cores, and so is the answer.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from sidechain.plugins.tuning.objective import Objective, distance_db
from sidechain.plugins.tuning.trial import Point, Space, Trial

_FEW_STEPS = 24
_CHOICES_TRIED = 16
_PROBE_STEP = 0.01
_WIDE_PROBE_STEP = 0.03
_FIRST_STRIDE = 0.4
_JACOBIANS_A_RUN = 3
_STALLED_GAIN = 0.05
_WORTHWHILE_GAIN = 0.02
_FAR_FROM_A_MATCH = 0.05  # of the starting distance


class _StopError(Exception):
    """Ends a descent from inside SciPy."""


def search_jointly(space: Space, objective: Objective, steps: Sequence[int], seed: int) -> Trial:
    """The best trial found. `steps` is each parameter's number of values: 0 if continuous, negative if unordered."""
    return _Search(space, objective, steps, seed).run()


class _Search:
    def __init__(self, space: Space, objective: Objective, steps: Sequence[int], seed: int) -> None:
        self._space, self._objective, self._seed = space, objective, seed
        self._steps = [abs(count) for count in steps]
        self._choices = [axis for axis, count in enumerate(steps) if count < 0 or 0 < count <= _FEW_STEPS]
        self._valleys: list[Point] = []
        self._smooth = [axis for axis in range(len(steps)) if axis not in self._choices]

    def run(self) -> Trial:
        objective, space = self._objective, self._space
        home = tuple(min(1.0, max(0.0, each)) for each in space.baseline.point)
        self._improve(space.run([home])[0])
        from_home = self._best()
        starts, fruitless = self._starts(), 0
        while space.remaining > len(home) + 1 and not objective.done(best := self._best()):
            if fruitless >= self._patience(best):
                break
            if start := next(starts, None):
                self._improve(start)
            fruitless = 0 if self._clearly_better(self._best(), best) else fruitless + 1
        best = self._best()
        return self._tidied(best, home) if self._clearly_better(best, from_home) else from_home

    def _patience(self, best: Trial) -> int:
        """How many restarts in a row may find nothing better."""
        if distance_db(best) > _FAR_FROM_A_MATCH * distance_db(self._space.baseline):
            return 16
        return 6 if any(self._objective.standing(best)[:2]) else 2

    def _best(self) -> Trial:
        return min(self._space.candidates(), key=self._objective.standing)

    def _clearly_better(self, trial: Trial, other: Trial) -> bool:
        (*ours, our_cost), (*theirs, their_cost) = self._objective.standing(trial), self._objective.standing(other)
        return ours < theirs or (ours == theirs and our_cost < (1 - _WORTHWHILE_GAIN) * their_cost)

    def _starts(self) -> Iterator[Trial]:
        """In turn: the best unused point of the whole space, and the best found with some of its parameters redrawn."""
        from scipy.stats import qmc

        count = len(self._steps)
        sampler, random = qmc.Sobol(count, rng=self._seed), np.random.default_rng(self._seed)
        batch = 8 if count <= 3 else 16 if count <= 8 else 32
        waiting: list[Trial] = []
        while True:
            waiting += self._space.run([tuple(point) for point in sampler.random(batch).tolist()])
            if not waiting:
                return
            # The cheapest points lie in the valleys explored already, so only the further half is considered.
            waiting.sort(key=lambda trial: -min(math.dist(trial.point, end) for end in self._valleys))
            start = min(waiting[: (len(waiting) + 1) // 2], key=self._objective.cost)
            waiting.remove(start)
            yield start
            if count > 2:
                best = np.array(self._best().point)
                points = np.where(random.random((4 * batch, count)) < 0.5, best, random.random((4 * batch, count)))
                far = points[np.linalg.norm(points - best, axis=1) > _FIRST_STRIDE][:batch]
                yield from sorted(self._space.run([tuple(each) for each in far.tolist()]), key=self._objective.cost)[:1]

    def _improve(self, trial: Trial) -> None:
        trial = self._descend(self._choose(trial))
        while (chosen := self._choose(trial)) is not trial:
            trial = self._descend(chosen)
        self._valleys.append(trial.point)

    def _choose(self, trial: Trial) -> Trial:
        """Tries each choice's values in turn, keeping what is clearly better."""
        for axis in self._choices:
            if self._objective.done(trial):
                break
            values = np.linspace(0, 1, min(self._steps[axis], _CHOICES_TRIED))
            tried = self._space.run([_moved(trial.point, [axis], [value]) for value in values])
            best = min(tried, key=self._objective.cost, default=trial)
            if self._objective.done(best) or self._objective.cost(best) < (1 - _WORTHWHILE_GAIN) * self._objective.cost(
                trial
            ):
                trial = best
        return trial

    def _descend(self, trial: Trial) -> Trial:
        """Short runs of least squares, each followed by longer strides the same way, which valleys reward."""
        objective = self._objective
        while self._smooth and not objective.done(trial):
            origin, trial = trial, self._least_squares(trial)
            if trial is not origin and not objective.done(trial):
                stride = np.subtract(trial.point, origin.point)
                further = [tuple(np.clip(trial.point + times * stride, 0, 1).round(9).tolist()) for times in (1, 3)]
                trial = self._nearest_done([trial, *self._space.run(further)])
            if objective.cost(trial) > (1 - _STALLED_GAIN) * objective.cost(origin):
                break
        return trial

    def _nearest_done(self, trials: Sequence[Trial]) -> Trial:
        return min(trials, key=lambda trial: (not self._objective.done(trial), self._objective.cost(trial)))

    def _least_squares(self, start: Trial) -> Trial:
        objective, axes, seen = self._objective, self._smooth, [start]
        origin = np.array([start.point[axis] for axis in axes])
        # SciPy sizes its first step by the start's distance from 0, so the coordinates are shifted to suit.
        shift = _FIRST_STRIDE / np.sqrt(len(axes)) - origin
        # A likeness ripples as partials cross its bands, and wider probes see past that.
        probe_step = _PROBE_STEP if start.differences is None else _WIDE_PROBE_STEP
        steps = taken = 0

        def trials_at(positions: Sequence[NDArray[np.float64]]) -> list[Trial]:
            points = [_moved(start.point, axes, np.clip(each - shift, 0, 1).round(9).tolist()) for each in positions]
            trials = self._space.run(points)
            seen.extend(trials)
            if len(trials) < len(points) or any(objective.done(trial) for trial in trials):
                raise _StopError
            return trials

        def probe_sizes(position: NDArray[np.float64]) -> NDArray[np.float64]:
            sizes = np.array(
                [max(probe_step, 1 / (self._steps[axis] - 1) if self._steps[axis] else 0) for axis in axes]
            )
            return np.where(position - shift + sizes > 1, -sizes, sizes)

        def residuals(position: NDArray[np.float64]) -> NDArray[np.float64]:
            nonlocal steps
            steps += 1
            # While steps are being accepted, the probes that would follow share the step's batch, and its cores.
            probes = position + np.diag(probe_sizes(position)) if steps - 1 == taken < _JACOBIANS_A_RUN else ()
            return objective.residuals(trials_at([position, *probes])[0])

        def jacobian(position: NDArray[np.float64]) -> NDArray[np.float64]:
            nonlocal taken
            if (taken := taken + 1) > _JACOBIANS_A_RUN:
                raise _StopError
            sizes = probe_sizes(position)
            here, *probes = map(objective.residuals, trials_at([position, *(position + np.diag(sizes))]))
            return np.asarray((np.array(probes) - here).T / sizes)

        with contextlib.suppress(_StopError):
            least_squares(
                residuals,
                origin + shift,
                jacobian,
                bounds=(shift, shift + 1),
                method="dogbox",
                xtol=1e-3,
                max_nfev=3 * _JACOBIANS_A_RUN,
            )
        return self._nearest_done(seen)

    def _tidied(self, best: Trial, home: Point) -> Trial:
        """Puts back the parameters that a restart moved to no purpose."""
        moved = [axis for axis in range(len(home)) if best.point[axis] != home[axis]]
        tried = self._space.run([_moved(best.point, [axis], [home[axis]]) for axis in moved])

        def as_good(trial: Trial) -> bool:
            return self._objective.done(trial) or not self._clearly_better(best, trial)

        idle = [axis for axis, trial in zip(moved, tried, strict=len(tried) == len(moved)) if as_good(trial)]
        together = self._space.run([_moved(best.point, idle, [home[axis] for axis in idle])])
        return next((trial for trial in together if as_good(trial)), best)


def _moved(point: Point, axes: Sequence[int], values: Sequence[float]) -> Point:
    changes = dict(zip(axes, values, strict=True))
    return tuple(float(changes.get(axis, each)) for axis, each in enumerate(point))
