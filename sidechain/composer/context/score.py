"""supriya's Score, writing into parts. Unlike the original, it refuses controls that a SynthDef does not have."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import supriya
from supriya import AddAction, Bus, OscBundle, OscMessage, Synth, SynthDef
from supriya.contexts import requests
from supriya.contexts.core import BUS_PATTERN, Completion, Moment
from supriya.enums import RequestName

from sidechain.composer import commands, curves
from sidechain.composer.context.synthdefs import Prepared, prepared
from sidechain.composer.context.theory import h2m
from sidechain.composer.instruments import Instrument
from sidechain.composer.instruments.instrument import DEFAULT_AMP, TIMES
from sidechain.composer.plan import (
    MAX_COMMANDS,
    ROOT,
    Argument,
    Brief,
    Command,
    Curve,
    Definition,
    File,
    Node,
    Note,
    Sample,
)
from sidechain.errors import SidechainError, unknown_name

OWN_ROUTING = "score"
"""The part that holds groups, buses and buffers, and the notes without a part if there are any of those."""

_UNKNOWN_LENGTH_S = 0.25
_LOWEST = dict.fromkeys((*TIMES, "cutoff", "offset"), 0.0) | {"freq": 1.0, "tune": 0.01, "decay": 0.001}


@dataclass
class Track:
    """What has been written for one part."""

    name: str
    is_named: bool = False
    """The code asked for it, rather than its being made for an instrument."""
    routed: bool = False
    commands: list[tuple[int, Command]] = field(default_factory=list)
    """Each with its place in the order of writing."""
    notes: list[Note] = field(default_factory=list)
    onsets: list[tuple[str, float]] = field(default_factory=list)


class Score(supriya.Score):
    def __init__(self, brief: Brief) -> None:
        super().__init__()
        self.brief = brief
        self.tracks: dict[str, Track] = {}
        self.definitions: dict[str, Definition] = {}
        self.open_tracks: list[Track] = []
        """Those whose `with` blocks are running."""
        self._nodes: dict[int, tuple[Node, Track, Command | None]] = {}
        self._notes: dict[int, list[Note]] = {}
        self._namesakes: Counter[str] = Counter()
        self._count = 0

    def track(self, name: str) -> Track:
        if name not in self.tracks:
            self.tracks[name] = Track(name)
        return self.tracks[name]

    def at(self, seconds: float | None = None) -> Moment:
        self.frame_at(seconds or 0)
        return super().at(float(seconds or 0))

    def frame_at(self, seconds: float) -> int:
        if not 0 <= seconds <= 1e6:
            raise SidechainError(f"A time must be 0 s or later, and finite, not {seconds:g}.")
        return round(float(seconds) * self.brief.sample_rate)

    def now_s(self) -> float:
        moment = self._get_moment()
        return moment.seconds or 0.0 if moment else 0.0

    def count(self) -> int:
        self._count += 1
        if self._count > MAX_COMMANDS:
            raise SidechainError(f"A score has at most {MAX_COMMANDS:,} notes and commands. Is a loop endless?")
        return self._count

    def sample(self, name: object) -> Sample | None:
        found = [each for each in self.brief.samples if str(name) in (each.path, *each.aliases)]
        if len({each.path for each in found}) > 1:
            raise SidechainError(f"Several samples are named {name!r}. Give the whole path.")
        return found[0] if found else None

    def add_synth(
        self,
        synthdef: SynthDef,
        *,
        add_action: Any = AddAction.ADD_TO_HEAD,
        target_node: Any = None,
        permanent: bool = False,
        **settings: Any,
    ) -> Synth:
        track = self.open_tracks[-1] if self.open_tracks else None
        action = add_action if type(add_action) is AddAction else AddAction.from_expr(add_action)
        return self.start(synthdef, self.now_s(), settings, track, action, int(target_node or 0))

    def start(
        self,
        synthdef: SynthDef,
        start_s: float,
        settings: Mapping[str, Any],
        track: Track | None,
        action: AddAction = AddAction.ADD_TO_HEAD,
        target: int = 0,
        length_s: float | None = None,
    ) -> Synth:
        if not isinstance(synthdef, SynthDef):
            raise SidechainError(f"{synthdef!r:.60} is not an instrument or a SynthDef. Give the name without quotes.")
        ready, label, frame = self.define(synthdef), synthdef.name or "synth", self.frame_at(start_s)
        controls = self.checked(synthdef, settings, start_s)
        target_name, target_track = self._node(target)
        track = track or (target_track if target else self.track(label))
        gate_s, end_frame = _UNKNOWN_LENGTH_S, None
        if isinstance(synthdef, Instrument):
            controls = synthdef.completed(controls)
            gate_s, whole_s = synthdef.lengths_s(controls)
            end_frame = frame + self.frame_at(min(whole_s, 1e6))
        shares = not (isinstance(synthdef, Instrument) and not controls.get("out")) and not ready.stands_alone(controls)
        if target or shares or any(map(is_mapped, controls.values())):
            track.routed = target_track.routed = True
        place = f"{track.name} {label} {frame}"
        self._namesakes[place] += 1
        node = Node(f"{place} {self._namesakes[place]}")
        arguments = [ready.name, node, int(action), target_name, *flattened(controls)]
        command = Command(frame, "/s_new", arguments, end_frame, lasting=not ready.ends)
        track.commands.append((self.count(), command))
        track.onsets.append((label, frame / self.brief.sample_rate))
        number = self._allocate_id(supriya.Node)
        self._notes[number] = _as_note(synthdef, ready, controls, start_s, gate_s if length_s is None else length_s)
        track.notes += self._notes[number]
        self._nodes[number] = (node, track, command)
        return Synth(context=self, id_=number, synthdef=synthdef)

    def at_the_tail(self, synthdef: SynthDef, node: Node, settings: Mapping[str, Any]) -> Command:
        """The command that starts an effect."""
        controls = flattened(self.checked(synthdef, settings, 0))
        return Command(
            0, "/s_new", [self.define(synthdef).name, node, int(AddAction.ADD_TO_TAIL), Node(ROOT), *controls]
        )

    def define(self, synthdef: SynthDef) -> Prepared:
        ready = prepared(synthdef)
        self.definitions[ready.name] = ready.definition
        return ready

    def checked(self, synthdef: SynthDef, settings: Mapping[str, Any], time_s: float) -> dict[str, Any]:
        known, controls = prepared(synthdef).defaults, {}
        is_ours = isinstance(synthdef, Instrument)
        for name, given in settings.items():
            if name not in known:
                raise unknown_name(f"control of {synthdef.name} is named", name, sorted(known))
            value = _control_value(name, given, len(known[name]))
            if isinstance(synthdef, Instrument) and name in synthdef.fixed and not isinstance(value, float):
                if not isinstance(value, Curve):
                    raise SidechainError(f"{name} of {synthdef.name} is read once, so it takes a number or a ramp.")
                value = curves.value_at(value, time_s)
            if is_ours and name in _LOWEST and isinstance(value, float) and value < _LOWEST[name]:
                raise SidechainError(f"{name} of {synthdef.name} cannot be {value:g}; the least is {_LOWEST[name]}.")
            controls[name] = value
        return controls

    def set_node(self, node: Any, *indexed_settings: Any, **settings: Any) -> None:
        if indexed_settings or not isinstance(node, Synth):
            super().set_node(node, *indexed_settings, **settings)
            return
        if fixed := settings.keys() & getattr(node.synthdef, "fixed", ()):
            raise SidechainError(f"{min(fixed)} of {node.synthdef.name} is read once, as the note starts.")
        controls = self.checked(node.synthdef, settings, self.now_s())
        self._write("/n_set", [int(node), *flattened(controls)], self.now_s())
        if any(map(is_mapped, controls.values())) or controls.keys() & set(prepared(node.synthdef).outputs):
            self._nodes[int(node)][1].routed = self.track(OWN_ROUTING).routed = True

    def send(self, message: Any) -> None:
        self._take(message, self.now_s())

    async def render(self, *arguments: Any, **options: Any) -> tuple[Path | None, int]:
        raise SidechainError("The score is rendered when the code ends. Do not call render.")

    def _validate_can_request(self) -> None:
        """Outside `score.at`, the time is 0."""

    def _add_requests(self, *added: requests.Request) -> None:
        for request in added:
            self.send(request)

    def _add_request_with_completion(self, request: requests.Request, on_completion: Any) -> Completion:
        # Everything is loaded before it is needed, so a completion is simply what comes next.
        self.send(request)
        if on_completion:
            on_completion(self)
        return Completion(context=self, moment=self.at(self.now_s()))

    def _take(self, message: Any, time_s: float) -> None:
        if isinstance(message, requests.RequestBundle | OscBundle):
            for each in message.contents:
                self._take(each, time_s if message.timestamp is None else message.timestamp)
        elif isinstance(message, requests.ReceiveSynthDefs):
            for synthdef in message.synthdefs:
                prepared(synthdef)
        elif isinstance(message, requests.NewSynth) and isinstance(message.synthdef, SynthDef):
            settings = {str(name): value for name, value in (message.controls or {}).items()}
            action, target = AddAction.from_expr(message.add_action), int(message.target_node_id)
            synth = self.start(message.synthdef, time_s, settings, None, action, target)
            self._nodes[int(message.synth_id)] = self._nodes[int(synth)]
        elif not isinstance(message, requests.DoNothing | requests.FreeSynthDef | requests.FreeAllSynthDefs):
            if isinstance(message, str | Sequence):
                message = OscMessage(message) if isinstance(message, str) else OscMessage(*message)
            sent = message if isinstance(message, OscMessage) else message.to_osc()
            address = (
                "/g_new" if sent.address in ("/p_new", RequestName.PARALLEL_GROUP_NEW.value) else str(sent.address)
            )
            self._write(address, list(sent.contents), time_s)

    def _write(self, address: str, values: list[Any], time_s: float) -> None:
        if address not in commands.ALLOWED:
            raise commands.refusal(address)
        if address == "/s_new":
            raise SidechainError("Start a synth with score.add_synth(synthdef, ...), not with a message.")
        if address in commands.FILE_READERS:
            values[1] = self._file(str(values[1]))
        if address == "/n_free" or (address == "/n_set" and values[1:] == ["gate", 0]):
            for note in self._notes.pop(values[0], ()):
                note.length_s = max(time_s - note.start_s, 0)
        if address == "/g_new":
            for number in values[::3]:
                self._nodes[number] = (Node(f"group {number}"), self.track(OWN_ROUTING), None)
        tracks = []
        for places in commands.NODE_ARGUMENTS.get(address, ()):
            for index in range(len(values))[places]:
                if (known := self._nodes.get(values[index])) and (started := known[2]):
                    started.lasting &= address != "/n_free"
                    started.end_frame = started.end_frame if address in ("/n_set", "/n_free") else None
                values[index], track = self._node(values[index])
                tracks.append(track)
        own = tracks[0] if tracks else self.track(OWN_ROUTING)
        if address not in ("/n_set", "/n_free", "/n_run") or own.name == OWN_ROUTING or len(tracks) > 1:
            for track in (own, *tracks):
                track.routed = True
        lasting = address == "/g_new" or address.startswith("/b_")
        own.commands.append((self.count(), Command(self.frame_at(time_s), address, _plain(values), lasting=lasting)))

    def _node(self, number: int) -> tuple[Node, Track]:
        if not number:
            return Node(ROOT), self.track(OWN_ROUTING)
        if number not in self._nodes:
            raise SidechainError(f"The score has no node {number}.")
        return self._nodes[number][:2]

    def _file(self, path: str) -> File:
        if sample := self.sample(path):
            return File(sample.path)
        if Path(path).absolute().parent == Path.cwd() and Path(path).is_file():
            return File(Path(path).name)
        raise commands.unnamed_file(path)


def flattened(controls: Mapping[str, Any]) -> list[Argument]:
    arguments: list[Argument] = []
    for name, value in controls.items():
        arguments += (name, None, *value, None) if type(value) is list else (name, value)
    return arguments


def velocity_of(amp: float, usual_amp: float = DEFAULT_AMP) -> int:
    """100 at the usual amp, on General MIDI's square law."""
    return max(1, min(127, round(100 * math.sqrt(abs(amp) / (usual_amp or DEFAULT_AMP)))))


def _plain(values: Iterable[Any]) -> list[Argument]:
    plain: list[Argument] = []
    for value in values:
        if isinstance(value, bytes | OscMessage | OscBundle):
            raise SidechainError("A command cannot hold another. Send them one after the other.")
        if isinstance(value, list | tuple):
            plain += (None, *_plain(value), None)
        else:
            plain.append(value if value is None or type(value) in (int, str, Node, Curve, File) else float(value))
    return plain


def is_mapped(value: object) -> bool:
    return type(value) is str or (type(value) is list and str in map(type, value))


def _control_value(name: str, value: Any, size: int = 1) -> Any:
    if type(value) is Curve or (type(value) is str and BUS_PATTERN.fullmatch(value)):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        if len(value) > size:
            raise SidechainError(f"{name} takes {size} value{'s' * (size > 1)}, not {len(value)}. Use play for chords.")
        return [_control_value(name, each) for each in value] if len(value) != 1 else _control_value(name, value[0])
    if isinstance(value, str) or not (isinstance(value, Bus) or hasattr(value, "__float__")):
        raise SidechainError(f"{name} must be a number or a ramp, not {value!r:.40}. For a note's frequency, use m2h.")
    if not abs(number := float(value)) < 3e38:
        raise SidechainError(f"{name} must be a finite number, not {number}.")
    return number


def _as_note(
    synthdef: SynthDef, ready: Prepared, controls: Mapping[str, Any], start_s: float, gate_s: float
) -> list[Note]:
    def given(*names: str) -> tuple[float, float] | None:
        for name in names:
            if name in ready.defaults:
                value, usual = controls.get(name), ready.defaults[name][0]
                if type(value) is Curve:
                    value = curves.value_at(value, start_s)
                return value if type(value) is float else usual, usual
        return None

    level, pitch = given("amp", "amplitude"), given("freq", "frequency")
    velocity = velocity_of(*level) if level else 100
    if drum_note := getattr(synthdef, "drum_note", None):
        return [Note(float(start_s), min(gate_s, 0.1), drum_note, velocity, is_drum=True)]
    if pitch and pitch[0] > 0:
        return [Note(float(start_s), min(gate_s, 1e6), max(0, min(127, round(h2m(pitch[0])))), velocity)]
    return []
