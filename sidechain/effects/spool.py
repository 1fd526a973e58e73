"""Keeps a computed signal, so that it can be read again and by range without the work being redone."""

import tempfile
import threading
import weakref
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sidechain import paths
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects.signal import Blocks, Signal
from sidechain.errors import SidechainError

_IN_MEMORY_BYTES = 4 << 20


class _Spool:
    """Blocks of BLOCK_FRAMES, the last one shorter, in a file that has no name and so cannot be left behind."""

    def __init__(self, channels: int, blocks: Iterable[Samples]) -> None:
        # Not the system's temporary folder, which is often held in memory.
        folder = paths.private_folder(paths.home() / "scratch")
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._channels, self._lock, self.frames = channels, threading.Lock(), 0
        for block in blocks:
            try:
                self._file.write(block.data)
                self._file.flush()
            except OSError as error:
                raise SidechainError(f"Cannot write working audio in {folder}: {error.strerror}.") from error
            self.frames += block.shape[1]

    def read(self, start: int, end: int) -> Blocks:
        for first in range(start - start % BLOCK_FRAMES, end, BLOCK_FRAMES):
            block = np.empty((self._channels, min(BLOCK_FRAMES, self.frames - first)), np.float32)
            with self._lock:
                self._file.seek(first * self._channels * block.itemsize)
                self._file.readinto(block.data)
            yield block[:, max(0, start - first) : end - first]


def spooled(signal: Signal, blocks: Iterable[Samples] | None = None) -> Signal:
    """Reads `signal` now, or takes `blocks` of BLOCK_FRAMES as its audio, whatever their total length."""
    spool = _Spool(signal.channels, signal.blocks() if blocks is None else blocks)
    return replace(signal, frames=spool.frames, read=spool.read, seekable=True)


def seekable(signal: Signal) -> Signal:
    return signal if signal.seekable else spooled(signal)
