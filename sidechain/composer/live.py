"""Plays one piece at a time on a live engine, which is booted when first needed."""

import atexit
import collections
import dataclasses
import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from sidechain import extras
from sidechain.composer import engine, hosted, master_bus, mix, osc
from sidechain.composer.arrangement import CONTROL_BUSES, Arrangement
from sidechain.composer.cache import Cache
from sidechain.composer.job import Job, Piece, run_code
from sidechain.composer.live_engine import LiveEngine, Log
from sidechain.composer.plan import ROOT, Command, File, Node, Part
from sidechain.composer.takes import whole_blocks
from sidechain.errors import SidechainError
from sidechain.progress import Progress, no_progress

LOG_LINES = 1000
SHORTEST_LOOP_S = 0.1
_START_DELAY_S = 0.25
_SENT_AHEAD_S = 0.6
_FADE_S = 0.06
_LOUDEST_DB = -1.0


class _Performance(threading.Thread):
    """Sends each command shortly before it is due, stamped with its exact time."""

    def __init__(
        self, live: LiveEngine, arranged: Arrangement, first: list[tuple[int, bytes]], loop: bool, speakers: int
    ) -> None:
        super().__init__(name="live-piece", daemon=True)
        self._live, self._arranged, self._first, self.loops, self.speakers = live, arranged, first, loop, speakers
        self.stopping = threading.Event()
        self.started_at = time.time() + _START_DELAY_S
        self.duration_s = arranged.job.piece.duration_s

    def run(self) -> None:
        with suppress(SidechainError):
            for due, messages in self._bundles():
                while (early_s := due - _SENT_AHEAD_S - time.time()) > 0 and not self._rests(min(early_s, 0.5)):
                    pass
                if self.stopping.is_set():
                    return
                if due > time.time() - 1:  # after the machine has slept, the missed notes must not all sound at once
                    self._live.send(osc.bundle(osc.clock_tag(due), messages))
            while self._live.is_running and not self._rests(0.5):
                pass

    def _rests(self, seconds: float) -> bool:
        self._live.collect_log()
        return self.stopping.wait(seconds)

    def _bundles(self) -> Iterator[tuple[float, list[bytes]]]:
        for count in itertools.count() if self.loops else (0,):
            start = self.started_at + count * self.duration_s
            yield start, self._arranged.restarts
            events = self._arranged.events(again=True) if count else self._first
            for frame, together in itertools.groupby(events, key=lambda event: event[0]):
                yield start + frame / self._arranged.job.piece.sample_rate, [message for _, message in together]


class Player:
    """Any thread may use it. The engine ends with this process at the latest."""

    def __init__(self, *, allow_unconfined: bool = False) -> None:
        self._allow_unconfined = allow_unconfined
        self._engine: LiveEngine | None = None
        self._performance: _Performance | None = None
        self._definitions: list[str] = []
        self._log: Log = collections.deque(maxlen=LOG_LINES)
        self._lock = threading.RLock()
        self._stops = 0

    def boot(self) -> LiveEngine:
        with self._lock:
            if self._engine is None or not self._engine.is_running:
                self.quit()
                self._engine = LiveEngine(self._log, allow_unconfined=self._allow_unconfined)
                atexit.register(self.quit)
            return self._engine

    def status(self) -> dict[str, Any]:
        with self._lock:
            if self._engine is None or not self._engine.is_running:
                return {"running": False, "playing": False}
            now = self._performance
            playing = now is not None and (now.loops or time.time() < now.started_at + now.duration_s)
            return {"running": True, "playing": playing, "port": self._engine.port, **self._engine.status()}

    def log(self) -> list[str]:
        if live := self._engine:
            live.collect_log()
        return list(self._log)

    def play(
        self,
        piece: Piece,
        *,
        loop: bool = False,
        plugins: hosted.Finder | None = None,
        progress: Progress = no_progress,
    ) -> dict[str, Any]:
        """Replaces what is playing, unless the code fails, and returns as the piece starts. It is played at the
        engine's sample rate."""
        extras.require("compose")
        if loop and piece.duration_s < SHORTEST_LOOP_S:
            raise SidechainError(f"A loop must last {SHORTEST_LOOP_S} s or more.")
        stops = self._stops
        try:
            piece = dataclasses.replace(piece, sample_rate=int(self.boot().status()["sample_rate"]))
            with run_code(piece, progress) as job, Cache(job) as store:
                arranged, speakers = _arranged(job, store, plugins, progress)
                with self._lock:
                    if self._stops != stops:
                        raise SidechainError("It was stopped before it began.")
                    self._start(arranged, speakers, loop)
        except SidechainError as error:
            self._log.append(f"ERROR: {str(error)[:600]}")
            raise
        self._log.extend(job.printed.splitlines())
        empty = [part.name for part in job.plan.parts if not (part.commands or part.notes)]
        warnings = [*job.plan.warnings, *(f"The part {name!r} is silent: it has no notes." for name in empty)]
        warnings += [] if job.plan.parts else ["The score is silent: it has no notes."]
        reply = {
            "playing": True,
            "duration_s": piece.duration_s,
            "loop": loop,
            "warnings": [each[:300] for each in warnings[:20]],
        }
        return reply | ({"printed": job.printed} if job.printed else {})

    def stop(self) -> None:
        """Returns once it is silent."""
        self._stops += 1
        with self._lock:
            self._silence()

    def quit(self) -> None:
        with self._lock:
            with suppress(SidechainError):
                self._silence()
            if self._engine:
                self._engine.quit()
                atexit.unregister(self.quit)
            self._engine = None

    def _silence(self) -> None:
        ending, self._performance, live = self._performance, None, self._engine
        if ending:
            ending.stopping.set()
            ending.join(5)
        if live and live.is_running:
            if ending:
                live.sync(osc.message("/clearSched"), osc.message("/n_set", ending.speakers, "gate", 0.0))
                time.sleep(_FADE_S)
            live.sync(osc.message("/g_freeAll", 0), osc.message("/c_fill", 0, CONTROL_BUSES, 0.0))

    def _start(self, arranged: Arrangement, speakers: int, loop: bool) -> None:
        live = self.boot()
        events = list(arranged.events())
        self._silence()
        for old in live.folder.iterdir():
            if old.name != "log":
                old.unlink()
        engine.put_files(arranged, live.folder)
        failures = live.sync(*(osc.message("/d_free", name) for name in self._definitions))
        self._definitions = sorted(arranged.definitions)
        # The engine sets a buffer's samples at once, but makes the buffer in the background.
        for _, messages in itertools.groupby(arranged.loads, lambda each: each.startswith((b"/b_set", b"/b_fill"))):
            failures += live.sync(*messages)
        failures += live.sync(osc.bundle(osc.NOW, arranged.setup))
        failures += [line for line in live.collect_log() if "not installed" in line or "exception" in line]
        if failures:
            self._silence()
            raise SidechainError(f"The engine failed: {'; '.join(dict.fromkeys(failures))[:1000]}")
        self._performance = _Performance(live, arranged, events, loop, speakers)
        self._performance.start()
        time.sleep(_START_DELAY_S)


def _arranged(job: Job, store: Cache, plugins: hosted.Finder | None, progress: Progress) -> tuple[Arrangement, int]:
    """What needs a plugin, and the gain for a loudness, are found by rendering first."""
    master, parts, gain = job.plan.master, job.plan.parts, 1.0
    if master.lufs is not None or any(part.plugin or part.through for part in parts):
        with mix.recording(job, store, parts, plugins, progress) as channels:
            gain = master_bus.gain_for_loudness(job, channels, progress)
        parts = [
            _from_tape(job, part, channel, index) if part.plugin or part.through else part
            for index, (part, channel) in enumerate(zip(parts, channels, strict=False))
        ]
    arranged = Arrangement(job, store.locate, 0, whole_blocks(job.piece.frames))
    # Unless a fade was asked for, the last notes ring on.
    arranged.add_mixer(parts, fades_out=master.fade_out_s > 0.05)
    ceiling_db = min(_LOUDEST_DB if master.ceiling_db is None else master.ceiling_db, _LOUDEST_DB) - 0.5
    return arranged, arranged.add_synth("_speakers", level=gain, ceiling=float(10 ** (ceiling_db / 20)))


def _from_tape(job: Job, part: Part, channel: mix.Channel, index: int) -> Part:
    name = f"tape {index}"
    job.files[name] = mix.write_signal(mix.dry_signal(job, channel), job.folder / f"{name}.wav")
    start = Command(0, "/s_new", ["_tape", Node(name), 0, Node(ROOT), "buffer", File(name, as_buffer=True)])
    return msgspec.structs.replace(part, commands=[start], effects=())
