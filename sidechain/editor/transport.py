"""Plays a project, and records into it."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from sidechain.audio.buffer import Samples
from sidechain.audio.devices import PLAYBACK_CHANNELS, Playback, Recording
from sidechain.audio.encoder import FLOAT_BITS
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.editor.model import LONGEST_S, Track
from sidechain.editor.project import Project
from sidechain.editor.snapshot import TrackName, between
from sidechain.errors import SidechainError
from sidechain.progress import Progress, no_progress

# A take is raw float32 in the project's folder, so one that a crash interrupts is whole up to that moment.
_TAKE = re.compile(r"take-([1-9]\d{3,5})-([1-9]\d?)-(\d{1,12})\.f32")  # rate, channels, first frame
_PLAY_FRAMES = 8192


class Transport:
    def __init__(self, project: Project) -> None:
        self._project, self._lock = project, threading.RLock()
        self._running: Playback | Recording | None = None
        self._state, self._rate, self._from_s = "stopped", 1, 0.0
        self._end_s: float | None = None
        self._tracks: Sequence[TrackName] | None = None
        self._take: FileIO | None = None
        self._notes = keep_takes(project)

    def status(self) -> dict[str, Any]:
        """`state` (stopped, playing, paused or recording), `position_s`, and any `notes` since it was last asked."""
        with self._lock:
            if self._running and not self._running.is_running:
                self.stop()
            notes, self._notes = self._notes, []
            return {
                "state": self._state,
                "position_s": round(self._position_s, 3),
                **({"notes": notes} if notes else {}),
            }

    def play(
        self,
        start_s: float | None = None,
        end_s: float | None = None,
        tracks: Sequence[TrackName] | None = None,
        progress: Progress = no_progress,
    ) -> None:
        """By default from the position, or from 0 if that is the end. After a pause, it goes on with the same range."""
        with self._lock:
            if self._state == "recording":
                raise SidechainError("It is recording. Stop that first.")
            if self._state == "paused" and (start_s, end_s, tracks) == (None, None, None):
                end_s, tracks = self._end_s, self._tracks
            mix = self._project.snapshot().mix(tracks, channels=PLAYBACK_CHANNELS, progress=progress)
            if start_s is None:
                is_over = self._position_s >= min(mix.duration_s, end_s or LONGEST_S) - 1e-3
                start_s = 0 if is_over else self._position_s
            part = between(mix, start_s, end_s)
            self.stop()
            self._running = Playback(part.blocks(size=_PLAY_FRAMES), mix.sample_rate)
            self._state, self._rate, self._from_s = "playing", mix.sample_rate, start_s
            self._end_s, self._tracks = end_s, tracks

    def pause(self) -> None:
        with self._lock:
            if self._state == "recording":
                raise SidechainError("A recording cannot be paused. Stop it, and record again.")
            if self._state == "playing":
                self.stop()
                self._state = "paused"

    def stop(self) -> None:
        """Ends playback, or puts what was recorded on a new track."""
        with self._lock:
            if self._running:
                self._running.stop()
                self._notes += filter(None, [self._running.failure])
            self._from_s, self._running, self._state = self._position_s, None, "stopped"
            if self._take:
                self._take.close()
                self._take = None
                self._notes += keep_takes(self._project)

    def seek(self, time_s: float) -> None:
        with self._lock:
            if self._state == "recording":
                raise SidechainError("It is recording. Stop that first.")
            if self._state == "playing":
                self.play(time_s, self._end_s if time_s < (self._end_s or 0) else None, self._tracks)
            else:
                self._from_s = time_s

    def record(self, start_s: float | None = None, duration_s: float | None = None, channels: int = 1) -> None:
        """Until `stop`, or for `duration_s`, at the project's rate."""
        with self._lock:
            self.stop()
            self._notes += keep_takes(self._project)
            start_s, rate = self._from_s if start_s is None else start_s, self._project.state.sample_rate
            file = self._project.folder / f"take-{rate}-{channels}-{round(start_s * rate)}.f32"
            most_s = min(duration_s or LONGEST_S, LONGEST_S - start_s)
            try:
                self._take = FileIO(file, "x")
                self._running = Recording(self._take.write, rate, channels, round(most_s * rate))
            except OSError as error:
                raise SidechainError(f"Cannot record into {file.parent}: {error.strerror}.") from error
            except SidechainError:
                self.stop()
                raise
            self._state, self._rate, self._from_s = "recording", rate, start_s

    def wait(self, duration_s: float, progress: Progress = no_progress) -> None:
        """Until playing or recording has ended, which should take about `duration_s`."""
        try:
            while (running := self._running) and running.is_running:
                progress(min(0.99, running.frames / self._rate / duration_s))
                time.sleep(0.02)
        finally:
            self.stop()

    @property
    def _position_s(self) -> float:
        return self._from_s + (self._running.frames / self._rate if self._running else 0)


def keep_takes(project: Project) -> list[str]:
    """Puts each recording that is waiting in the project's folder on a new track."""
    notes = []
    for file in project.folder.glob("take-*.f32"):
        if not (named := _TAKE.fullmatch(file.name)):
            continue
        rate, channels, start = map(int, named.groups())
        try:
            if file.stat().st_size >= 4 * channels:
                with project.change("record") as draft:
                    piece = draft.keep(*draft.folder.add_audio(_read_take(file, channels), rate, channels, FLOAT_BITS))
                    index = draft.add_track(
                        Track("Recording", rate, channels, (replace(piece, start=start, name="Take"),))
                    )
                notes.append(f"Recorded {piece.frames / rate:.2f} s to the track {project.state.tracks[index].name!r}.")
            file.unlink()
        except SidechainError as error:
            notes.append(f"A recording waits in {file}, and is added when the project is next opened. {error}")
    return notes


def _read_take(file: Path, channels: int) -> Iterator[Samples]:
    with file.open("rb") as stream:
        while raw := stream.read(BLOCK_FRAMES * channels * 4):
            yield np.frombuffer(raw, np.float32, len(raw) // (4 * channels) * channels).reshape(-1, channels).T
