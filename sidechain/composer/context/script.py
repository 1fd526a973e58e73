"""Runs the music code whose brief is in the working folder, and leaves the outcome there."""

import linecache
import math
import random
import signal
import sys
import tempfile
import textwrap
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import numpy as np
import numpy.random
import supriya
import supriya.conversions
import supriya.patterns
import supriya.ugens

from sidechain.composer.context import desk, steps, theory
from sidechain.composer.context.studio import Plugin, Studio
from sidechain.composer.context.synthdefs import prepared
from sidechain.composer.instruments import INSTRUMENTS
from sidechain.composer.plan import Brief, Outcome
from sidechain.errors import SidechainError, unknown_name

FILE_NAME = "<code>"
_CONFINED = (
    "The code is confined: it has no network and no other processes, writes only in its own folder, and reads only "
    "the files named in `samples`."
)


class _OutOfTime(BaseException):
    """Not an Exception, so that the code does not catch it by accident."""


def preparations() -> Iterator[object]:
    """Builds, a step at a time, what runs would otherwise each build for themselves."""
    yield desk.mixer()
    for has_reverb, has_echo in ((False, False), (True, True), (True, False), (False, True)):
        yield prepared(desk.space(has_reverb, has_echo))
    for instrument in INSTRUMENTS.values():
        yield prepared(instrument)


def names(studio: Studio) -> dict[str, Any]:
    """All that the code sees."""
    seen: dict[str, Any] = {"__name__": "__main__", "supriya": supriya, "math": math, "random": random, "np": np}
    for module in (supriya.patterns, supriya.ugens, supriya):
        # Some list names that they lack, which breaks `import *`.
        module.__all__[:] = [name for name in module.__all__ if hasattr(module, name)]
        seen |= {name: getattr(module, name) for name in module.__all__ if not name.startswith("_")}
    for name in ("render", "plot", "graph"):
        del seen[name]
    brief = studio.brief
    seen |= {"score": studio.score, "duration": brief.duration_s, "seed": brief.seed, "sample_rate": brief.sample_rate}
    seen |= {"samples": [each.path for each in brief.samples], "plugin": Plugin, "euclid": steps.euclid}
    seen |= {name: getattr(theory, name) for name in ("m2h", "h2m", "midi", "db", "chord", "scale", "curve")}
    for name in ("tempo", "beats", "bars", "ramp", "part", "master", "pump", "sampler", "play", "sequence"):
        seen[name] = getattr(studio, name)
    return seen | INSTRUMENTS


def run(brief: Brief) -> Outcome:
    _seed_everything(brief.seed)
    studio = Studio(brief)
    seen = names(studio)
    code = textwrap.dedent(brief.code.removeprefix("\ufeff"))
    linecache.cache[FILE_NAME] = (len(code), None, code.splitlines(keepends=True), FILE_NAME)
    try:
        _set_alarm(brief.limit_s)
        try:
            exec(compile(code, FILE_NAME, "exec"), seen)
        except SystemExit as stop:
            if stop.code:
                raise
        if any(type(each) is supriya.Score and each._requests for each in seen.values()):
            raise SidechainError("The code made a Score of its own, which is not rendered. Use the given `score`.")
        return Outcome(studio.finished())
    except BaseException as error:
        _set_alarm(0)
        known = list(seen)
        seen.clear()  # it may hold all the memory that there is
        return Outcome(error=_explained(error, brief, known))
    finally:
        _set_alarm(0)


def _seed_everything(seed: int) -> None:
    """Generators that the code makes without a seed repeat too."""
    source = random.Random(f"entropy {seed}")
    seed_with = random.Random.seed

    def seeded(generator: random.Random, a: Any = None, version: int = 2) -> None:
        seed_with(generator, source.getrandbits(64) if a is None else a, version)

    random.Random.seed = seeded  # type: ignore[method-assign,assignment]
    random._urandom = source.randbytes  # type: ignore[attr-defined]  # where NumPy gets its entropy
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def _set_alarm(after_s: float) -> None:
    def ring(*_: object) -> NoReturn:
        raise _OutOfTime

    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, ring)
        signal.setitimer(signal.ITIMER_REAL, after_s)


def _explained(error: BaseException, brief: Brief, known: list[str]) -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == FILE_NAME]
    problem = str(error) if isinstance(error, SidechainError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename == FILE_NAME:
        lines, problem = [error.lineno or 1], f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, _OutOfTime):
        problem = f"The code was stopped at its time limit of {brief.limit_s:g} s. Is a loop endless?"
    elif isinstance(error, MemoryError):
        problem = "MemoryError: the code went over its memory limit of 2 GB."
    elif isinstance(error, PermissionError):
        problem += f". {_CONFINED}"
    elif isinstance(error, NameError) and error.name:
        problem += ". " + str(unknown_name("name", error.name, known)).partition(". ")[2]
    if not lines:
        return problem
    callers = "".join(f", called from line {line}" for line in list(dict.fromkeys(reversed(lines)))[1:4])
    source = linecache.getline(FILE_NAME, lines[-1]).strip()
    return f"Error at line {lines[-1]}{callers}: {problem[:1200]}\n    {source[:200]}"


def main() -> None:
    outcome_file = Path(".outcome").absolute()
    outcome_file.touch()  # tells whoever waits that the time has begun
    tempfile.tempdir = str(outcome_file.parent)
    outcome = run(msgspec.msgpack.decode(Path(".brief").read_bytes(), type=Brief))
    outcome.error = outcome.error.encode(errors="replace").decode()
    outcome_file.write_bytes(msgspec.msgpack.encode(outcome))
    sys.stdout.flush()


if __name__ == "__main__":
    main()
