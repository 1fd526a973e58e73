"""What passes between Sidechain and the confined code: a brief goes in, and a plan comes out, as MessagePack."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

BLOCK_FRAMES = 64
MAX_PARTS = 64
MAX_COMMANDS = 200_000
MAX_CURVES = 256
RETURNS = "reverb and echo"
ROOT = ""
"""The name of the node that holds a part's own nodes."""

Frame = Annotated[int, Meta(ge=0, lt=1 << 40)]
Number = Annotated[float, Meta(ge=-3e38, le=3e38)]
Seconds = Annotated[float, Meta(ge=0, le=1e6)]
Share = Annotated[float, Meta(ge=0, le=4)]
Name = Annotated[str, Meta(max_length=200)]


class Sample(Struct):
    path: str
    aliases: list[str]
    channels: int
    duration_s: float


class Brief(Struct):
    code: str
    duration_s: float
    seed: int
    sample_rate: int
    samples: list[Sample]
    limit_s: float


class Curve(Struct, frozen=True, tag=True, array_like=True):
    """A value over time. As a control's value, it stands for a bus that follows it."""

    times_s: Annotated[tuple[Seconds, ...], Meta(min_length=1)]
    values: Annotated[tuple[Number, ...], Meta(min_length=1)]
    exponential: bool = False

    def __post_init__(self) -> None:
        if len(self.times_s) != len(self.values) or (self.exponential and min(self.values) <= 0):
            raise ValueError("A curve needs a value for each time, each above 0 if it is exponential.")


class Node(Struct, frozen=True, tag=True, array_like=True, gc=False):
    """A node's name says what and when it plays, so that it does not change when other notes do."""

    name: str


class File(Struct, frozen=True, tag=True, array_like=True, gc=False):
    """A sample named in the call, or the bare name of a file that the code wrote."""

    path: str
    as_buffer: bool = False
    """It stands for the number of a buffer that holds the file at the engine's rate, rather than for its path."""


Argument = Annotated[int, Meta(ge=-(1 << 31), lt=1 << 31)] | Number | str | Literal[None] | Curve | Node | File
"""None opens an array of values, and the next None closes it."""


class Command(Struct, array_like=True, gc=False):
    frame: Frame
    address: str
    arguments: list[Argument]
    end_frame: Frame | None = None
    """For a note, when it is sure to be over."""
    lasting: bool = False
    """It makes something that stays, so a loop does it only once."""


class Definition(Struct):
    """A compiled SynthDef, with the controls `_generator` and `_seed` that make its randomness repeat."""

    blob: bytes
    weight: Annotated[int, Meta(ge=0, le=1 << 20)]
    """A guide to what a frame of it costs."""


class Note(Struct, array_like=True, gc=False):
    start_s: Seconds
    length_s: Seconds
    note: Annotated[int, Meta(ge=0, le=127)]
    velocity: Annotated[int, Meta(ge=1, le=127)]
    is_drum: bool = False


class Pump(Struct, frozen=True):
    times_s: tuple[Seconds, ...]
    depth_db: Annotated[float, Meta(ge=0, le=120)]
    release_s: Annotated[float, Meta(ge=0.01, le=10)]


class Part(Struct):
    name: Name
    commands: list[Command]
    notes: list[Note]
    """For MIDI files and plugins."""
    gain_db: Curve
    reverb: Share = 0
    echo: Share = 0
    pumps: tuple[Pump, ...] = ()
    effects: tuple[Command, ...] = ()
    routed: bool = False
    """It may share buses, buffers or nodes with the other routed parts, so they need one engine."""
    plugin: Name | None = None
    through: Name | None = None


class Master(Struct):
    gain_db: Curve
    space: Command
    """Starts the reverb and echo."""
    pumps: tuple[Pump, ...] = ()
    """Those that duck the reverb and echo."""
    lufs: Annotated[float, Meta(ge=-70, le=0)] | None = None
    ceiling_db: Annotated[float, Meta(ge=-60, le=0)] | None = -1.0
    fade_in_s: Seconds = 0
    fade_out_s: Seconds = 0.005


class Plan(Struct):
    parts: Annotated[list[Part], Meta(max_length=MAX_PARTS)]
    master: Master
    definitions: dict[str, Definition]
    tempo_bpm: Annotated[float, Meta(ge=10, le=1000)]
    warnings: list[str]


class Outcome(Struct):
    plan: Plan | None = None
    error: str = ""
