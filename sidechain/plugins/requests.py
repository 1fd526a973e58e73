"""What can be asked of an instance. The MCP tools, the command line and the Python API all take these fields."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from sidechain.audio.notes import MAX_MS, ControlChange, MidiValue, Milliseconds, Note, Velocity

MAX_ITEMS = 10_000
DEFAULT_LEASE_IDLE_S = 300

ParamId = Annotated[str, Meta(description="A parameter's id, label, role or alias")] | int
IdleSeconds = Annotated[float, Meta(description="It ends after this long without a call", gt=0, le=86_400)]
Goal = Literal["maximize", "minimize", "target"]
Signal = Literal["noise", "pink", "sine", "sweep", "impulse", "silence"]


class Write(Struct, frozen=True, forbid_unknown_fields=True):
    """A parameter and exactly one way of giving its value."""

    id: ParamId
    real: Annotated[float, Meta(description="In the reported unit")] | None = None
    text: Annotated[str, Meta(description='Such as "1.2 kHz"', max_length=256)] | None = None
    normalized: Annotated[float, Meta(ge=0, le=1)] | None = None
    choice: Annotated[str, Meta(max_length=256)] | None = None


class AutomationPoint(Struct, frozen=True, forbid_unknown_fields=True):
    id: str | int
    time_ms: Milliseconds
    real: float | None = None
    text: Annotated[str, Meta(max_length=256)] | None = None
    normalized: Annotated[float, Meta(ge=0, le=1)] | None = None


class Stimulus(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a render plays. With nothing given, an instrument gets a note and an effect gets noise."""

    duration_ms: Annotated[float, Meta(description="Default 2000, or to fit the material", ge=1, le=MAX_MS)] | None = (
        None
    )
    note: Annotated[MidiValue, Meta(description="MIDI number; default 60")] | str | None = None
    velocity: Velocity | None = None
    gate_ms: Milliseconds | None = None
    notes: Annotated[tuple[Note, ...], Meta(max_length=MAX_ITEMS)] = ()
    cc: Annotated[tuple[ControlChange, ...], Meta(max_length=MAX_ITEMS)] = ()
    mpe: Annotated[bool, Meta(description="A channel for each note, for its own bend and pressure")] = False
    midi_file: str | None = None
    input: Signal | None = None
    input_rms_db: Annotated[float, Meta(description="Of `input`; default -24", ge=-140, le=20)] | None = None
    input_hz: Annotated[float, Meta(description="Of the sine; default 1000", gt=0)] | None = None
    input_file: str | None = None
    sidechain_file: str | None = None
    tempo_bpm: Annotated[float, Meta(ge=10, le=999)] | None = None
    sample_rate_hz: Annotated[int, Meta(ge=8000, le=192_000)] | None = None


class Playing(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What play_note plays: the MIDI of a `Stimulus`."""

    note: MidiValue | str | None = None
    velocity: Velocity | None = None
    gate_ms: Milliseconds | None = None
    hold: Annotated[bool, Meta(description="Until all_notes_off")] = False
    notes: Annotated[tuple[Note, ...], Meta(max_length=MAX_ITEMS)] = ()
    cc: Annotated[tuple[ControlChange, ...], Meta(max_length=MAX_ITEMS)] = ()
    mpe: bool = False
    midi_file: str | None = None
    duration_ms: Annotated[float, Meta(ge=1, le=MAX_MS)] | None = None
    tempo_bpm: Annotated[float, Meta(ge=10, le=999)] | None = None
    wait: Annotated[bool, Meta(description="Reply at its end")] = False


class RenderOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    measures: Annotated[tuple[str, ...], Meta(description="Keys or groups, as in analyze_audio", max_length=200)] = ()
    temporal: Annotated[bool, Meta(description="Also measure vibrato, tremolo and wobble")] = False
    response: Annotated[bool, Meta(description="Add an effect's frequency response")] = False
    automation: Annotated[
        tuple[AutomationPoint, ...],
        Meta(description="Parameters glide between their points, in this render only", max_length=MAX_ITEMS),
    ] = ()
    output_file: Annotated[str, Meta(description=".wav, .flac or .aiff; keeps the tail")] | None = None
    max_tail_ms: Annotated[float, Meta(ge=0, le=120_000)] = 30_000
    overwrite: bool = False


class Tuning(Struct, frozen=True, forbid_unknown_fields=True):
    id: ParamId
    measure: Annotated[str, Meta(description="A numeric measure, such as centroid_hz or lufs")]
    goal: Annotated[Goal, Meta(description="May be left out with a target")] | None = None
    target: float | None = None
    tolerance: Annotated[float, Meta(description="In the measure's unit; default 1%, or 0.1 dB", gt=0)] | None = None
    min: Annotated[float, Meta(description="Bounds of the search, in the parameter's unit")] | str | None = None
    max: float | str | None = None
    max_renders: Annotated[int, Meta(ge=2, le=1000)] = 32
    restore: Annotated[bool, Meta(description="Report the result but leave the patch as it is")] = False


class Objective(Struct, frozen=True, forbid_unknown_fields=True):
    measure: str
    goal: Goal | None = None
    target: float | None = None
    tolerance: Annotated[float, Meta(gt=0)] | None = None
    weight: Annotated[float, Meta(gt=0, le=1e6)] = 1


class Constraint(Struct, frozen=True, forbid_unknown_fields=True):
    measure: str
    min: float | None = None
    max: float | None = None
    within: Annotated[float, Meta(description="Of its value before", ge=0)] | None = None
    max_rise: Annotated[float, Meta(description="Over its value before")] | None = None


class Bounds(Struct, frozen=True, forbid_unknown_fields=True):
    id: str | int
    min: float | str | None = None
    max: float | str | None = None


class JointTuning(Struct, frozen=True, forbid_unknown_fields=True):
    ids: Annotated[tuple[str | int, ...], Meta(min_length=1, max_length=16)]
    objectives: Annotated[tuple[Objective, ...], Meta(max_length=16)] = ()
    constraints: Annotated[tuple[Constraint, ...], Meta(max_length=16)] = ()
    match_file: (
        Annotated[
            str, Meta(description="A sample for a synth to sound like, or a track whose tone an effect should give")
        ]
        | None
    ) = None
    bounds: Annotated[tuple[Bounds, ...], Meta(max_length=16)] = ()
    max_renders: Annotated[int, Meta(ge=4, le=20_000)] | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    restore: bool = False


class Ranking(Struct, frozen=True, forbid_unknown_fields=True):
    measure: str
    filter: str = ""
    section: str | None = None


class Annotation(Struct, frozen=True, forbid_unknown_fields=True):
    """Fields left out keep what they were; an empty one clears it."""

    id: str | int
    role: Annotated[str, Meta(description="Such as filter.cutoff", max_length=100)] | None = None
    aliases: Annotated[tuple[Annotated[str, Meta(max_length=100)], ...], Meta(max_length=32)] | None = None
    polarity: Annotated[str, Meta(description='Such as "higher = brighter"', max_length=200)] | None = None
    notes: Annotated[str, Meta(max_length=2000)] | None = None


class ChainEdit(Struct, frozen=True, forbid_unknown_fields=True):
    op: Literal["add", "remove", "move", "bypass", "enable"]
    plugin: Annotated[str, Meta(description="To add, as in load_plugin")] | None = None
    slot: Annotated[str, Meta(description="A slot's name; with add, a name for it", max_length=64)] | None = None
    position: Annotated[int, Meta(description="From 1; default last", ge=1)] | None = None
