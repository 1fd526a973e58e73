"""Reads any audio file as a stream of blocks, by its content and whatever its name."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path

import numpy as np

from sidechain import paths
from sidechain.audio.buffer import Audio, Samples
from sidechain.audio.decoder import Decoder
from sidechain.audio.wav_decoder import open_wav
from sidechain.errors import SidechainError

BLOCK_FRAMES = 1 << 15
MAX_CHANNELS = 64
SAMPLE_RATES = range(1_000, 768_001)


class Source:
    """An open file, or a range of it. `frames` is an estimate for compressed files."""

    def __init__(self, path: Path, decoder: Decoder, sample_rate: int, start_s: float, end_s: float | None) -> None:
        self.path, self._decoder = path, decoder
        self.sample_rate, self.channels = sample_rate, decoder.channels
        self.speakers, self.encoding = decoder.speakers, decoder.encoding
        self.start_s = start_s
        self._start = round(start_s * decoder.sample_rate)
        self._end = None if end_s is None else round(end_s * decoder.sample_rate)
        end = decoder.frames if self._end is None else min(self._end, decoder.frames or self._end)
        self.frames = max(0, round((end - self._start) * sample_rate / decoder.sample_rate))

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate

    @property
    def problems(self) -> list[str]:
        """Truncation and damage, in plain words. Complete once the last block has been read."""
        return self._decoder.problems

    def blocks(self, frames: int = BLOCK_FRAMES) -> Iterator[Samples]:
        """Fresh arrays of `frames` frames, the last one shorter. Call it once. No audio at all is an error."""
        pieces = self._pieces(max(frames, 4096))
        if self.sample_rate != self._decoder.sample_rate:
            pieces = _resampled(pieces, self._decoder.sample_rate, self.sample_rate, self.channels)
        return _in_blocks(pieces, frames)

    def _pieces(self, frames: int) -> Iterator[Samples]:
        position = self._start
        for piece in self._decoder.pieces(self._start, frames):
            if self._end is not None and position + piece.shape[1] >= self._end:
                yield np.ascontiguousarray(piece[:, : self._end - position])
                return
            position += piece.shape[1]
            yield piece
        if position == self._start > 0:
            length_s = self._decoder.frames / self._decoder.sample_rate
            raise SidechainError(f"{self.path} has no audio after {self.start_s:g} s: it lasts {length_s:.2f} s.")
        if position == 0:
            raise SidechainError(" ".join([f"{self.path} is empty: it has a header but no audio.", *self.problems]))


@contextmanager
def open_audio(
    path: paths.StrPath, sample_rate: int | None = None, *, start_s: float = 0.0, end_s: float | None = None
) -> Iterator[Source]:
    """Opens a local file, resampled to `sample_rate` if that is given, from `start_s` to `end_s`."""
    if start_s < 0 or (end_s is not None and end_s <= start_s):
        raise SidechainError(f"start_s ({start_s:g}) must be 0 or more, and less than end_s.")
    checked = paths.input_file(path)
    if checked.stat().st_size == 0:
        raise SidechainError(f"{checked} is empty (0 bytes).")
    with ExitStack() as stack:
        file = stack.enter_context(FileIO(checked))
        file.name = ""  # both libraries would take a hint from the suffix
        decoder: Decoder | None = open_wav(file)
        if decoder is None:
            from sidechain.audio.ffmpeg_decoder import open_with_ffmpeg

            decoder = stack.enter_context(open_with_ffmpeg(file, checked))
        if decoder.channels > MAX_CHANNELS or decoder.sample_rate not in SAMPLE_RATES:
            raise SidechainError(
                f"{checked} has {decoder.channels} channels at {decoder.sample_rate} Hz. Sidechain reads up to "
                f"{MAX_CHANNELS} channels, at {SAMPLE_RATES[0]} to {SAMPLE_RATES[-1]} Hz."
            )
        yield Source(checked, decoder, sample_rate or decoder.sample_rate, start_s, end_s)


def read_audio(
    path: paths.StrPath, sample_rate: int | None = None, *, start_s: float = 0.0, end_s: float | None = None
) -> Audio:
    """A short file, or a range of a long one, whole in memory."""
    with open_audio(path, sample_rate, start_s=start_s, end_s=end_s) as source:
        nothing = np.empty((source.channels, 0), np.float32)
        return Audio(np.concatenate([nothing, *source.blocks()], axis=1), source.sample_rate)


def _resampled(pieces: Iterable[Samples], from_rate: int, to_rate: int, channels: int) -> Iterator[Samples]:
    import soxr

    stream = soxr.ResampleStream(from_rate, to_rate, channels, dtype="float32")
    for piece in pieces:
        yield stream.resample_chunk(np.ascontiguousarray(piece.T)).T
    yield stream.resample_chunk(np.empty((0, channels), np.float32), last=True).T


def _in_blocks(pieces: Iterable[Samples], frames: int) -> Iterator[Samples]:
    waiting: list[Samples] = []
    count = 0
    for piece in pieces:
        waiting.append(piece)
        count += piece.shape[1]
        if count >= frames:
            joined = waiting[0] if len(waiting) == 1 else np.concatenate(waiting, axis=1)
            whole = count - count % frames
            for start in range(0, whole, frames):
                yield np.ascontiguousarray(joined[:, start : start + frames])
            count -= whole
            waiting = [joined[:, whole:]] if count else []
    if count:
        yield np.ascontiguousarray(np.concatenate(waiting, axis=1))
