"""Finds scsynth, and renders an arrangement with it, confined."""

import itertools
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from sidechain.audio.buffer import Audio
from sidechain.audio.writer import write_audio
from sidechain.composer import arrangement, osc
from sidechain.composer.arrangement import Arrangement
from sidechain.composer.job import code_limit_s
from sidechain.composer.sandbox import process
from sidechain.composer.sandbox.confine import Rules
from sidechain.composer.sandbox.task import Task
from sidechain.errors import SidechainError

MAX_VOICES = 8192
MEMORY_BYTES = 4 << 30
LOG_BYTES = 1 << 20

_USUAL_PLACES = ("/Applications/SuperCollider.app/Contents/Resources/scsynth", "/usr/local/bin/scsynth")
_FAILURE = re.compile(
    r"FAILURE|ERROR|exception|alloc(ation)? failed|could not|couldn't|too many|not installed", re.IGNORECASE
)
_TOO_LATE = re.compile(r"FAILURE IN SERVER (/n_\w+) Node \d+ not found")


def program() -> Path:
    found = shutil.which(os.environ.get("SIDECHAIN_SCSYNTH") or "scsynth")
    if not found and "SIDECHAIN_SCSYNTH" not in os.environ:
        on_windows = Path(os.environ.get("PROGRAMFILES", "/")).glob("SuperCollider*/scsynth.exe")
        found = next(filter(shutil.which, (*_USUAL_PLACES, *sorted(map(str, on_windows), reverse=True))), None)
    if not found:
        raise SidechainError(
            "SuperCollider's engine, scsynth, was not found. Install it (Debian and Ubuntu: sudo apt install "
            "supercollider-server; macOS: brew install --cask supercollider), or set SIDECHAIN_SCSYNTH to its path."
        )
    return Path(found).resolve()


def command_line(generators: int, *more: object) -> list[str]:
    sizes = {"-a": arrangement.AUDIO_BUSES, "-b": arrangement.BUFFERS, "-c": arrangement.CONTROL_BUSES}
    sizes |= {"-n": MAX_VOICES, "-m": 1 << 19, "-w": 1024, "-d": 4096, "-r": max(generators, 64), "-D": 0, "-R": 0}
    return [str(each) for each in (program(), *itertools.chain(*sizes.items()), *more)]


@cache
def _installed_with(engine: Path) -> list[str]:
    """Its libraries and unit generators."""
    prefixes = {engine.parent.parent, Path("/usr"), Path("/usr/local")}
    return [str(prefix / each) for prefix in prefixes for each in ("lib", "lib64", "share/SuperCollider")]


def readable_by_engine() -> list[str]:
    return [*process.SYSTEM_LIBRARIES, *_installed_with(program())]


def executable_by_engine() -> list[str]:
    return [str(program()), *process.SYSTEM_LIBRARIES, *_installed_with(program())]  # the loader is among them


def environment(folder: Path, *more: str) -> dict[str, str]:
    return process.inherited("LD_LIBRARY_PATH", "SYSTEMROOT", *more) | {"HOME": str(folder)}


def put_files(arranged: Arrangement, folder: Path) -> None:
    for name, content in arranged.files.items():
        if (folder / name).exists():
            continue
        if isinstance(content, Path):
            link(content, folder / name)
        else:
            write_audio(folder / name, Audio(content[None, :], arranged.job.piece.sample_rate))


def link(file: Path, new_name: Path) -> None:
    try:
        os.link(file, new_name)
    except (FileExistsError, FileNotFoundError):
        raise
    except OSError:  # a file system without hard links, which each platform reports in its own way
        shutil.copyfile(file, new_name)


def score_file(arranged: Arrangement) -> bytes:
    events = list(arranged.events())  # this first: it finds what must be loaded
    rate, last_frame = arranged.job.piece.sample_rate, arranged.end_frame - arranged.start_frame - 1
    bundles = [osc.bundle(0, [*arranged.loads, *arranged.setup])]
    for frame, together in itertools.groupby(events, key=lambda event: event[0]):
        if frame <= last_frame:
            bundles.append(osc.bundle(osc.frame_tag(frame, rate), (message for _, message in together)))
    bundles.append(osc.bundle(osc.frame_tag(last_frame, rate), []))
    return b"".join(map(osc.sized, bundles))


def render(
    arranged: Arrangement,
    channels: int,
    what: str,
    watch: Callable[[float], None],
    source: Path | None = None,
    output: Path | None = None,
) -> tuple[Path, list[str]]:
    """A file of raw interleaved floats in the job's folder, in whole blocks, and what the engine remarked.

    `source` is a stereo WAV for the buses after the outputs. `what` names the work in messages.
    """
    piece = arranged.job.piece
    folder = Path(tempfile.mkdtemp(dir=arranged.job.folder))
    output, log = output or folder / "out.raw", folder / "log"
    (folder / "score.osc").write_bytes(score_file(arranged))
    put_files(arranged, folder)
    if source:
        link(source, folder / "in.wav")
    output.touch()
    frames = arranged.end_frame - arranged.start_frame
    size = 4 * channels * frames
    files = ("score.osc", "in.wav" if source else "_", output, piece.sample_rate, "raw", "float")
    command = command_line(arranged.generators, "-V", -1, "-i", 2 if source else 0, "-o", channels, "-N", *files)
    readable = [str(folder), *readable_by_engine()]
    rules = Rules("engine", readable, [str(output)], executable_by_engine(), MEMORY_BYTES, size + 2 * LOG_BYTES)
    limit_s = 4 * code_limit_s() + 10 * frames / piece.sample_rate
    deadline = time.monotonic() + limit_s
    task = Task(str(folder), str(log), rules, command, environment(folder))
    child = process.start(task, allow_unconfined=piece.allow_unconfined)
    try:
        while (status := child.status(0.05)) is None and log.stat().st_size <= LOG_BYTES:
            watch(output.stat().st_size / size)
            if time.monotonic() > deadline:
                raise SidechainError(f"The engine was stopped at its time limit of {limit_s:.0f} s, on {what}.")
    finally:
        child.end()
    remarks = _remarks(log.read_text("utf-8", "replace").splitlines(), what)
    if status is None:
        raise SidechainError(f"The engine printed over the limit of {LOG_BYTES >> 20} MB on {what}: {remarks[0]}")
    if status or output.stat().st_size < size:
        ending = f"signal {-status}" if status < 0 and sys.platform != "win32" else f"status {status}"
        raise SidechainError(" ".join([f"The engine failed on {what}, ending with {ending}.", *remarks]))
    return output, remarks


def is_failure(line: str) -> bool:
    return bool(_FAILURE.search(line)) and not _TOO_LATE.search(line)


def _remarks(lines: Iterable[str], what: str) -> list[str]:
    """scsynth exits with 0 after most failures, so they are found in what it prints."""
    late = r"\1 came when its note was not playing, and did nothing."
    said = list(dict.fromkeys(_TOO_LATE.sub(late, line.strip())[:200] for line in lines if line.strip()))
    if failures := list(filter(is_failure, said)):
        hint = ""
        if any("too many nodes" in line or "alloc failed" in line for line in failures):
            hint = f" It holds {MAX_VOICES} voices and 512 MB of delay lines: do the notes free themselves?"
        raise SidechainError(f"The engine failed on {what}: {'; '.join(failures[:4])}.{hint}")
    return [f"The engine said of {what}: {line}" for line in said[:5]]
