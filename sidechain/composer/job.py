"""One run of music code: its checked inputs, its folder, and the plan that it yields."""

import importlib.util
import os
import shutil
import sysconfig
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sidechain import extras, paths
from sidechain.audio.reader import open_audio
from sidechain.composer import commands
from sidechain.composer.plan import Brief, Outcome, Plan, Sample
from sidechain.composer.sandbox import process
from sidechain.composer.sandbox.confine import Rules
from sidechain.composer.sandbox.task import Task
from sidechain.errors import SidechainError
from sidechain.progress import Progress

MAX_CODE_CHARACTERS = 1_000_000
MAX_DURATION_S = 1800
MAX_SAMPLES = 256
SAMPLE_RATES = range(22_050, 192_001)
MEMORY_BYTES = 2 << 30
FOLDER_BYTES = 256 << 20
FOLDER_FILES = 1000
PRINTED_BYTES = 1 << 20
PLAN_BYTES = 64 << 20
_SHOWN_CHARACTERS = 2000
_STARTING_S = 60
_STALE_S = 7 * 86_400


@dataclass(frozen=True)
class Piece:
    """Music code, and what it is run with."""

    code: str
    duration_s: float
    seed: int = 0
    samples: Sequence[paths.StrPath] = ()
    sample_rate: int = 48_000
    allow_unconfined: bool = False
    """Run it even where it cannot be confined."""

    def __post_init__(self) -> None:
        if not 0.001 <= self.duration_s <= MAX_DURATION_S:
            raise SidechainError(f"duration must be from 0.001 to {MAX_DURATION_S} seconds, not {self.duration_s:g}.")
        if self.sample_rate not in SAMPLE_RATES:
            raise SidechainError(f"sample_rate_hz must be from {SAMPLE_RATES[0]} to {SAMPLE_RATES[-1]}.")
        if len(self.code) > MAX_CODE_CHARACTERS or len(self.samples) > MAX_SAMPLES:
            raise SidechainError(f"A piece has at most {MAX_CODE_CHARACTERS:,} characters and {MAX_SAMPLES} samples.")
        if abs(self.seed) >= 1 << 63:
            raise SidechainError("seed must fit in 63 bits.")

    @property
    def frames(self) -> int:
        return round(self.duration_s * self.sample_rate)


@dataclass(frozen=True)
class Job:
    piece: Piece
    plan: Plan
    folder: Path
    """For scratch files. The code itself could write only in `code` under it."""
    files: dict[str, Path]
    """Those that the plan may name: samples by their path, and what the code wrote by its name."""
    printed: str


def setting(name: str, usual: float) -> float:
    """A number from the environment."""
    try:
        value = float(os.environ.get(name) or usual)
    except ValueError:
        value = -1
    if not 0 <= value < 1e9:
        raise SidechainError(f"{name} must be a number, 0 or more, not {os.environ[name][:40]!r}.")
    return value


def code_limit_s() -> float:
    return max(0.1, setting("SIDECHAIN_CODE_LIMIT_S", 15))


def new_folder() -> Path:
    """An empty folder on the cache's disk. Those that a killed server left behind are cleared away."""
    jobs = paths.private_folder(paths.private_folder(paths.home()) / "composer" / "jobs")
    for old in jobs.iterdir():
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _STALE_S:
                shutil.rmtree(old)
    return Path(tempfile.mkdtemp(dir=jobs))


@contextmanager
def run_code(piece: Piece, progress: Progress) -> Iterator[Job]:
    """Runs the code, confined. The job's folder lasts until the block ends."""
    extras.require("compose")
    samples = [_described(path) for path in piece.samples]
    limit_s = code_limit_s()
    folder = new_folder()
    try:
        own, log = folder / "code", folder / "printed"
        own.mkdir()
        brief = Brief(piece.code, piece.duration_s, piece.seed, piece.sample_rate, samples, limit_s)
        (own / ".brief").write_bytes(msgspec.msgpack.encode(brief))
        readable = [*_python_libraries(), *process.SYSTEM_LIBRARIES, *(sample.path for sample in samples)]
        rules = Rules("code", readable, [str(own), os.devnull], [], MEMORY_BYTES, FOLDER_BYTES)
        child = process.start(Task(str(own), str(log), rules, [], {}), allow_unconfined=piece.allow_unconfined)
        try:
            status = _watched(child, own, log, limit_s, progress)
        finally:
            child.end()
        printed = _last_of(log)
        plan = _plan_in(own / ".outcome", status, printed)
        files = {file.name: file for file in own.iterdir()} | {each.path: Path(each.path) for each in samples}
        commands.check(plan, files)
        yield Job(piece, plan, folder, files, printed)
    except OSError as error:
        raise SidechainError(f"Cannot work in {folder.parent}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _described(path: paths.StrPath) -> Sample:
    with open_audio(path) as source:
        given = Path(path)
        return Sample(str(source.path), [str(path), given.name, given.stem], source.channels, source.duration_s)


def _python_libraries() -> list[str]:
    """Not all of sys.path, which may hold the user's own folders."""
    places = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    places.append(sysconfig.get_config_var("LIBDIR") or places[0])
    for package in ("sidechain", "supriya", "numpy", "scipy"):
        if spec := importlib.util.find_spec(package):
            places += [each + end for each in spec.submodule_search_locations or () for end in ("", ".libs")]
    return places


def _watched(child: process.Child, folder: Path, log: Path, limit_s: float, progress: Progress) -> int:
    # The code's own alarm gives the line that it had reached. This deadline is for code that defeats the alarm.
    deadline = time.monotonic() + limit_s + _STARTING_S
    while True:
        status = child.status(0.02)
        if (folder / ".outcome").exists():
            deadline = min(deadline, time.monotonic() + limit_s + 2)
        progress(0)
        sizes = [entry.stat().st_size for entry in os.scandir(folder)]
        if sum(sizes) >= FOLDER_BYTES or len(sizes) > FOLDER_FILES:
            raise SidechainError(f"The code wrote over the limit of {FOLDER_BYTES >> 20} MB or {FOLDER_FILES} files.")
        if log.stat().st_size > PRINTED_BYTES:
            raise SidechainError(f"The code printed over the output limit of {PRINTED_BYTES >> 20} MB.")
        if status is not None:
            return status
        if time.monotonic() > deadline:
            raise SidechainError(f"The code was stopped at its time limit of {limit_s:g} s. Is a loop endless?")


def _last_of(log: Path) -> str:
    text = log.read_text("utf-8", "replace").strip()
    return text if len(text) <= _SHOWN_CHARACTERS else "…" + text[-_SHOWN_CHARACTERS:]


def _plan_in(file: Path, status: int, printed: str) -> Plan:
    said = f"\nIt printed:\n{printed}" if printed else ""
    if status or not file.exists() or not file.stat().st_size:
        raise SidechainError(f"The code's process ended before it was done, with status {status}.{said}")
    if file.stat().st_size > PLAN_BYTES:
        raise SidechainError(f"The score is over the limit of {PLAN_BYTES >> 20} MB.")
    try:
        outcome = msgspec.msgpack.decode(file.read_bytes(), type=Outcome)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise SidechainError(f"The code made a score that cannot be played: {str(error)[:300]}") from error
    if outcome.plan is None:
        raise SidechainError(outcome.error[:_SHOWN_CHARACTERS] + said)
    return outcome.plan
