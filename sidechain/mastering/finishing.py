"""The final gain and limiter, adjusted until what is delivered meets the goal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sidechain.effects import Signal, apply
from sidechain.effects.gain import Amplify
from sidechain.mastering.dips import Dips, peaks_db_of
from sidechain.mastering.goals import TOLERANCE_LU, Goal
from sidechain.mastering.hearing import Heard, hear
from sidechain.mastering.loudness import Setting, Solver
from sidechain.mastering.preparing import Prepared
from sidechain.mastering.results import Check, Step
from sidechain.progress import Progress, part_of

Delivery = Callable[[Signal, Progress], Heard]
"""Delivers a signal, and hears what a listener would get."""

_AIM_LU, _SPIKE_DB = 0.1, 0.5
_MOST_DELIVERIES = 7
# Meters read the true peak a little differently, most of all after a codec.
_SPARE_DB = {False: 0.05, True: 0.15}
_EXCERPT_S, _FIRST_LOSSY_ROOM_DB = 20, 0.5


@dataclass(frozen=True)
class Medium:
    deliver: Delivery
    is_lossy: bool = False
    holds_overs: bool = True
    file: Path | None = None
    """Where it delivers."""


def _settled_goal(prepared: Prepared, medium: Medium) -> tuple[Goal, bool]:
    """The goal in this medium, and whether the audio can be delivered just as it is."""
    heard, goal, steps = prepared.heard, prepared.goal, prepared.result.steps
    if not prepared.keeps_peaks or heard.analysis.silent:
        return goal, heard.analysis.silent
    own_db, names = prepared.result.before["true_peak_db"], {step.name for step in steps}
    assert isinstance(own_db, float)
    if not names and not medium.is_lossy and (medium.holds_overs or (heard["peak_db"] or 0) <= 0):
        return replace(goal, ceiling_db=max(goal.ceiling_db, own_db + 0.01)), True
    if "clipping" in names:
        return goal, False
    return replace(goal, ceiling_db=max(goal.ceiling_db, own_db if medium.holds_overs else min(own_db, -0.1))), False


def finish(prepared: Prepared, medium: Medium | None, progress: Progress) -> Heard | None:
    """Completes `prepared.result`. With no medium it only plans."""
    heard, result = prepared.heard, prepared.result
    goal, is_ready = _settled_goal(prepared, medium or Medium(lambda signal, _: heard))
    is_lossy = bool(medium and medium.is_lossy)
    solver, spare_db = Solver(heard, goal, part_of(progress, 0, 0), thorough=is_lossy), _SPARE_DB[is_lossy]
    aim, ceiling_db, after = goal.level, goal.ceiling_db - 2 * spare_db, None
    if medium and medium.is_lossy and aim is not None and heard.signal.duration_s > 4 * _EXCERPT_S:
        aim += _codec_loss_db(heard, goal, medium, part_of(progress, 0, 0))
        ceiling_db -= _FIRST_LOSSY_ROOM_DB
    dips = Dips(heard.signal.frames)
    for number in range(_MOST_DELIVERIES):
        setting = Setting() if is_ready else solver.setting(aim, ceiling_db)
        if medium is None:
            break
        part = part_of(progress, 1 - 0.2**number, 1 - 0.2 ** (number + 1))
        after = medium.deliver(dips.applied(setting.applied(heard.signal)), part)
        level, over_db = after[goal.measure], (after["true_peak_db"] or -200) - (goal.ceiling_db - spare_db)
        short = 0.0 if goal.level is None or level is None else goal.level - level
        if setting.loudest is not None:
            short = min(short, 0)
        if is_ready or (over_db <= 0 and abs(short) <= _AIM_LU):
            break
        aim = None if aim is None else aim + short
        is_spike = is_lossy and over_db > _SPIKE_DB and number < _MOST_DELIVERIES - 3
        if is_spike and medium.file and dips.deepen(peaks_db_of(medium.file), goal.ceiling_db - spare_db):
            continue
        if over_db + short * (setting.peak_db < ceiling_db) > 0:
            # A codec's highest peak is partly chance, so one bad try must not pull the ceiling far down.
            step_db = min(over_db, 0.7 * 2**number) + 0.1 * is_lossy * (1 + number)
            ceiling_db = min(ceiling_db, setting.peak_db - step_db)
    result.target = goal.overview()
    earlier = [step for step in result.steps if step.name != "loudness"]
    result.steps = [*earlier, *_loudness_step(heard, goal, setting)]
    if after:
        result.after, result.checks = after.reported(), list(_checks(after, goal, setting))
    elif setting.loudest is not None:
        result.notes.append("The target is out of reach: the limiter would wreck the audio first.")
    return after


def _codec_loss_db(heard: Heard, goal: Goal, medium: Medium, progress: Progress) -> float:
    """Encoders change the level a little. An excerpt tells how much, so that a long file is encoded only once."""
    quiet, excerpts = Amplify(gain_db=-6 - (heard["peak_db"] or 0)), heard.excerpts
    excerpt = apply(quiet, excerpts.part(0, min(excerpts.frames, _EXCERPT_S * excerpts.sample_rate))).output
    sent, got = hear(excerpt, [goal.measure], progress, keep=False), medium.deliver(excerpt, progress)
    sent_db, got_db = sent[goal.measure], got[goal.measure]
    return 0.0 if sent_db is None or got_db is None else min(1.0, max(-1.0, sent_db - got_db))


def _loudness_step(heard: Heard, goal: Goal, setting: Setting) -> Iterator[Step]:
    level, unit, why = heard[goal.measure], "LUFS" if goal.measure == "lufs" else "dB RMS", []
    if level is not None and goal.level is not None:
        why.append(f"From {level:.1f} to {goal.level:.1f} {unit}.")
    if setting.reduction_db:
        why.append(f"Peaks come down by up to {setting.reduction_db:.1f} dB.")
    if setting.effects:
        yield Step("loudness", " ".join(why), setting.effects)


def _checks(after: Heard, goal: Goal, setting: Setting) -> Iterator[Check]:
    level, peak_db, aim = after[goal.measure], after["true_peak_db"], goal.level or 0
    low, high = goal.range_db or (aim - TOLERANCE_LU, aim + TOLERANCE_LU)
    limit = "unchanged" if goal.level is None else f"{low:.1f} to {high:.1f}"
    if after.analysis.silent:
        yield Check(goal.measure, False, None, limit, "The audio is silent, so there is nothing to master.")
    elif level is None:
        yield Check(goal.measure, False, None, limit, after.analysis.reasons[goal.measure])
    elif low <= level <= high:
        yield Check(goal.measure, True, round(level, 2), limit)
    else:
        why = "The encoder would not settle on the level. Use a higher bitrate_kbps, or a lossless format."
        if setting.loudest is not None:
            why = (
                "The peaks are too high for it: even limiting so hard that any more would wreck the audio gives about "
                f"{setting.loudest:.0f}. Choose a lower target, or tame the loudest peaks and the deepest bass first."
            )
        yield Check(goal.measure, False, round(level, 2), limit, why)
    is_met = peak_db is None or peak_db <= goal.ceiling_db
    why_not = None if is_met else "The encoder keeps adding peaks. Use a higher bitrate_kbps, or a lossless format."
    yield Check("true_peak_db", is_met, peak_db and round(peak_db, 2), f"at most {goal.ceiling_db:.3g}", why_not)
