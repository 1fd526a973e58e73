"""Turns parts of a plan into messages for one engine, giving numbers to their nodes, buses and buffers.

Every part plays into buses 0 and 1 from a group of its own. After it, a `_strip` synth moves that sound elsewhere and
clears those buses, so a SynthDef needs no routing to be in a part.
"""

import hashlib
import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sidechain.composer import curves, osc
from sidechain.composer.job import Job
from sidechain.composer.plan import ROOT, Command, Curve, File, Node, Part

HEAD, TAIL = 0, 1
MAIN_GROUP = 1
# The code allocates from supriya's defaults: 1,024 audio buses and buffers, and 16,384 control buses.
FIRST_AUDIO_BUS, FIRST_BUFFER, FIRST_CONTROL_BUS = 1024, 1024, 16_384
AUDIO_BUSES, BUFFERS, CONTROL_BUSES = 1280, 2048, 17_408
MIX_BUS, SEND_BUS = FIRST_AUDIO_BUS, FIRST_AUDIO_BUS + 2
"""The first of two each: left and right, and reverb and echo."""
LIVE_GENERATORS = 1 << 16

Timed = tuple[int, bytes]


@dataclass
class Arrangement:
    """`start_frame`, on a block's edge, is where in the piece the engine starts."""

    job: Job
    locate: Callable[[File], Path]
    start_frame: int
    end_frame: int
    loads: list[bytes] = field(default_factory=list)
    """To be done first. A live engine does these in the background."""
    files: dict[str, Path | curves.Steps] = field(default_factory=dict)
    """What to put in the engine's folder, by name."""
    setup: list[bytes] = field(default_factory=lambda: [osc.message("/g_new", MAIN_GROUP, HEAD, 0)])
    restarts: list[bytes] = field(default_factory=list)
    """To send when a loop comes round."""
    generators: int = 0

    def __post_init__(self) -> None:
        self.times_s = curves.block_times(self.start_frame, self.end_frame, self.job.piece.sample_rate)
        self._numbers = itertools.count(MAIN_GROUP + 1)
        self._nodes: dict[str, int] = {}
        self.definitions: set[str] = set()
        self._buffers: dict[str, int] = {}
        self._buses: dict[Curve, str] = {}
        self._commands: list[tuple[Command, int]] = []

    def add_part(self, part: Part, commands: Iterable[Command]) -> None:
        group = next(self._numbers)
        self.setup.append(osc.message("/g_new", group, TAIL, MAIN_GROUP))
        for command in commands:
            if command.address.startswith("/b_") and not command.frame:
                self.loads.append(self._message(command, group))
            else:
                self._commands.append((command, group))
        self.setup += [self._message(effect, MAIN_GROUP) for effect in part.effects]

    def add_synth(self, name: str, **controls: osc.Value) -> int:
        """Starts one of the mixer's synths after everything so far."""
        node = next(self._numbers)
        self._load(name)
        self.setup.append(osc.message("/s_new", name, node, TAIL, MAIN_GROUP, *itertools.chain(*controls.items())))
        return node

    def add_space(self, sends: int, out: int) -> None:
        space = self.job.plan.master.space
        routed = Command(0, space.address, [*space.arguments, "sends", float(sends), "out", float(out)])
        self.setup.append(self._message(routed, MAIN_GROUP))

    def add_mixer(self, parts: Sequence[Part], *, fades_out: bool) -> None:
        """All of `parts` with their faders, reverb and echo, mixed into buses 0 and 1."""
        master = self.job.plan.master
        for part in parts:
            self.add_part(part, part.commands)
            fader, duck = curves.fader(part.gain_db, self.times_s), curves.ducking(part.pumps, self.times_s)
            self._add_strip(0, MIX_BUS, fader, duck, part.reverb, part.echo)
        unity = np.ones(1, np.float32)
        if any(part.reverb or part.echo for part in parts):
            self.add_space(SEND_BUS, 0)
            self._add_strip(0, MIX_BUS, unity, curves.ducking(master.pumps, self.times_s))
        end_s = self.job.piece.duration_s if fades_out else None
        self._add_strip(MIX_BUS, 0, curves.master_fader(master, self.times_s, end_s), unity)

    def events(self, *, again: bool = False) -> Iterator[Timed]:
        """The commands in order, with frames counted from the engine's start. `again` is for a loop's later rounds."""
        for command, group in sorted(self._commands, key=lambda each: each[0].frame):
            if not (again and command.lasting):
                yield command.frame - self.start_frame, self._message(command, group)

    def _add_strip(
        self, source: int, out: int, fader: curves.Steps, duck: curves.Steps, reverb: float = 0, echo: float = 0
    ) -> None:
        gains = {"fader": self._buffer_of(fader), "duck": self._buffer_of(duck)}
        node = self.add_synth("_strip", source=source, out=out, sends=SEND_BUS, reverb=reverb, echo=echo, **gains)
        self.restarts.append(osc.message("/n_set", node, "restart", 1.0))

    def _message(self, command: Command, group: int) -> bytes:
        arguments, seeding = command.arguments, []
        if command.address == "/s_new":
            self._load(str(arguments[0]))
            if isinstance(node := arguments[1], Node):
                self._nodes[node.name] = next(self._numbers)
                seed = zlib.crc32(f"{self.job.piece.seed} {node.name}".encode()) >> 8  # 24 bits survive as a float
                seeding = ["_generator", float(self.generators % LIVE_GENERATORS), "_seed", float(seed)]
                self.generators += 1
        values = [self._value(each, group) if isinstance(each, Node | Curve | File) else each for each in arguments]
        return osc.message(command.address, *values, *seeding)  # type: ignore[arg-type]

    def _value(self, argument: Node | Curve | File, group: int) -> osc.Value:
        if isinstance(argument, Node):
            if argument.name != ROOT and argument.name not in self._nodes:
                self._nodes[argument.name] = next(self._numbers)
            return group if argument.name == ROOT else self._nodes[argument.name]
        if isinstance(argument, Curve):
            return self._buses.get(argument) or self._bus_following(argument)
        file = self.locate(argument)
        self.files[file.name] = file
        return self._buffer(file.name) if argument.as_buffer else file.name

    def _bus_following(self, curve: Curve) -> str:
        bus, node = FIRST_CONTROL_BUS + len(self._buses), next(self._numbers)
        buffer = self._buffer_of(curves.followed(curve, self.times_s))
        self._load("_follow")
        self.setup.insert(1, osc.message("/s_new", "_follow", node, HEAD, MAIN_GROUP, "curve", buffer, "out", bus))
        self.restarts.append(osc.message("/n_set", node, "restart", 1.0))
        self._buses[curve] = f"c{bus}"
        return self._buses[curve]

    def _buffer_of(self, steps: curves.Steps) -> int:
        name = f"{hashlib.sha256(steps.data).hexdigest()}.wav"
        self.files[name] = steps
        return self._buffer(name)

    def _buffer(self, name: str) -> int:
        if name not in self._buffers:
            self._buffers[name] = FIRST_BUFFER + len(self._buffers)
            self.loads.append(osc.message("/b_allocRead", self._buffers[name], name, 0, 0))
        return self._buffers[name]

    def _load(self, name: str) -> None:
        if name not in self.definitions and name in self.job.plan.definitions:
            self.definitions.add(name)
            self.loads.append(osc.message("/d_recv", self.job.plan.definitions[name].blob))
