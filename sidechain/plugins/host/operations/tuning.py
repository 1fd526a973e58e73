"""tune_param."""

from collections.abc import Callable
from typing import TypeVar

from sidechain.analysis.catalog import TEMPORAL_MEASURES, Measure, rounded
from sidechain.errors import SidechainError
from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.operations.call import Call, operation
from sidechain.plugins.host.operations.params import change_values
from sidechain.plugins.host.operations.rendering import renderer_for
from sidechain.plugins.host.trials import Axis, Trials
from sidechain.plugins.requests import Stimulus, Tuning
from sidechain.plugins.results import TraceRow, Tuned
from sidechain.plugins.tuning.aim import Aim, value_of
from sidechain.plugins.tuning.line_search import first_step, search_line, verdict
from sidechain.plugins.tuning.trial import Trial

Result = TypeVar("Result")

CHANGED_MEANWHILE = "Parameters were changed during the search; the result was measured with them as they are now."
_TRACE_ROWS = 128


def shown_value(measure: Measure, trial: Trial) -> float | None:
    value = rounded({measure.key: value_of(measure, trial)})[measure.key]
    return value if isinstance(value, int | float) else None


def rechecked(call: Call, trials: Trials, best: Trial, generation: int) -> Trial:
    """`best`, rendered again if anyone has changed the patch since the search began."""
    with call.locked() as instance:
        if instance.ledger.generation != generation:
            raise SidechainError("The patch was replaced while it was being tuned. Nothing was changed; tune again.")
        if on_message_thread(instance.rack.values) == {slot.key: slot.values for slot in trials.renderer.patch}:
            return best
        renderer = trials.renderer.of(on_message_thread(instance.rack.capture))
    values = trials.values(best.point)
    again = trials.render_patch(renderer, best.point, values, call.progress)
    if again.fault and values:
        raise SidechainError(
            f"Parameters were changed while it was being tuned, and with them the result is {again.fault}. Nothing was "
            "changed; tune again."
        )
    return again


def conclude(
    call: Call, trials: Trials, best: Trial, generation: int, commit: bool, report: Callable[[], Result]
) -> Result:
    """The reply, made on the message thread, after setting the live plugins to `best` if `commit`."""

    def write() -> Result:
        for key, values in trials.values(best.point).items():
            call.instance.rack.slot(key).write(values)
        return report()

    knobs = [axis.knob for axis in trials.axes]
    with call.locked():
        call.progress(1)
        return on_message_thread(lambda: change_values(call, knobs, "tune", write, generation) if commit else report())


@operation
def tune_param(call: Call, stimulus: Stimulus, tuning: Tuning) -> Tuned:
    aim = Aim.of(tuning.measure, tuning.goal, tuning.target, tuning.tolerance)
    with call.locked() as instance:
        axis = on_message_thread(lambda: Axis(call.knob(tuning.id), tuning.min, tuning.max))
        knob, generation = axis.knob, instance.ledger.generation
        if not tuning.restore:
            instance.require_allowed(call.controller, [knob])
        renderer = renderer_for(call, stimulus, temporal=aim.key in TEMPORAL_MEASURES)
    follows_slope = aim.goal == "target" and axis.ordered and not axis.steps and 0 <= axis.start <= 1
    alongside = [(first_step(axis.start),)] * follows_slope
    trials = Trials(renderer, [axis], [aim.key], tuning.max_renders, call.progress, alongside=alongside)
    surveyed = search_line(trials, aim, axis.steps, ordered=axis.ordered)

    best, reached = verdict(trials, aim, surveyed=surveyed)
    if best is None:
        reasons = sorted({trial.fault or trial.reasons[aim.key] for trial in trials.candidates()})
        raise SidechainError(
            f"No setting of {knob.label} gives a usable {aim.key} ({'; '.join(reasons)}). Nothing was changed."
        )
    commit = not tuning.restore and best is not trials.baseline
    why_not = "" if reached else _why_not(aim, trials, best)
    final = best if tuning.restore else rechecked(call, trials, best, generation)
    if final is not best:
        reached = aim.hits(final) if aim.goal == "target" else reached and not final.fault

    def report() -> Tuned:
        dial = knob.dial()
        made = list(dict.fromkeys([trials.baseline, *trials.candidates()]))
        settings = [knob.shown(axis.value(trial.point[0]), dial) for trial in made[:_TRACE_ROWS]]
        trace = [
            TraceRow(each.text, each.real, shown_value(aim.measure, trial), trial.fault)
            for each, trial in zip(settings, made, strict=False)
        ]
        param = knob.shown(axis.value(best.point[0]) if tuning.restore else knob.slot.live.value(knob.control), dial)
        before, after = trace[0].value, shown_value(aim.measure, final)
        summary = f"{aim.key} {before} -> {after} with {knob.label} {settings[0].text} -> {param.text}."
        remarks = [
            summary,
            why_not * (not reached),
            CHANGED_MEANWHILE * (final is not best),
            "No other setting does better." * (reached and aim.goal != "target" and best is trials.baseline),
            "The patch was left as it was." * (not commit),
        ]
        return Tuned(
            reached, " ".join(filter(None, remarks)), aim.key, before, after, commit, param, trials.renders, trace
        )

    return conclude(call, trials, best, generation, commit, report)


def _why_not(aim: Aim, trials: Trials, best: Trial) -> str:
    usable = [trial for trial in trials.candidates() if not trial.fault and aim.value(trial) is not None]
    faults = sorted({trial.fault for trial in trials.candidates() if trial.fault})
    rejected = f" Other settings were {' or '.join(faults)}." * bool(faults)
    if trials.remaining and all(aim.alike(best, trial) for trial in usable):
        return f"Not reached: it does not move {aim.key} in this patch; rank_params finds what does.{rejected}"
    values = [value for trial in usable if (value := shown_value(aim.measure, trial)) is not None]
    budget = " max_renders ran out." * (not trials.remaining)
    return f"Not reached: the usable renders gave {min(values)} to {max(values)}.{rejected}{budget}"
