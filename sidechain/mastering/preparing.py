"""Everything before the final gain: choosing the pipeline and its goal, and running its stages."""

from dataclasses import dataclass, replace
from functools import cached_property

from sidechain import paths
from sidechain.analysis.genres import genre_named
from sidechain.analysis.loudness import LOWEST_RATE
from sidechain.analysis.meter import Floats
from sidechain.analysis.spectrum import Spectrum
from sidechain.audio.speakers import speakers_of
from sidechain.audio.writer import LOSSY, MOST_CHANNELS
from sidechain.editor import mixing
from sidechain.effects import Result, Signal, apply
from sidechain.effects.equalizers import third_octaves_db
from sidechain.effects.gain import Amplify
from sidechain.errors import SidechainError, unknown_name
from sidechain.mastering import audiobook
from sidechain.mastering.goals import Goal, genre_lufs, usual_ceiling_db
from sidechain.mastering.hearing import EVERYTHING, LEVELS, Heard, hear, hear_file, in_background
from sidechain.mastering.options import Options
from sidechain.mastering.pipelines import PIPELINES, STEP_NAMES, Pipeline, chosen_for, pipeline_named
from sidechain.mastering.results import Mastered, Step
from sidechain.mastering.steps import Planner
from sidechain.progress import Progress, no_progress, part_of

_SURE = 0.7
_FAINT_PEAK_DB, _WORKING_PEAK_DB = -24, -6


class Brief:
    """The options, checked before any work is done."""

    def __init__(self, options: Options) -> None:
        options.check()
        self.options, self.pipeline = options, pipeline_named(options.pipeline)
        self.genre = None if options.genre is None else genre_named(options.genre)
        self.skip = {each.strip().lower() for each in options.skip}
        for name in self.skip.difference(STEP_NAMES):
            raise unknown_name("step", name, STEP_NAMES)
        self._reference_file = None if options.reference_file is None else paths.input_file(options.reference_file)
        if self.genre and self._reference_file:
            raise SidechainError("Give a genre or a reference_file, not both: each sets the tone and the loudness.")
        if self.pipeline and (self.genre or self._reference_file):
            toned = [name for name, each in PIPELINES.items() if any(s.name == "tone" for g in each.stages for s in g)]
            if self.pipeline.name not in toned:
                raise SidechainError(f"{self.pipeline.name} takes no genre or reference. These do: {', '.join(toned)}.")
        if self.is_audiobook and (options.target_lufs is not None or options.album):
            raise SidechainError("ACX sets the level of each audiobook file, so it takes no target_lufs or album.")

    @property
    def is_audiobook(self) -> bool:
        return self.pipeline is PIPELINES["audiobook"]

    @cached_property
    def reference(self) -> tuple[float, Floats] | None:
        """Its loudness and its third octaves."""
        if self._reference_file is None:
            return None
        heard = hear_file(self._reference_file, ("lufs", "centroid_hz"), no_progress, keep=False)
        if (lufs := heard["lufs"]) is None:
            raise SidechainError(f"The reference cannot be used. {heard.analysis.reasons['lufs']}")
        return lufs, third_octaves_db(heard.analysis.meter(Spectrum))

    def chosen(self, heard: Heard) -> tuple[Pipeline, str | None]:
        if self.pipeline:
            return self.pipeline, None
        if self.genre and self.genre.name != "speech":
            return PIPELINES["music"], "A genre of music was given."
        pipeline, why = chosen_for(heard)
        if pipeline.name == "cleanup" and (self.genre or self.reference):
            return PIPELINES["podcast" if self.genre else "music"], "A genre or a reference was given."
        return pipeline, why

    def level(self, pipeline: Pipeline) -> float | None:
        """None keeps the input's loudness."""
        if self.options.target_lufs is not None:
            return self.options.target_lufs
        if self.reference and pipeline.measure == "lufs":
            return self.reference[0]
        return genre_lufs(self.genre) if self.genre and not pipeline.is_speech else pipeline.level


@dataclass(frozen=True)
class Prepared:
    heard: Heard
    goal: Goal
    result: Mastered
    content_type: str | None
    keeps_peaks: bool
    """Nobody asked for a level or a ceiling, so peaks that were there before may stay."""

    @property
    def ends_s(self) -> tuple[float, float]:
        """The time that was added to each end."""
        tones = [e for step in self.result.steps for e in step.effects if isinstance(e, audiobook.RoomTone)]
        return (tones[0].start_s, tones[0].end_s) if tones else (0.0, 0.0)


def prepare(
    before: Heard, brief: Brief, suffix: str | None, progress: Progress, album: tuple[Pipeline, float] | None = None
) -> Prepared:
    """`suffix` is the output's. `album` gives the pipeline, and how much louder than the whole this track is."""
    if before.signal.sample_rate < LOWEST_RATE:
        raise SidechainError(f"Mastering needs a sample rate of at least {LOWEST_RATE} Hz.")
    notes, waiting = list[str](), part_of(progress, 0, 0)
    heard, lifts = _audible(before, notes, waiting)
    pipeline, why = (album[0], None) if album else brief.chosen(heard)
    if pipeline.is_speech:
        heard = _as_speech(heard, notes, waiting)
    sounds_like_speech = heard.content_type == "speech" and (heard["content_confidence"] or 0) >= _SURE
    goal = _goal(before, brief, pipeline, sounds_like_speech, album[1] if album else 0.0)
    stages = [[each for each in stage if each.name not in brief.skip] for stage in pipeline.stages]
    content_type, (heard, steps) = heard.content_type, _staged(heard, stages, goal, notes, progress)
    keeps_level = brief.level(pipeline) is None
    if keeps_level and lifts and not steps:
        heard, lifts = before, []
    if (fitted := _fitted(heard.signal, suffix, brief.is_audiobook, notes)) is not heard.signal:
        heard = hear(replace(fitted, seekable=False), LEVELS, part_of(progress, 1, 1))
    result = Mastered(pipeline.name, why, goal.overview(), [*lifts, *steps], before.reported(), notes=notes)
    return Prepared(heard, goal, result, content_type, keeps_level and brief.options.ceiling_db is None)


def _audible(heard: Heard, notes: list[str], progress: Progress) -> tuple[Heard, list[Step]]:
    """Finite, and loud enough for the meters' own floors not to matter."""
    if count := heard.analysis.measurement.get("non_finite_samples"):
        heard = replace(heard, signal=apply([], heard.signal).output)
        notes.append(f"{count} samples were not finite, and were taken as 0.")
    if heard.analysis.silent or (peak_db := heard["peak_db"] or 0) >= _FAINT_PEAK_DB:
        return heard, []
    gain = Amplify(gain_db=float(round(_WORKING_PEAK_DB - peak_db)))
    step = Step("gain", f"It peaks at {peak_db:.0f} dBFS, too faint to judge.", (gain,))
    return hear(apply(gain, heard.signal).output, EVERYTHING, progress), [step]


def _as_speech(heard: Heard, notes: list[str], progress: Progress) -> Heard:
    """A short or very noisy voice is hard to tell, and its pauses are found only once it is known to be one."""
    if heard.content_type == "sound" or (heard.content_type == "music" and (heard["content_confidence"] or 0) < _SURE):
        return hear(heard.signal, EVERYTHING, progress, "speech")
    if heard.content_type in ("music", "noise"):
        notes.append(f"It sounds like {heard.content_type}, not speech.")
    return heard


def _staged(
    heard: Heard, stages: list[list[Planner]], goal: Goal, notes: list[str], progress: Progress
) -> tuple[Heard, list[Step]]:
    steps, content_type = list[Step](), heard.content_type
    for number, stage in enumerate(stages):
        planned = [] if heard.analysis.silent else [step for each in stage if (step := each.plan(heard, goal))]
        if not planned:
            continue
        signal, results = heard.signal, list[Result]()
        for step in planned:
            if step.noise and results:  # the costliest effect gets a thread to itself
                signal = in_background(signal)
            results.append(apply(step.effects, signal, second=step.noise, known=None if results else heard.analysis))
            signal = results[-1].output
        needs = [key for later in stages[number + 1 :] for each in later for key in each.needs]
        part = part_of(progress, number / len(stages), (number + 1) / len(stages))
        # The last stage's effects cost less to run again than their result does to store.
        heard = hear(signal, (*LEVELS, *needs), part, content_type, keep=number < len(stages) - 1)
        steps += [replace(step, noise=None) for step in planned]
        notes += [note for each in results for note in each.notes]
    return heard, steps


def _goal(before: Heard, brief: Brief, pipeline: Pipeline, sounds_like_speech: bool, offset_lu: float) -> Goal:
    level, measure = brief.level(pipeline), pipeline.measure
    if level is None and before["lufs"] is None and not before.analysis.silent:
        measure = "rms_db"  # too short or too faint to have a loudness
    ceilings_db = (brief.options.ceiling_db, pipeline.ceiling_db, usual_ceiling_db(level))
    return Goal(
        before[measure] if level is None else level + offset_lu,
        next(each for each in ceilings_db if each is not None),
        measure,
        sounds_like_speech if pipeline.is_speech is None else pipeline.is_speech,
        brief.genre,
        brief.reference[1] if brief.reference else None,
        brief.options.noise_reduction_db,
        audiobook.RMS_DB if brief.is_audiobook else None,
    )


def _fitted(signal: Signal, suffix: str | None, is_audiobook: bool, notes: list[str]) -> Signal:
    """At a rate and in channels that the format holds, so that the limiter has the last word."""
    rate, channels = signal.sample_rate, signal.channels
    if is_audiobook:
        rate, channels = audiobook.SAMPLE_RATE, min(2, channels)
    elif suffix in LOSSY:
        from sidechain.audio.library_encoders import lossy_rate

        rate = lossy_rate(suffix, rate)
    if suffix and channels > MOST_CHANNELS[suffix]:
        channels = 2
    if channels != signal.channels:
        notes.append(f"The format does not take {signal.channels} channels, so they were mixed down to stereo.")
    if (rate, channels) == (signal.sample_rate, signal.channels):
        return signal
    return mixing.conformed(signal, rate, mixing.speakers(signal) if channels == signal.channels else speakers_of(2))
