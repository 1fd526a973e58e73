"""Audio of any length that can be read again, whole or by range."""

from collections import deque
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
        return _regrouped(self._pieces(start, self.frames if end is None else end), size)

    def placed_blocks(self) -> Iterator[tuple[int, Samples]]:
        """Each block, after the position of its first frame."""
        return zip(range(0, self.frames, BLOCK_FRAMES), self.blocks(), strict=True)

    def samples(self, start: int = 0, end: int | None = None) -> Samples:
        """A range as one array."""
        end = self.frames if end is None else end
        return next(self.blocks(start, end, max(1, end - start)), np.empty((self.channels, 0), np.float32))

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


class Tape:
    """Reads a signal once, in spans that may overlap or skip, but that never start earlier than the last."""

    def __init__(self, signal: Signal) -> None:
        self._channels, self._blocks = signal.channels, signal.blocks()
        self._held: deque[Samples] = deque()
        self._first = self._end = 0

    def span(self, start: int, end: int) -> Samples:
        """A fresh array. Frames outside the signal are silence."""
        while True:
            while self._held and self._first + self._held[0].shape[1] <= start:
                self._first += self._held.popleft().shape[1]
            if self._end >= end or (block := next(self._blocks, None)) is None:
                break
            self._held.append(block)
            self._end += block.shape[1]
        span, at = np.empty((self._channels, end - start), np.float32), self._first - start
        span[:, : max(0, at)] = span[:, max(0, self._end - start) :] = 0
        for block in self._held:
            piece = block[:, max(0, -at) : max(0, end - start - at)]
            span[:, max(0, at) : max(0, at) + piece.shape[1]] = piece
            at += block.shape[1]
        return span


def _regrouped(pieces: Iterable[Samples], size: int) -> Blocks:
    waiting: list[Samples] = []
    count = 0
    for piece in pieces:
        if piece.shape[1] == size and not waiting:
            yield np.ascontiguousarray(piece, np.float32)
            continue
        while piece.shape[1]:
            waiting.append(piece[:, : size - count])
            piece, count = piece[:, size - count :], count + waiting[-1].shape[1]
            if count == size:
                yield _joined(waiting)
                waiting, count = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(pieces: list[Samples]) -> Samples:
    return np.ascontiguousarray(pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1), np.float32)
