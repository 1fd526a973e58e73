"""The final gain and limiter, adjusted until what is delivered meets the goal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from sidechain.effects import Effect, Signal, apply
from sidechain.effects.gain import Amplify
from sidechain.effects.limiter import Limiter
from sidechain.mastering import audiobook
from sidechain.mastering.goals import TOLERANCE_LU, Goal
from sidechain.mastering.hearing import Heard, hear
from sidechain.mastering.preparing import Prepared
from sidechain.mastering.results import Check, Step
from sidechain.progress import Progress, part_of

Delivery = Callable[[Signal, Progress], Heard]
"""Delivers a signal, and hears what a listener would get."""

# How much of the gain the limiter may take back before the result counts as wrecked.
_MOST_SQUEEZE_LU = {True: 5.0, False: 8.0}  # by whether it is speech
_LOUD_OVER_DB = 6
_AIM_LU, _SOLVED_LU = 0.1, 0.03
_MOST_DELIVERIES = 7
# Meters read the true peak a little differently, most of all after a codec.
_SPARE_DB = {False: 0.05, True: 0.15}
_EXCERPT_S, _FIRST_LOSSY_ROOM_DB = 20, 0.5


@dataclass(frozen=True)
class Medium:
    deliver: Delivery
    is_lossy: bool = False
    holds_overs: bool = True


@dataclass(frozen=True)
class _Setting:
    effect: Effect | None
    peak_db: float
    is_capped: bool = False

    def applied(self, signal: Signal) -> Signal:
        return apply([self.effect] if self.effect else [], signal).output


class _Solver:
    def __init__(self, heard: Heard, goal: Goal, progress: Progress) -> None:
        self._heard, self._goal, self._progress = heard, goal, progress
        self._squeeze, self._slope = 0.0, 0.9
        peak_db, level = heard["true_peak_db"] or 0, heard[goal.measure]
        over_db = 0 if level is None or goal.level is None else peak_db - level + goal.level - goal.ceiling_db
        # Music that must be far louder than its peaks allow needs a limiter that gets out of the way quickly.
        self._timing = Limiter.presets["loud"] if over_db > _LOUD_OVER_DB and not goal.is_speech else {}

    def setting(self, aim: float | None, ceiling_db: float) -> _Setting:
        level, peak_db = self._heard[self._goal.measure], self._heard["true_peak_db"] or -200
        plain_db = 0.0 if aim is None or level is None else aim - level
        if peak_db + plain_db < ceiling_db - 0.3:
            return _Setting(Amplify(gain_db=plain_db) if abs(plain_db) > _SOLVED_LU else None, peak_db + plain_db)
        most, last = _MOST_SQUEEZE_LU[self._goal.is_speech], None
        for _ in range(8):
            limiter = Limiter(gain_db=plain_db + self._squeeze, ceiling_db=ceiling_db, **self._timing)
            setting = _Setting(limiter, min(ceiling_db, peak_db + limiter.gain_db))
            if aim is None or level is None:
                break
            trial = hear(setting.applied(self._heard.signal), [self._goal.measure], self._progress, keep=False)
            short = aim - (trial[self._goal.measure] or aim)
            if self._squeeze >= most and short > _SOLVED_LU:
                return replace(setting, is_capped=True)
            if last and self._squeeze != last[0]:
                self._slope = min(1.0, max(0.05, (last[1] - short) / (self._squeeze - last[0])))
            last, self._squeeze = (self._squeeze, short), min(most, max(-1.0, self._squeeze + short / self._slope))
            if abs(short) < _SOLVED_LU:
                break
            if abs(short) < 0.15 and self._slope > 0.5:  # this last step is too small to go wrong
                return replace(
                    setting, effect=Limiter(gain_db=plain_db + self._squeeze, ceiling_db=ceiling_db, **self._timing)
                )
        return setting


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
    solver, spare_db = _Solver(heard, goal, part_of(progress, 0, 0)), _SPARE_DB[bool(medium and medium.is_lossy)]
    aim, ceiling_db, after = goal.level, goal.ceiling_db - 2 * spare_db, None
    if medium and medium.is_lossy and aim is not None and heard.signal.duration_s > 4 * _EXCERPT_S:
        aim += _codec_loss_db(heard, goal, medium, part_of(progress, 0, 0))
        ceiling_db -= _FIRST_LOSSY_ROOM_DB
    for number in range(_MOST_DELIVERIES):
        setting = _Setting(None, 0) if is_ready else solver.setting(aim, ceiling_db)
        if medium is None:
            break
        after = medium.deliver(
            setting.applied(heard.signal), part_of(progress, 1 - 0.2**number, 1 - 0.2 ** (number + 1))
        )
        level, over_db = after[goal.measure], (after["true_peak_db"] or -200) - (goal.ceiling_db - spare_db)
        short = (
            0.0
            if goal.level is None or level is None or (setting.is_capped and level < goal.level)
            else goal.level - level
        )
        if is_ready or (over_db <= 0 and abs(short) <= _AIM_LU):
            break
        aim = None if aim is None else aim + short
        if over_db + short * (setting.peak_db < ceiling_db) > 0:
            ceiling_db = min(ceiling_db, setting.peak_db - over_db) - 0.1 * medium.is_lossy * (1 + number)
    result.target = goal.overview()
    result.steps = [step for step in result.steps if step.name != "loudness"] + list(
        _loudness_step(heard, goal, setting)
    )
    if after:
        result.after, result.checks = after.reported(), list(_checks(after, goal, setting, prepared.keeps_peaks))
    elif setting.is_capped:
        result.notes.append("The target is out of reach: the limiter would wreck the audio first.")
    return after


def _codec_loss_db(heard: Heard, goal: Goal, medium: Medium, progress: Progress) -> float:
    """Encoders change the level a little. An excerpt tells how much, so that a long file is encoded only once."""
    start = heard.signal.frames // 2
    quiet = Amplify(gain_db=-6 - (heard["peak_db"] or 0))
    excerpt = apply(quiet, heard.signal.part(start, start + _EXCERPT_S * heard.signal.sample_rate)).output
    sent, got = hear(excerpt, [goal.measure], progress, keep=False), medium.deliver(excerpt, progress)
    sent_db, got_db = sent[goal.measure], got[goal.measure]
    return 0.0 if sent_db is None or got_db is None else min(1.0, max(-1.0, sent_db - got_db))


def _loudness_step(heard: Heard, goal: Goal, setting: _Setting) -> Iterator[Step]:
    if setting.effect:
        level, unit = heard[goal.measure], "LUFS" if goal.measure == "lufs" else "dB RMS"
        why = "" if level is None or goal.level is None else f"From {level:.1f} to {goal.level:.1f} {unit}. "
        if isinstance(limiter := setting.effect, Limiter):
            over_db = (heard["true_peak_db"] or 0) + limiter.gain_db - limiter.ceiling_db
            why += f"Peaks come down by up to {max(0, over_db):.1f} dB."
        yield Step("loudness", why.strip(), (setting.effect,))


def _checks(after: Heard, goal: Goal, setting: _Setting, keeps_level: bool) -> Iterator[Check]:
    level, peak_db = after[goal.measure], after["true_peak_db"]
    low, high = (
        audiobook.RMS_DB
        if goal.measure == "rms_db"
        else (each + (goal.level or 0) for each in (-TOLERANCE_LU, TOLERANCE_LU))
    )
    limit = "unchanged" if goal.level is None else f"{low:.1f} to {high:.1f}"
    if after.analysis.silent:
        yield Check(goal.measure, False, None, limit, "The audio is silent, so there is nothing to master.")
    elif level is None:
        is_met = goal.level is None and keeps_level
        yield Check(goal.measure, is_met, None, limit, None if is_met else after.analysis.reasons[goal.measure])
    elif goal.level is None or low <= level <= high:
        yield Check(goal.measure, True, round(level, 2), limit)
    else:
        why = "The encoder would not settle on the level. Use a higher bitrate_kbps, or a lossless format."
        if setting.is_capped:
            why = (
                f"The peaks are too high for it: more limiting would wreck the audio, so it stops at {level:.1f}. "
                "Choose a lower target, or tame the loudest peaks first."
            )
        yield Check(goal.measure, False, round(level, 2), limit, why)
    is_met = peak_db is None or peak_db <= goal.ceiling_db
    why_not = None if is_met else "The encoder keeps adding peaks. Use a higher bitrate_kbps, or a lossless format."
    yield Check("true_peak_db", is_met, peak_db and round(peak_db, 2), f"at most {goal.ceiling_db:.3g}", why_not)
