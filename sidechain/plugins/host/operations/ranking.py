"""rank_params."""

import re
from collections.abc import Sequence

from sidechain.analysis.catalog import TEMPORAL_MEASURES, numeric_measure, rounded
from sidechain.errors import SidechainError
from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.operations.call import Call, operation
from sidechain.plugins.host.operations.params import matching_knobs
from sidechain.plugins.host.operations.rendering import renderer_for
from sidechain.plugins.host.operations.tuning import shown_value
from sidechain.plugins.host.trials import Axis, Trials
from sidechain.plugins.patch import ParamKey
from sidechain.plugins.requests import Ranking, Stimulus
from sidechain.plugins.results import Influence, Ranked
from sidechain.plugins.tuning import ranking
from sidechain.plugins.tuning.aim import value_of

_REPEATS_OF_A_RANDOM_PATCH = 8
_ON_OFF_LABEL = re.compile(r"bypass|^(enabled?|active|power|on)$", re.IGNORECASE)


@operation
def rank_params(call: Call, stimulus: Stimulus, asked: Ranking) -> tuple[Ranked, list[tuple[ParamKey, float]]]:
    """The ranking, and each parameter's change for the store."""
    measure = numeric_measure(asked.measure)
    with call.locked() as instance:
        axes = on_message_thread(
            lambda: [Axis(knob) for knob in matching_knobs(instance.rack, asked.filter, asked.section)]
        )
        renderer = renderer_for(call, stimulus, temporal=measure.key in TEMPORAL_MEASURES)
    if not axes:
        raise SidechainError("No parameter fits `filter` and `section`.")
    plan = [
        [at for at in ranking.coordinates_to_try(axis.start, axis.steps, ordered=axis.ordered) if not axis.is_start(at)]
        for axis in axes
    ]
    trials = Trials(renderer, axes, [measure.key, ranking.LEVEL], 3 + sum(map(len, plan)), call.progress)
    start = trials.baseline
    repeats = [start, *trials.render_moves([None] * 2)]
    if ranking.randomness(measure, repeats):
        repeats += trials.render_moves([None] * (_REPEATS_OF_A_RANDOM_PATCH - len(repeats)))
    noise = ranking.randomness(measure, repeats)

    def effects_of(indices: Sequence[int]) -> dict[int, ranking.Effect]:
        rendered = iter(trials.render_moves([(index, at) for index in indices for at in plan[index]]))
        return {
            index: ranking.effect_of(
                measure,
                start,
                [(axes[index].start, start), *((at, next(rendered)) for at in plan[index])],
                noise,
                switch=axes[index].steps == 2,
            )
            for index in indices
        }

    effects = effects_of(range(len(axes)))
    if noise:  # a fluke seldom repeats
        again = effects_of([index for index, effect in effects.items() if effect.change])
        effects |= {index: ranking.agreed(effects[index], effect) for index, effect in again.items()}

    def influence(axis: Axis, effect: ranking.Effect) -> Influence:
        knob, dial = axis.knob, axis.knob.dial()
        more, less = (dial.text(axis.value(at)) if effect.change else None for at in (effect.raising, effect.lowering))
        change = rounded({measure.key: float(effect.change)})[measure.key]
        return Influence(knob.id, knob.label, float(change or 0), more, less, _caveat(axis, effect))

    order = sorted(effects, key=lambda index: (_switches_off(axes[index], effects[index]), -abs(effects[index].change)))
    order.sort(key=lambda index: not effects[index].change)
    with call.locked():
        params = on_message_thread(lambda: [influence(axes[index], effects[index]) for index in order])
    values = [value for trial in repeats if (value := value_of(measure, trial)) is not None]
    spread = rounded({measure.key: max(values, default=0.0) - min(values, default=0.0)})[measure.key]
    learned = [
        (axes[index].knob.key, 0 if _switches_off(axes[index], effects[index]) else param.change)
        for index, param in zip(order, params, strict=True)
    ]
    return Ranked(measure.key, shown_value(measure, start), float(spread or 0), trials.renders, params), learned


def _caveat(axis: Axis, effect: ranking.Effect) -> str | None:
    return effect.caveat or ("bypasses" if axis.steps == 2 and _ON_OFF_LABEL.search(axis.knob.label) else None)


def _switches_off(axis: Axis, effect: ranking.Effect) -> bool:
    return _caveat(axis, effect) == "bypasses"
