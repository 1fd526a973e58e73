"""Plays to, and records from, the system's default audio device, each through a process of its own.

SIDECHAIN_AUDIO_BACKEND picks one of miniaudio's back ends, such as jack or alsa, or null for a silent stand-in.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.audio.device_process import FRAMES_PLAYED
from sidechain.errors import SidechainError

PLAYBACK_CHANNELS = 2
_PATIENCE_S = 15
_READ_FRAMES = 1024


class _Device:
    def __init__(self, purpose: str, sample_rate: int, channels: int) -> None:
        self.frames = 0
        """Handed to the device, or kept from it, so far."""
        self.failure: str | None = None
        self._threads: list[threading.Thread] = []
        self._is_stopping = False
        backend = os.environ.get("SIDECHAIN_AUDIO_BACKEND", "").upper().split()
        command = [
            sys.executable,
            "-P",
            "-m",
            "sidechain.audio.device_process",
            purpose,
            str(sample_rate),
            str(channels),
        ]
        self._process = subprocess.Popen(
            [*command, *backend], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        deadline = threading.Timer(_PATIENCE_S, self._process.kill)
        deadline.start()
        is_open = self._output.read(1)
        deadline.cancel()
        if not is_open:
            self.stop()
            raise SidechainError(
                f"There is no audio device to {purpose} with. Connect one, or start the sound server (PipeWire, "
                "PulseAudio or JACK) where Sidechain runs. Editing and exporting need none."
            )

    @property
    def is_running(self) -> bool:
        return self._threads[0].is_alive()

    def stop(self) -> None:
        self._is_stopping = True
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        for thread in self._threads:
            thread.join()
        with suppress(OSError), self._process:  # closes the pipes
            pass

    def _start(self, *works: Callable[[], None]) -> None:
        self._threads = [threading.Thread(target=work, daemon=True) for work in works]
        for thread in self._threads:
            thread.start()

    def _note_end(self) -> None:
        if self._process.wait() and not self._is_stopping:
            self.failure = self.failure or "The audio device went away."


class Playback(_Device):
    """Starts at once. `blocks` are stereo."""

    def __init__(self, blocks: Iterable[Samples], sample_rate: int) -> None:
        super().__init__("play", sample_rate, PLAYBACK_CHANNELS)
        self._blocks = blocks
        self._start(self._follow, self._feed)

    def _follow(self) -> None:
        while len(report := self._output.read(FRAMES_PLAYED.size)) == FRAMES_PLAYED.size:
            (self.frames,) = FRAMES_PLAYED.unpack(report)
        self._note_end()

    def _feed(self) -> None:
        with suppress(OSError), self._input:
            try:
                for block in self._blocks:
                    self._input.write(np.clip(block.T, -1, 1).tobytes())
            except SidechainError as error:
                self.failure = str(error)


class Recording(_Device):
    """Hands interleaved float32 to `keep` from now until `stop` or `most_frames`. Mono is the first input."""

    def __init__(self, keep: Callable[[bytes], object], sample_rate: int, channels: int, most_frames: int) -> None:
        self._opened_channels = max(2, channels)  # miniaudio cannot open a stereo JACK server as mono
        super().__init__("record", sample_rate, self._opened_channels)
        self._start(lambda: self._write(keep, channels, most_frames))

    def _write(self, keep: Callable[[bytes], object], channels: int, most_frames: int) -> None:
        width = self._opened_channels
        try:
            while self.frames < most_frames:
                raw = self._output.read(min(_READ_FRAMES, most_frames - self.frames) * width * 4)
                heard = np.frombuffer(raw, np.float32, len(raw) // (4 * width) * width).reshape(-1, width)
                if not len(heard):
                    self._note_end()
                    return
                keep(heard[:, :channels].tobytes())
                self.frames += len(heard)
        except OSError as error:
            self.failure = f"Recording stopped: {error.strerror}."
        self._process.terminate()
