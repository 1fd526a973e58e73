"""Plays to, and records from, the system's default audio device.

SIDECHAIN_AUDIO_BACKEND picks one of miniaudio's back ends, such as jack or alsa, or null for a silent stand-in.
"""

import os
import queue
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any

import miniaudio
import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.errors import SidechainError, unknown_name

_PERIOD_MS = 40
_BLOCKS_AHEAD = 8
_PERIODS_TO_DRAIN = 4  # the device holds this much that has not been heard yet


def _opened(kind: Any, sample_rate: int, channels: int, purpose: str) -> Any:
    known = {each.name.lower(): each for each in miniaudio.Backend if each.name != "CUSTOM"}
    chosen = os.environ.get("SIDECHAIN_AUDIO_BACKEND", "").strip().lower()
    if chosen and chosen not in known:
        raise unknown_name("audio back end", chosen, known)
    enabled = miniaudio.get_enabled_backends()
    # One at a time: a back end may start and still have no device.
    for name in [chosen] if chosen else [name for name in known if name != "null" and known[name] in enabled]:
        with suppress(miniaudio.MiniaudioError):
            return kind(
                miniaudio.SampleFormat.FLOAT32,
                channels,
                sample_rate,
                _PERIOD_MS,
                backends=[known[name]],
                app_name=f"sidechain-{purpose}",
            )
    raise SidechainError(
        f"There is no audio device to {purpose} with. Connect one, or start the sound server (PipeWire, PulseAudio "
        "or JACK) where Sidechain runs. Editing and exporting need none."
    )


def _start(device: Any, callback: Generator[Any, Any, None]) -> None:
    next(callback)
    try:
        device.start(callback)
    except miniaudio.MiniaudioError as error:
        device.close()
        raise SidechainError(f"The audio device did not start: {error.args[0]}.") from error


class Playback:
    """Starts at once. A thread reads `blocks` ahead of the device, and closes that at their end."""

    def __init__(self, blocks: Iterable[Samples], sample_rate: int, channels: int) -> None:
        self.frames = 0
        """Handed to the device so far."""
        self.failure: str | None = None
        self._channels = channels
        self._ahead: queue.Queue[bytes] = queue.Queue(_BLOCKS_AHEAD)
        self._ended, self._all_read = threading.Event(), False
        self._device = _opened(miniaudio.PlaybackDevice, sample_rate, channels, "play")
        _start(self._device, self._supply())
        self._reader = threading.Thread(target=self._read, args=[blocks], daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    def stop(self) -> None:
        self._ended.set()
        self._reader.join()

    def _read(self, blocks: Iterable[Samples]) -> None:
        try:
            for block in blocks:
                while self._ahead.full() and not self._ended.wait(0.02):
                    self._require_device()
                if self._ended.is_set():
                    return
                self._ahead.put(np.clip(block.T, -1, 1).tobytes())
            self._all_read = True
            while not self._ended.wait(0.1):
                self._require_device()
        except SidechainError as error:
            self.failure = str(error)
        finally:
            self._ended.set()
            self._device.close()

    def _require_device(self) -> None:
        if not self._device.running:
            raise SidechainError("The audio device went away.")

    def _supply(self) -> Generator[bytes, int, None]:
        waiting, idle = bytearray(), 0
        wanted = yield b""
        while True:
            size, was_all_read = wanted * self._channels * 4, self._all_read
            while len(waiting) < size and not self._ahead.empty():
                waiting += self._ahead.get()
            given = bytes(waiting[:size])
            del waiting[:size]
            self.frames += len(given) // (self._channels * 4)
            idle += was_all_read and not given
            if idle > _PERIODS_TO_DRAIN:
                self._ended.set()
            wanted = yield given.ljust(size, b"\0")


class Recording:
    """Starts at once. A thread hands interleaved float32 to `keep` until `stop`, or until there are `most_frames`."""

    def __init__(self, keep: Callable[[bytes], object], sample_rate: int, channels: int, most_frames: int) -> None:
        self.frames = 0
        self.failure: str | None = None
        self._heard: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._device = _opened(miniaudio.CaptureDevice, sample_rate, channels, "record")
        _start(self._device, self._collect())
        self._writer = threading.Thread(target=self._write, args=[keep, 4 * channels, most_frames], daemon=True)
        self._writer.start()

    @property
    def is_running(self) -> bool:
        return self._writer.is_alive()

    def stop(self) -> None:
        self._stopping.set()
        self._writer.join()

    def _collect(self) -> Generator[None, Any, None]:
        while True:
            self._heard.put((yield).tobytes())

    def _write(self, keep: Callable[[bytes], object], frame_bytes: int, most_frames: int) -> None:
        try:
            while self.frames < most_frames and not (self._stopping.is_set() and self._heard.empty()):
                try:
                    heard = self._heard.get(timeout=2)[: (most_frames - self.frames) * frame_bytes]
                except queue.Empty:
                    self.failure = "The audio device stopped delivering sound."
                    return
                keep(heard)
                self.frames += len(heard) // frame_bytes
        except OSError as error:
            self.failure = f"Recording stopped: {error.strerror}."
        finally:
            self._device.close()
