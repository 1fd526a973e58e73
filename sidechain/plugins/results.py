"""What an instance answers."""

from typing import Literal

from msgspec import Struct

from sidechain.analysis.catalog import Measurement


class SlotInfo(Struct, frozen=True):
    slot: str
    plugin: str
    format: str
    kind: str
    bypassed: bool


class InstanceInfo(Struct, frozen=True):
    instance: str
    pid: int
    generation: int
    param_count: int
    chain: list[SlotInfo]


class ParamRow(Struct, frozen=True):
    id: str
    label: str
    section: str
    text: str
    unit: str | None
    min: float | None
    max: float | None


class ParamList(Struct, frozen=True):
    total: int
    params: list[ParamRow]
    sections: list[str]


class Param(Struct, frozen=True, omit_defaults=True):
    """A parameter as the plugin now shows it."""

    id: str
    label: str
    normalized: float
    real: float | None
    unit: str | None
    text: str
    clamped: bool | None = None
    """After a write: whether the value asked lay beyond the range."""


class ParamDescription(Struct, frozen=True):
    id: str
    label: str
    section: str
    text: str
    unit: str | None
    min: float | None
    max: float | None
    curve: str | None
    bipolar: bool
    labels: tuple[str, ...]
    behavior_class: str
    cached: bool


class Render(Struct, frozen=True, omit_defaults=True):
    measurement: Measurement
    summary: str
    duration_ms: float
    """What was measured. A written file goes on for `tail_ms`."""
    sample_rate_hz: int
    channels: int
    latency_ms: float = 0
    reasons: dict[str, str] = {}
    path: str | None = None
    tail_ms: float | None = None
    response: list[dict[str, float | None]] | None = None
    warnings: list[str] = []
    """The summary ends with them."""


class Played(Struct, frozen=True, omit_defaults=True):
    device: str
    sample_rate_hz: int
    block_frames: int
    duration_ms: float | None
    """None when held."""
    peak_db: float | None = None
    """With `wait`, of all that the instance played meanwhile."""
    dropouts: int | None = None
    notice: str | None = None


class Silenced(Struct, frozen=True):
    ended: int
    """How many calls of play_note were still playing."""


class Editor(Struct, frozen=True):
    slot: str
    title: str
    editor: Literal["own", "generic"]


class Editors(Struct, frozen=True):
    windows: list[Editor]
    """All that are open."""


class TraceRow(Struct, frozen=True):
    text: str
    real: float | None
    value: float | None
    """Of the measure."""
    rejected: str | None


class Tuned(Struct, frozen=True):
    reached: bool
    summary: str
    measure: str
    start_value: float | None
    best_value: float | None
    committed: bool
    param: Param
    """At the best setting found."""
    renders: int
    trace: list[TraceRow]


class Change(Struct, frozen=True):
    id: str
    label: str
    before: str | None
    after: str | None


class Changes(Struct, frozen=True, omit_defaults=True):
    """How two patches differ, in real units."""

    generation: int
    total: int
    changes: list[Change]
    steps: list[str] = []
    """What was undone or redone."""
    note: str | None = None


class Lease(Struct, frozen=True):
    section: str | None
    """None for the whole instance."""
    holder: str
    idle_s: float
    """It ends when its holder has made no call for this long."""


class LeaseOutcome(Struct, frozen=True):
    resolution: Literal["applied", "compensated", "rejected"]
    detail: str
    generation: int
    leases: list[Lease]


class Sharing(Struct, frozen=True):
    you: str
    generation: int
    controllers: list[str]
    leases: list[Lease]
    leasable: list[str]


class Event(Struct, frozen=True):
    kind: Literal["param", "lease", "patch", "restart"]
    by: str
    """A controller's name, "plugin" or "host"."""
    id: str | None
    """The parameter, or the lease's section."""
    text: str


class Events(Struct, frozen=True):
    generation: int
    dropped: int
    """Events that were lost before these, because this controller did not poll for too long."""
    remaining: int
    events: list[Event]


class ParamSemantics(Struct, frozen=True):
    id: str
    label: str
    unit: str | None
    min: float | None
    max: float | None
    behavior_class: str | None
    role: str | None
    suggested_role: str | None
    """Guessed from the label and unit, where no role was given."""
    aliases: list[str]
    polarity: str | None
    notes: str | None
    measured: str | None
    """What turning it up did to each measure, when it was last ranked."""


class SemanticMap(Struct, frozen=True):
    fingerprint: str
    params: list[ParamSemantics]


class SavedState(Struct, frozen=True):
    name: str
    kind: Literal["patch", "program"]
    plugin: str
    version: int | None = None
    saved_at: str | None = None


class PluginRow(Struct, frozen=True):
    id: str
    name: str
    vendor: str
    format: str
    kind: str
    category: str


class FailedBundle(Struct, frozen=True):
    path: str
    error: str


class PluginList(Struct, frozen=True):
    plugins: list[PluginRow]
    failed: list[FailedBundle]


class Outcome(Struct, frozen=True):
    measure: str
    wanted: str
    before: float | None
    after: float | None
    met: bool


class JointlyTuned(Struct, frozen=True):
    reached: bool
    summary: str
    committed: bool
    renders: int
    params: list[Param]
    outcomes: list[Outcome]


class Influence(Struct, frozen=True):
    id: str
    label: str
    change: float
    """In the measure's unit: positive when turning the parameter up raises the measure."""
    more_at: str | None
    less_at: str | None
    """The settings tried that gave the most and the least."""
    caveat: str | None
    """That a setting tried "mutes" or "bypasses" the plugin."""


class Ranked(Struct, frozen=True):
    measure: str
    value: float | None
    randomness: float
    """How far renders of the unchanged patch differed."""
    renders: int
    params: list[Influence]
