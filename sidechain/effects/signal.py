"""Audio of any length that can be read again, whole or by range."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sidechain.audio.buffer import Audio, Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.audio.speakers import Speakers

Blocks = Iterator[Samples]


@dataclass(frozen=True)
class Signal:
    sample_rate: int
    channels: int
    frames: int
    read: Callable[[int, int], Iterable[Samples]]
    """Blocks of any size that hold the frames from `start` to `end`, where 0 <= start < end <= frames."""
    seekable: bool = True
    """False if every read starts the work again from the first frame."""
    speakers: Speakers | None = None
    """None for the usual layout."""

    @staticmethod
    def of(audio: Audio) -> "Signal":
        samples = audio.samples
        return Signal(audio.sample_rate, audio.channels, audio.frames, lambda start, end: [samples[:, start:end]])

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate

    def blocks(self, start: int = 0, end: int | None = None, size: int = BLOCK_FRAMES) -> Blocks:
        """Contiguous blocks of `size` frames, the last one shorter. Frames outside the signal are silence."""
        return _regrouped(self._pieces(start, self.frames if end is None else end), self.channels, size)

    def samples(self, start: int = 0, end: int | None = None) -> Samples:
        """A range as one array."""
        end = self.frames if end is None else end
        return next(self.blocks(start, end, max(1, end - start)), np.empty((self.channels, 0), np.float32))

    def windows(self, size: int, before: int, after: int) -> Blocks:
        """Each block of `size` frames with the `before` frames that precede it and the `after` that follow it.

        All have the same length: the signal is taken to be surrounded by silence.
        """
        end = -(-self.frames // size) * size + after
        pieces = self._pieces(-before, end if self.frames else -before)
        return _regrouped(pieces, self.channels, before + size + after, before + after)

    def part(self, start: int, end: int) -> "Signal":
        """A range as a signal of its own. It may reach outside, where there is silence."""
        return replace(self, frames=end - start, read=lambda first, last: self._pieces(start + first, start + last))

    def derived(self, run: Callable[[], Iterable[Samples]], frames: int | None = None) -> "Signal":
        """The signal that `run` yields from its first frame on, cut or padded to `frames` (default: as many)."""

        def read(start: int, end: int) -> Blocks:
            position = 0
            for block in run():
                if position + block.shape[1] > start:
                    yield block[:, max(0, start - position) : end - position]
                position += block.shape[1]
                if position >= end:
                    return
            yield from self._silence(end - max(start, position))

        return replace(self, frames=self.frames if frames is None else frames, read=read, seekable=False)

    def mapped(self, change: Callable[[Samples, int], Samples]) -> "Signal":
        """Each block changed on its own by a function of it and the position of its first frame."""

        def read(start: int, end: int) -> Blocks:
            for number, block in enumerate(self.blocks(start, end)):
                yield change(block, start + number * BLOCK_FRAMES)

        return replace(self, read=read)

    def _pieces(self, start: int, end: int) -> Blocks:
        yield from self._silence(min(end, 0) - start)
        if max(start, 0) < min(end, self.frames):
            yield from self.read(max(start, 0), min(end, self.frames))
        yield from self._silence(end - max(start, self.frames))

    def _silence(self, frames: int) -> Blocks:
        for done in range(0, frames, BLOCK_FRAMES):
            yield np.zeros((self.channels, min(BLOCK_FRAMES, frames - done)), np.float32)


def _regrouped(pieces: Iterable[Samples], channels: int, size: int, overlap: int = 0) -> Blocks:
    block, filled, shared = np.empty((channels, size), np.float32), 0, 0
    for piece in pieces:
        if not filled and not overlap and piece.shape[1] == size:
            yield np.ascontiguousarray(piece, np.float32)
            continue
        while piece.shape[1]:
            count = min(size - filled, piece.shape[1])
            block[:, filled : filled + count] = piece[:, :count]
            piece, filled = piece[:, count:], filled + count
            if filled == size:
                full, block = block, np.empty((channels, size), np.float32)
                block[:, :overlap] = full[:, size - overlap :]
                filled = shared = overlap
                yield full
    if filled > shared:
        yield np.ascontiguousarray(block[:, :filled])
