"""Finds the gain and limiting that bring audio to a level under a ceiling."""

from dataclasses import dataclass, replace

from sidechain.effects import Effect, Signal, apply
from sidechain.effects.distortion import Distortion
from sidechain.effects.gain import Amplify
from sidechain.effects.limiter import Limiter
from sidechain.mastering.goals import Goal
from sidechain.mastering.hearing import Heard, hear
from sidechain.progress import Progress

# The squeeze is how much of the gain the limiter takes back. Past this much, the result counts as wrecked.
_MOST_SQUEEZE_LU = {True: 5.0, False: 8.0}  # by whether it is speech
_CLIP_FROM_LU, _CLIP_PER_LU, _MOST_CLIP_DB = 2.0, 0.7, 4.0
_SPEECH_SLACK_LU = 1.5
_SOLVED_LU, _NEAR_MISS_LU = 0.03, 1.0
_SURE_FROM_EXCERPTS_LU = 1.0


@dataclass(frozen=True)
class Setting:
    effects: tuple[Effect, ...] = ()
    peak_db: float = 0.0
    """Of its result."""
    reduction_db: float = 0.0
    """Of the highest peak."""
    loudest: float | None = None
    """If the aim is out of reach, the level that the most limiting would give."""

    def applied(self, signal: Signal) -> Signal:
        return apply(self.effects, signal).output


class Solver:
    """Each answer starts from the last. With `thorough` it is always tried on all of the audio."""

    def __init__(self, heard: Heard, goal: Goal, progress: Progress, *, thorough: bool) -> None:
        self._heard, self._goal, self._progress, self._thorough = heard, goal, progress, thorough
        self._level, self._peak_db = heard[goal.measure], heard["true_peak_db"] or -200
        self._squeeze, self._slope, self._has_started = 0.0, 0.9, False

    def setting(self, aim: float | None, ceiling_db: float) -> Setting:
        gain_db = 0.0 if aim is None or self._level is None else aim - self._level
        if self._peak_db + gain_db < ceiling_db - 0.3:
            return Setting((Amplify(gain_db=gain_db),) * (abs(gain_db) > _SOLVED_LU), self._peak_db + gain_db)
        if aim is None or self._level is None:
            return self._limiting(0, ceiling_db, 0)
        whole, excerpts = self._heard.signal, self._heard.excerpts
        is_first, self._has_started = not self._has_started, True
        if is_first and excerpts.frames < whole.frames and (level := self._level_of(excerpts)) is not None:
            setting = self._search(excerpts, level + gain_db, gain_db, ceiling_db)
            if self._squeeze < _SURE_FROM_EXCERPTS_LU and not self._thorough:
                return setting
        return self._search(whole, aim, gain_db, ceiling_db)

    def _level_of(self, signal: Signal) -> float | None:
        return hear(signal, [self._goal.measure], self._progress, keep=False)[self._goal.measure]

    def _search(self, signal: Signal, aim: float, gain_db: float, ceiling_db: float) -> Setting:
        most, last = _MOST_SQUEEZE_LU[self._goal.is_speech], None
        for _ in range(10):
            setting = self._limiting(gain_db, ceiling_db, self._squeeze)
            short = aim - (self._level_of(setting.applied(signal)) or aim)
            if abs(short) < _SOLVED_LU:
                break
            if self._squeeze >= most and short > 0:
                if short > _NEAR_MISS_LU:  # the damage would buy nothing
                    setting = self._limiting(gain_db, ceiling_db, most / 4)
                return replace(setting, loudest=aim - short)
            if last and self._squeeze != last[0]:
                self._slope = min(1.0, max(0.05, (last[1] - short) / (self._squeeze - last[0])))
            last, self._squeeze = (self._squeeze, short), min(most, max(-1.0, self._squeeze + short / self._slope))
            if abs(short) < 0.15 and self._slope > 0.5:  # this last step is too small to go wrong
                return self._limiting(gain_db, ceiling_db, self._squeeze)
        return setting

    def _limiting(self, gain_db: float, ceiling_db: float, squeeze: float) -> Setting:
        gain_db += squeeze
        # The harder it is pushed, the sooner the limiter gets out of the way.
        push = max(0.0, squeeze - _SPEECH_SLACK_LU * self._goal.is_speech)
        usual, haste = Limiter(), min(1.0, push / _CLIP_FROM_LU)
        timing = {key: getattr(usual, key) * (1 - haste) + ms * haste for key, ms in Limiter.presets["loud"].items()}
        effects: tuple[Effect, ...] = (Limiter(gain_db=gain_db, ceiling_db=ceiling_db, **timing),)
        clip_db = min(_MOST_CLIP_DB, _CLIP_PER_LU * (push - _CLIP_FROM_LU))
        # A limiter alone would only pump harder; rounding the last few dB off gets further.
        if clip_db > 0 and not self._goal.is_speech:
            effects = (
                Limiter(gain_db=gain_db - clip_db, ceiling_db=ceiling_db, **timing),
                Distortion(shape="knee", drive_db=clip_db - ceiling_db, output_db=ceiling_db),
                Limiter(ceiling_db=ceiling_db, lookahead_ms=1, hold_ms=0, release_ms=4),
            )
        peak_db = self._peak_db + gain_db
        return Setting(effects, min(ceiling_db, peak_db), max(0, peak_db - ceiling_db))
