"""Owns one audio device, so that a driver's crash cannot end the server, nor a busy server starve the device.

`python -m sidechain.audio.device_process play|record RATE CHANNELS BACKEND...` writes one byte once it has a device.
It then plays the float32 on its input and writes a FRAMES_PLAYED for each period, or writes what it records. It ends
when its input is closed and all has been played.
"""

import contextlib
import os
import queue
import signal
import struct
import sys
import threading
import time
from collections.abc import Generator
from typing import Any

FRAMES_PLAYED = struct.Struct("<q")
_PERIOD_MS = 40
_CHUNK_BYTES, _CHUNKS_AHEAD = 1 << 15, 16
_DRAIN_S = 0.2  # the device holds up to this much that has not been heard yet

# A device that failed to open may leave callbacks behind, which crash if its memory is freed.
_devices: list[Any] = []


def _opened(purpose: str, sample_rate: int, channels: int, backends: list[str]) -> Any:
    import miniaudio

    kind = miniaudio.PlaybackDevice if purpose == "play" else miniaudio.CaptureDevice
    names = backends or [each.name for each in miniaudio.Backend if each.name not in ("NULL", "CUSTOM")]
    # One at a time: a back end may start and still have no device.
    for backend in (each for each in miniaudio.Backend if each.name in names):
        _devices.append(device := kind.__new__(kind))
        with contextlib.suppress(miniaudio.MiniaudioError):
            form, name = miniaudio.SampleFormat.FLOAT32, f"sidechain-{purpose}"
            device.__init__(form, channels, sample_rate, _PERIOD_MS, backends=[backend], app_name=name)
            return device
    os._exit(1)


def _supply(chunks: queue.Queue[bytes], reports: queue.Queue[bytes], frame_bytes: int) -> Generator[bytes, int, None]:
    waiting, frames, is_last = bytearray(), 0, False
    size = (yield b"") * frame_bytes
    while True:
        while len(waiting) < size and not chunks.empty():
            waiting += (chunk := chunks.get())
            is_last = not chunk
        given = bytes(waiting[: min(size, len(waiting) - len(waiting) % frame_bytes)])
        del waiting[: len(given)]
        frames += len(given) // frame_bytes
        reports.put(FRAMES_PLAYED.pack(frames) if given or not is_last else b"")
        size = (yield given.ljust(size, b"\0")) * frame_bytes


def _collect(reports: queue.Queue[bytes]) -> Generator[None, Any, None]:
    while True:
        reports.put((yield).tobytes())


def _listen(chunks: queue.Queue[bytes]) -> None:
    while chunk := sys.stdin.buffer.read(_CHUNK_BYTES):
        chunks.put(chunk)
    chunks.put(b"")


def main() -> None:
    purpose, sample_rate, channels, *backends = sys.argv[1:]
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers print
    device = _opened(purpose, int(sample_rate), int(channels), backends)
    chunks: queue.Queue[bytes] = queue.Queue(_CHUNKS_AHEAD)
    reports: queue.Queue[bytes] = queue.Queue()
    reports.put(b"!")
    is_playing = purpose == "play"
    threading.Thread(target=_listen, args=[chunks if is_playing else reports], daemon=True).start()
    callback: Generator[Any, Any, None] = (
        _supply(chunks, reports, 4 * int(channels)) if is_playing else _collect(reports)
    )
    next(callback)
    device.start(callback)
    # A sound server stalls for a while on a client that vanishes.
    signal.signal(signal.SIGTERM, lambda *_: _leave(device))
    try:
        while report := reports.get(timeout=10):
            output.write(report)
            output.flush()
    except (queue.Empty, OSError):  # the device or the server has gone
        os._exit(1)
    time.sleep(_DRAIN_S * is_playing)
    _leave(device)


def _leave(device: Any) -> None:
    device.close()
    os._exit(0)


if __name__ == "__main__":
    main()
