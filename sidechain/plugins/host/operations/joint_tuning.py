"""tune_params."""

import numpy as np
from msgspec.structs import replace

from sidechain.analysis.catalog import TEMPORAL_MEASURES
from sidechain.audio.buffer import Audio
from sidechain.errors import SidechainError
from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.operations.call import Call, operation
from sidechain.plugins.host.operations.rendering import renderer_for
from sidechain.plugins.host.operations.tuning import CHANGED_MEANWHILE, conclude, rechecked, shown_value
from sidechain.plugins.host.renderer import Renderer
from sidechain.plugins.host.trials import Axis, Trials
from sidechain.plugins.requests import JointTuning, Stimulus
from sidechain.plugins.results import JointlyTuned, Outcome
from sidechain.plugins.tuning import likeness
from sidechain.plugins.tuning.aim import Aim
from sidechain.plugins.tuning.objective import Limit, Objective, distance_db
from sidechain.plugins.tuning.trial import Trial
from sidechain.progress import no_progress

_MATCHED_SHARE = 0.25  # of the starting distance
_MATCHED_DB = 0.5


@operation
def tune_params(call: Call, stimulus: Stimulus, tuning: JointTuning) -> JointlyTuned:
    from sidechain.plugins.tuning.joint_search import search_jointly  # SciPy is slow to import

    aims = [(Aim.of(each.measure, each.goal, each.target, each.tolerance), each.weight) for each in tuning.objectives]
    if not aims and tuning.match_file is None:
        raise SidechainError("Give `objectives`, `match_file` or both.")
    keys = [*(aim.key for aim, _ in aims), *(Limit.check(each).key for each in tuning.constraints)]
    temporal = not set(keys).isdisjoint(TEMPORAL_MEASURES)
    stimulus, match = _match_for(call, stimulus, tuning.match_file, temporal) if tuning.match_file else (stimulus, None)
    with call.locked() as instance:
        axes, generation = on_message_thread(lambda: _axes(call, tuning)), instance.ledger.generation
        if not tuning.restore:
            instance.require_allowed(call.controller, [axis.knob for axis in axes])
        renderer = renderer_for(call, stimulus, temporal=temporal)
    measures = [*keys, "peak_db", *likeness.MEASURES * bool(match)]
    budget = tuning.max_renders or 100 + (200 if match else 50) * len(axes)
    trials = Trials(renderer, axes, measures, budget - 1, call.progress, match)
    start = trials.baseline
    objective = Objective(aims, [Limit.of(each, start) for each in tuning.constraints], start)
    best = search_jointly(
        trials, objective, [axis.steps if axis.ordered else -axis.steps for axis in axes], tuning.seed
    )
    allowed = objective.allowed(best)
    commit = allowed and not tuning.restore and best is not start
    if not allowed:
        best = start
    checked = best if tuning.restore else rechecked(call, trials, best, generation)
    if commit and not objective.allowed(checked):
        raise SidechainError(
            "Parameters were changed while it was being tuned, and with them the result breaks a constraint. Nothing "
            "was changed; tune again."
        )

    def report(final: Trial, renders: int) -> JointlyTuned:
        values = [
            axis.value(at) if tuning.restore else axis.knob.slot.live.value(axis.knob.control)
            for axis, at in zip(axes, best.point, strict=True)
        ]
        outcomes = _outcomes(objective, start, final)
        reached = allowed and not final.fault and all(outcome.met for outcome in outcomes)
        remarks = [
            "; ".join(
                f"{each.measure} {each.before} -> {each.after}{'' if each.met else ' (not met)'}" for each in outcomes
            )
            + ".",
            "No setting kept to the constraints without silence or new clipping." * (not allowed),
            "No setting tried does better." * (allowed and not reached and best is start),
            "max_renders ran out." * (not reached and trials.remaining <= len(axes) + 1),
            CHANGED_MEANWHILE * (checked is not best),
            "The patch was left as it was." * (not commit),
        ]
        params = [axis.knob.shown(value) for axis, value in zip(axes, values, strict=True)]
        return JointlyTuned(reached, " ".join(filter(None, remarks)), commit, renders, params, outcomes)

    with call.locked():
        provisional = conclude(call, trials, best, generation, commit, lambda: report(checked, trials.renders))
        if not commit:
            return provisional
        committed = renderer.of(on_message_thread(instance.rack.capture))
    # Past the commit nothing may cancel, and a crash here is answered with the provisional reply.
    final = trials.render_patch(committed, best.point, {}, no_progress)
    with call.locked():
        return replace(on_message_thread(lambda: report(final, trials.renders)), params=provisional.params)


def _axes(call: Call, tuning: JointTuning) -> list[Axis]:
    knobs = list(dict.fromkeys(call.knob(each) for each in tuning.ids))
    bounds = {call.knob(each.id): (each.min, each.max) for each in tuning.bounds}
    if stray := [knob for knob in bounds if knob not in knobs]:
        raise SidechainError(f"`bounds` names {stray[0].label}, which is not among `ids`.")
    return [Axis(knob, *bounds.get(knob, (None, None))) for knob in knobs]


def _match_for(
    call: Call, stimulus: Stimulus, path: str, temporal: bool
) -> tuple[Stimulus, likeness.Sound | likeness.Tone]:
    """An effect matches the file's tone. An instrument matches its sound, by default at its pitch."""
    renderer = renderer_for(call, stimulus, temporal=temporal)
    rate = renderer.script.sample_rate
    if renderer.script.signal or renderer.script.file_channels:
        return stimulus, likeness.Tone.of(path, rate, lambda _: call.progress(0))
    sample = likeness.read_sample(path, rate)
    if stimulus.duration_ms is None and sample.frames < renderer.script.expected_frames:
        stimulus = replace(stimulus, duration_ms=sample.duration_s * 1000)
    if stimulus.note is None and not (stimulus.notes or stimulus.midi_file):
        stimulus = replace(stimulus, note=_note_for(sample, renderer))
    return stimulus, likeness.Sound.of(sample, renderer_for(call, stimulus, temporal=temporal).script.expected_frames)


def _note_for(sample: Audio, at_middle_c: Renderer) -> int:
    """The key that gives the sample's pitch, on a patch that may well be transposed."""
    with at_middle_c.take({}) as take:
        ours = Audio(np.concatenate(list(take.blocks()), axis=1), sample.sample_rate)
    wanted, heard = likeness.semitones_of(sample), likeness.semitones_of(ours)
    return 60 if wanted is None else min(127, max(0, round(60 + wanted - (heard or 60))))


def _outcomes(objective: Objective, start: Trial, final: Trial) -> list[Outcome]:
    outcomes = [
        Outcome(
            aim.key,
            f"{aim.target:g}" if aim.goal == "target" else aim.goal,
            shown_value(aim.measure, start),
            shown_value(aim.measure, final),
            objective.met(aim, final),
        )
        for aim, _ in objective.aims
    ]
    for limit in objective.limits:
        wanted = " and ".join(
            f"{sign} {end:.5g}" for sign, end in ((">=", limit.low), ("<=", limit.high)) if np.isfinite(end)
        )
        values = (shown_value(limit.measure, trial) for trial in (start, final))
        outcomes.append(Outcome(limit.measure.key, wanted, next(values), next(values), limit.holds(final)))
    if final.differences is not None:
        before, after = distance_db(start), distance_db(final)
        enough = max(_MATCHED_SHARE * before, _MATCHED_DB)
        outcomes.append(Outcome("distance_db", f"<= {enough:.2f}", round(before, 2), round(after, 2), after <= enough))
    return outcomes
