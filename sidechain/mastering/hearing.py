"""Audio together with what the meters made of it."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sidechain.analysis.analyzer import Analysis, Analyzer
from sidechain.analysis.catalog import Measurement, rounded
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import open_audio
from sidechain.effects import Signal
from sidechain.effects.metering import analyzer_for, figure
from sidechain.effects.signal import Blocks
from sidechain.effects.spool import spooled
from sidechain.progress import Progress

LEVELS = ("lufs", "true_peak_db", "peak_db", "rms_db")
REPORTED = (*LEVELS, "lra_lu", "noise_floor_db", "snr_db", "hum_db", "click_count", "clipped_samples")
EVERYTHING = (
    *REPORTED,
    "content_type",
    "content_confidence",
    "hum_hz",
    "dc_offset",
    "bands",
    "balance_db",
    "correlation",
)

_BATCH, _BATCHES_AHEAD = 4, 3


@dataclass(frozen=True)
class Heard:
    signal: Signal
    analysis: Analysis

    def __getitem__(self, key: str) -> float | None:
        return figure(self.analysis, key)

    def reported(self) -> Measurement:
        known = self.analysis.measurement
        figures = rounded({key: known[key] for key in REPORTED if key in known})
        return figures | {"duration_s": round(self.analysis.duration_s, 3)}


def ahead(blocks: Iterator[Samples]) -> Blocks:
    """The same blocks, made on another thread while the caller works on the last ones."""

    def batch() -> list[Samples]:
        return [block for _, block in zip(range(_BATCH), blocks, strict=False)]

    with ThreadPoolExecutor(1) as worker:
        pending: deque[Future[list[Samples]]] = deque(worker.submit(batch) for _ in range(_BATCHES_AHEAD))
        while made := pending.popleft().result():
            pending.append(worker.submit(batch))
            yield from made


def _fed(analyzer: Analyzer, blocks: Iterator[Samples], frames: int, progress: Progress) -> Blocks:
    done = 0
    for block in ahead(blocks):
        progress(min(1.0, done / max(1, frames)))
        analyzer.feed(block)
        done += block.shape[1]
        yield block


def hear(
    signal: Signal, measures: Iterable[str], progress: Progress, content_type: str | None = None, *, keep: bool = True
) -> Heard:
    """With `keep`, the signal in the result is stored, and reading it again costs no work."""
    analyzer = analyzer_for(signal, measures, content_type)
    blocks = _fed(analyzer, iter(signal.read(0, signal.frames)), signal.frames, progress)
    if keep:
        signal = spooled(signal, blocks)
    else:
        deque(blocks, maxlen=0)
    return Heard(signal, analyzer.finish())


@contextmanager
def opened(path: Path, problems: list[str]) -> Iterator[Signal]:
    """A file as a signal that `hear` can read once. Its length is an estimate until then."""
    with open_audio(path) as source:
        yield Signal(
            source.sample_rate, source.channels, source.frames, lambda *_: source.blocks(), False, source.speakers
        )
        problems += source.problems
