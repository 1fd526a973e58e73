"""The pipelines. A stage's steps are planned together, and the audio is measured again after each stage."""

from dataclasses import dataclass
from typing import Literal

from sidechain.effects.leveller import Leveller
from sidechain.errors import unknown_name
from sidechain.mastering import audiobook
from sidechain.mastering.goals import STREAMING_LUFS
from sidechain.mastering.hearing import Heard
from sidechain.mastering.steps import (
    Channels,
    Clicks,
    Clipping,
    Compression,
    Dc,
    Hum,
    Levelling,
    Lofi,
    Noise,
    Planner,
    QuietPauses,
    Rumble,
    Sibilance,
    Tone,
)

Stage = tuple[Planner, ...]


@dataclass(frozen=True)
class Pipeline:
    name: str
    level: float | None
    """None keeps the input's loudness."""
    stages: tuple[Stage, ...]
    is_speech: bool | None = True
    """None goes by what is heard."""
    measure: Literal["lufs", "rms_db"] = "lufs"
    ceiling_db: float | None = None


_REPAIR = (Clipping(), Channels(), Clicks(), Hum())
_EVEN = Levelling(Leveller())
_GLUE = Compression(2, left_to_limiter_db=7, attack_ms=25, release_ms=200)

PIPELINES = {
    each.name: each
    for each in (
        Pipeline(
            "cleanup", None, (_REPAIR, (Dc(), Rumble(50, over_db=-9, in_music=False), Noise(36, 18))), is_speech=None
        ),
        Pipeline(
            "podcast", -16, (_REPAIR, (Dc(), Rumble(), Noise(46, 20)), (_EVEN, Tone(4), Sibilance(8), Compression(3)))
        ),
        Pipeline(
            "audiobook",
            -20,
            (
                _REPAIR,
                (Dc(), Rumble(), Noise(50, 24)),
                (_EVEN, Tone(3), Sibilance(6), Compression(2.5)),
                (QuietPauses(45),),
                (audiobook.Ends(),),
            ),
            measure="rms_db",
            ceiling_db=audiobook.PEAK_DB,
        ),
        Pipeline(
            "interview",
            -16,
            (_REPAIR, (Dc(), Rumble(60), Noise(42, 14)), (Levelling(Leveller(max_gain_db=15), 2),), (Compression(2),)),
        ),
        Pipeline(
            "vocal",
            -16,
            (
                _REPAIR,
                (Dc(), Rumble(70), Noise(50, 12)),
                (Levelling(Leveller(amount=0.6, max_gain_db=6, passage_s=8), 5), Sibilance(10), Compression(4, 2.5)),
            ),
        ),
        Pipeline(
            "live",
            STREAMING_LUFS,
            (
                _REPAIR,
                (Dc(), Rumble(), Noise(40, 9)),
                (Levelling(Leveller(amount=0.5, max_gain_db=6, passage_s=30), 8), Tone(3), _GLUE),
            ),
            is_speech=False,
        ),
        Pipeline("music", STREAMING_LUFS, ((Clipping(), Dc(), Rumble(), Tone(3)), (_GLUE,)), is_speech=False),
        Pipeline("lofi", STREAMING_LUFS, ((Dc(), Lofi()), (Tone(3), _GLUE)), is_speech=False),
    )
}
STEP_NAMES = tuple(dict.fromkeys(step.name for each in PIPELINES.values() for stage in each.stages for step in stage))


def pipeline_named(name: str) -> Pipeline | None:
    """None for auto."""
    folded = name.strip().lower().replace("-", "")
    if folded != "auto" and folded not in PIPELINES:
        raise unknown_name("pipeline", name, ["auto", *PIPELINES])
    return PIPELINES.get(folded)


def chosen_for(heard: Heard) -> tuple[Pipeline, str]:
    """What `auto` does, and why."""
    kind, sure = heard.analysis.measurement["content_type"], heard["content_confidence"] or 0
    if kind == "speech":
        return PIPELINES["podcast"], f"It is speech ({sure:.0%} sure): it has syllables and a voice's gliding pitch."
    if kind == "music":
        return PIPELINES["music"], f"It is music ({sure:.0%} sure): it has a beat or held notes, not syllables."
    heard_as = {"noise": "steady noise", "sound": "a short or steady sound"}.get(str(kind), "silent")
    return PIPELINES["cleanup"], f"It is {heard_as}, which has no standard loudness, so it is only cleaned."
