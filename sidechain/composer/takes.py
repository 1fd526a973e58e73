"""Cuts a plan into runs of the engine that depend on nothing but themselves, and renders those not in the cache."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from sidechain.composer import engine
from sidechain.composer.arrangement import FIRST_AUDIO_BUS, Arrangement
from sidechain.composer.cache import Cache
from sidechain.composer.job import Job
from sidechain.composer.plan import BLOCK_FRAMES, Command, File, Node, Part
from sidechain.errors import SidechainError

Interleaved = NDArray[np.float32]
Watch = Callable[[float], None]

MOST_SLICES = 8
MOST_BYTES = 16 << 30
_WORTH_HALVING = 6e9  # in weight times frames: about twenty times what starting the engine costs
_GUESSED_LENGTH_S = 1.5
_SCANNED_FRAMES = 1 << 16


class Facts(msgspec.Struct):
    peaks: list[float]
    """Of each stereo pair."""
    remarks: list[str]


@dataclass(frozen=True)
class Take:
    """A part's sound, or a share of it, as one pair of channels in a file of raw interleaved floats."""

    file: Path
    start_frame: int
    end_frame: int
    facts: Facts
    pair: int = 0

    @property
    def peak(self) -> float:
        return self.facts.peaks[self.pair]

    def add_to(self, stereo: Interleaved, start_frame: int) -> None:
        first, end = max(start_frame, self.start_frame), min(start_frame + len(stereo) // 2, self.end_frame)
        if first < end and self.peak:
            channels = 2 * len(self.facts.peaks)
            read = np.fromfile(
                self.file, np.float32, (end - first) * channels, offset=4 * channels * (first - self.start_frame)
            )
            if channels > 2:
                read = read.reshape(-1, channels)[:, 2 * self.pair : 2 * self.pair + 2].ravel()
            stereo[2 * (first - start_frame) : 2 * (end - start_frame)] += read


@dataclass(frozen=True, kw_only=True)
class GrowingTake(Take):
    """One that can be read while the engine is still writing it."""

    outcome: Future[tuple[list[Take], bool]]

    def add_to(self, stereo: Interleaved, start_frame: int) -> None:
        end = start_frame + len(stereo) // 2
        while not self.outcome.done() and (end >= self.end_frame or self.file.stat().st_size < 8 * end):
            wait([self.outcome], 0.002)
        if self.outcome.done():
            self.outcome.result()[0][0].add_to(stereo, start_frame)
        else:
            super().add_to(stereo, start_frame)


@dataclass(frozen=True)
class Run:
    """Whole parts, or some of one part's notes."""

    parts: Sequence[tuple[Part, Sequence[Command]]]
    start_frame: int
    end_frame: int
    cost: float

    @property
    def names(self) -> list[str]:
        return [part.name for part, _ in self.parts]


def whole_blocks(frames: int) -> int:
    return -(-frames // BLOCK_FRAMES) * BLOCK_FRAMES


def runs_of(job: Job, parts: Iterable[Part]) -> list[Run]:
    end = whole_blocks(job.piece.frames)
    runs, routed = [], []
    for part in (each for each in parts if each.commands or each.effects):
        if part.routed:
            routed.append(part)
        elif part.effects:
            runs.append(Run([(part, part.commands)], 0, end, sum(_cost(job, each) for each in part.commands)))
        else:
            runs += _sliced(job, part)
    if routed:
        cost = sum(_cost(job, each) for part in routed for each in part.commands)
        runs.append(Run([(part, part.commands) for part in routed], 0, end, cost))
    if (size := sum(8 * len(run.parts) * (run.end_frame - run.start_frame) for run in runs)) > MOST_BYTES:
        raise SidechainError(
            f"The parts would take {size >> 30} GB, over the limit of {MOST_BYTES >> 30}. Use fewer or shorter ones."
        )
    return runs


def _cost(job: Job, command: Command) -> float:
    if command.address != "/s_new":
        return 0
    guess = job.piece.frames if command.lasting else command.frame + _GUESSED_LENGTH_S * job.piece.sample_rate
    frames = min(command.end_frame or guess, job.piece.frames) - command.frame
    return job.plan.definitions[str(command.arguments[0])].weight * max(frames, BLOCK_FRAMES)


def _sliced(job: Job, part: Part) -> list[Run]:
    """Stretches of equal cost. Their number does not depend on the machine, or the rounding of their sum would."""
    costs = [_cost(job, command) for command in part.commands]
    whole = max(sum(costs), 1)
    count = min(MOST_SLICES, 2 ** max(0, 1 + math.floor(math.log(whole / _WORTH_HALVING, 3))))
    slices: list[list[Command]] = [[] for _ in range(count)]
    slice_of: dict[Node | None, int] = {}
    spent = 0.0
    for command, cost in zip(part.commands, costs, strict=True):
        node = next((each for each in command.arguments if type(each) is Node), None)
        slices[slice_of.setdefault(node, min(count - 1, int((spent + cost / 2) / whole * count)))].append(command)
        spent += cost
    runs, frames = [], job.piece.frames
    for commands in filter(None, slices):
        start = min(min(each.frame for each in commands), frames - 1) // BLOCK_FRAMES * BLOCK_FRAMES
        last = max((each.end_frame or frames if each.address == "/s_new" else each.frame) for each in commands)
        end = whole_blocks(min(max(last, start) + 4 * BLOCK_FRAMES, frames))
        runs.append(Run([(part, commands)], start, end, whole / count))
    return runs


def perform(job: Job, store: Cache, run: Run, watch: Watch) -> tuple[list[Take], bool]:
    """A take for each of the run's parts, and whether they came from the cache."""
    written = [(part.name, commands, part.effects) for part, commands in run.parts]
    used = [each for _, commands, effects in written for each in (*commands, *effects)]
    key = key_of(job, store, used, written, run.start_frame, run.end_frame)
    what = ", ".join(map(repr, run.names))

    def render() -> tuple[Path, list[str]]:
        arranged = Arrangement(job, store.locate, run.start_frame, run.end_frame)
        several = len(run.parts) > 1
        for index, (part, commands) in enumerate(run.parts):
            arranged.add_part(part, commands)
            if several:
                arranged.add_synth("_move", source=0, out=FIRST_AUDIO_BUS + 2 * index)
        for index in range(len(run.parts) * several):
            arranged.add_synth("_move", source=FIRST_AUDIO_BUS + 2 * index, out=2 * index)
        return engine.render(arranged, 2 * len(run.parts), what, watch)

    return kept(job, store, key, render, run.names, run.start_frame, run.end_frame)


def key_of(job: Job, store: Cache, commands: Sequence[Command], *inputs: object) -> str:
    """A hash of `inputs`, and of all that `commands` refer to."""
    names = {str(each.arguments[0]) for each in commands if each.address == "/s_new"} | {"_move", "_follow"}
    files = {each for command in commands for each in command.arguments if type(each) is File}
    referred = (
        [job.plan.definitions.get(name) for name in sorted(names)],
        sorted((file.path, store.locate(file).name) for file in files),
    )
    setting = (_versions(engine.program()), job.piece.seed, job.piece.sample_rate)
    return hashlib.sha256(msgspec.msgpack.encode((setting, referred, inputs))).hexdigest()


def kept(
    job: Job,
    store: Cache,
    key: str,
    render: Callable[[], tuple[Path, list[str]]],
    names: Sequence[str],
    start_frame: int,
    end_frame: int,
) -> tuple[list[Take], bool]:
    """The takes under `key`, one for each of `names`, from the cache or else from `render`."""
    audio, about = store.get(f"{key}.raw"), store.get(f"{key}.json")
    facts = _facts_in(about) if audio and audio.stat().st_size >= 8 * len(names) * (end_frame - start_frame) else None
    was_cached = facts is not None
    if audio is None or facts is None:
        file, remarks = render()
        facts = Facts(_peaks(file, names, start_frame, job.piece.sample_rate), remarks)
        file.with_suffix(".json").write_bytes(msgspec.json.encode(facts))
        audio = store.put(f"{key}.raw", file)
        store.put(f"{key}.json", file.with_suffix(".json"))
    return [Take(audio, start_frame, end_frame, facts, pair) for pair in range(len(names))], was_cached


def _facts_in(file: Path | None) -> Facts | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Facts) if file else None
    except msgspec.DecodeError:  # cut short by a power failure
        return None


def _peaks(file: Path, names: Sequence[str], start_frame: int, sample_rate: int) -> list[float]:
    peaks = [0.0] * len(names)
    with file.open("rb") as stream:
        while len(block := np.fromfile(stream, np.float32, 2 * len(names) * _SCANNED_FRAMES)):
            pairs = block.reshape(-1, len(names), 2)
            for index, name in enumerate(names):
                peak = max(float(pairs[:, index].max()), -float(pairs[:, index].min()))
                if not peak < 1e6:
                    frame = start_frame + int(np.argmin((np.abs(pairs[:, index]) < 1e6).all(axis=1)))
                    raise SidechainError(
                        f"The part {name!r} blew up at {frame / sample_rate:.3f} s: its samples are huge or not finite "
                        "(NaN). Look for a filter's frequency outside 20 Hz to half the sample rate, feedback over 1, "
                        "or a division by 0."
                    )
                peaks[index] = max(peaks[index], peak)
            start_frame += len(pairs)
    return peaks


@cache
def _versions(program: Path) -> list[tuple[int, int]]:
    """Changes with the engine, or with the code that writes its scores."""
    sources = [Path(__file__).with_name(f"{name}.py") for name in ("arrangement", "curves", "engine", "osc", "takes")]
    return [(file.stat().st_size, file.stat().st_mtime_ns) for file in (program, *sources)]
