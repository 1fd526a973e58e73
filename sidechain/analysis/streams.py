"""Runs an analyzer over a file or audio in memory, with progress."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from sidechain.analysis.analyzer import BLOCK_FRAMES, Analysis, Analyzer
from sidechain.audio.buffer import Audio, Samples
from sidechain.audio.speakers import Speakers, speakers_of
from sidechain.errors import SidechainError
from sidechain.paths import StrPath
from sidechain.progress import Progress


class Stream(Protocol):
    """What `open_audio` gives."""

    sample_rate: int
    channels: int
    frames: int
    speakers: Speakers

    @property
    def problems(self) -> list[str]: ...

    def blocks(self, frames: int) -> Iterator[Samples]: ...


Sound = Audio | StrPath | Callable[[float, float | None], Stream]
"""Audio in memory, the path of a file, or a function that opens a stream from a start to an end in seconds."""


class _InMemory:
    def __init__(self, audio: Audio, start_s: float, end_s: float | None) -> None:
        start, end = (None if each is None else round(each * audio.sample_rate) for each in (start_s, end_s))
        self._samples = audio.samples[:, start:end]
        self.sample_rate, self.channels, self.frames = audio.sample_rate, audio.channels, self._samples.shape[1]
        self.speakers = speakers_of(audio.channels)
        self.problems: list[str] = []
        if start_s < 0 or not self.frames:
            raise SidechainError(f"There is no audio from {start_s:g} s: it lasts {audio.duration_s:.2f} s.")

    def blocks(self, frames: int) -> Iterator[Samples]:
        return (self._samples[:, start : start + frames] for start in range(0, self.frames, frames))


@contextmanager
def open_sound(sound: Sound, start_s: float = 0.0, end_s: float | None = None) -> Iterator[Stream]:
    if isinstance(sound, Audio):
        yield _InMemory(sound, start_s, end_s)
    elif callable(sound):
        yield sound(start_s, end_s)
    else:
        from sidechain.audio.reader import open_audio

        with open_audio(sound, start_s=start_s, end_s=end_s) as source:
            yield source


def analyzer_for(stream: Stream, measures: Iterable[str], content_type: str | None = None) -> Analyzer:
    return Analyzer(stream.sample_rate, stream.channels, measures, speakers=stream.speakers, content_type=content_type)


def watched_blocks(stream: Stream, progress: Progress) -> Iterator[Samples]:
    done = 0
    for block in stream.blocks(BLOCK_FRAMES):
        progress(min(done / stream.frames, 0.99) if stream.frames else 0.0)
        done += block.shape[1]
        yield block


def listen(analyzer: Analyzer, stream: Stream, progress: Progress) -> Analysis:
    for block in watched_blocks(stream, progress):
        analyzer.feed(block)
    return analyzer.finish()
