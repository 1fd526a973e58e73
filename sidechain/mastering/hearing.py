"""Audio together with what the meters made of it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from sidechain.analysis.analyzer import Analysis, Analyzer
from sidechain.analysis.catalog import Measurement, expand, rounded
from sidechain.audio.ahead import ahead
from sidechain.audio.buffer import Audio, Samples
from sidechain.audio.reader import open_audio
from sidechain.effects import Signal
from sidechain.effects.metering import analyzer_for, figure, measured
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
    "balance_db",
    "correlation",
)

_JUDGING = ("noise_floor_db", "snr_db", "silence_s", "hum_hz", "hum_db", "content_type", "content_confidence")
_SAMPLE_SIZE = 2 << 20


@dataclass(frozen=True)
class Heard:
    signal: Signal
    analysis: Analysis
    sampled: list[Samples]
    """Blocks from all over it: all of it, if it is short. There are none unless the true peak was measured."""
    problems: tuple[str, ...] = ()
    """Damage to the file that it came from."""

    def __getitem__(self, key: str) -> float | None:
        return figure(self.analysis, key)

    @property
    def excerpts(self) -> Signal:
        joined = Signal.of(Audio(np.concatenate(self.sampled, axis=1), self.signal.sample_rate))
        return replace(joined, speakers=self.signal.speakers)

    @cached_property
    def timbre(self) -> Analysis:
        """Of the excerpts, which tell the tone of the whole for a fraction of the work."""
        return measured(self.excerpts, ("bands", "rms_db"))

    @property
    def content_type(self) -> str | None:
        found = self.analysis.measurement.get("content_type")
        return None if found is None else str(found)

    def reported(self) -> Measurement:
        known = self.analysis.measurement
        figures = rounded({key: known[key] for key in REPORTED if key in known})
        return figures | {"duration_s": round(self.analysis.duration_s, 3)}


def in_background(signal: Signal) -> Signal:
    return replace(signal, read=lambda start, end: ahead(signal.blocks(start, end)))


def hear(
    signal: Signal, measures: Iterable[str], progress: Progress, content_type: str | None = None, *, keep: bool = True
) -> Heard:
    """With `keep`, a signal that is not seekable is stored, so that reading it again costs no work."""
    return _hear(signal, signal.blocks(), measures, progress, content_type, keep)


def _hear(
    signal: Signal, read: Blocks, measures: Iterable[str], progress: Progress, content_type: str | None, keep: bool
) -> Heard:
    """The length of `signal` may be an estimate: what counts is what `read` yields."""
    # The meters are shared between two threads. Those that judge a recording lean on one another, so stay together.
    keys, sampled = expand(measures), list[Samples]()
    judging = [key for key in keys if key in _JUDGING]
    analyzer = analyzer_for(signal, judging or keys, content_type)
    other = analyzer_for(signal, [key for key in keys if key not in _JUDGING]) if judging else None
    stride = math.ceil(max(1, signal.frames * signal.channels) / _SAMPLE_SIZE)

    def fed(first: Analyzer) -> Blocks:
        for block in read:
            first.feed(block)
            yield block

    def blocks() -> Blocks:
        done = 0
        for number, block in enumerate(ahead(fed(other) if other else read)):
            progress(min(1.0, done / max(1, signal.frames)))
            analyzer.feed(block)
            done += block.shape[1]
            if number % stride == 0 and "true_peak_db" in keys and len(sampled) * block.size <= 2 * _SAMPLE_SIZE:
                sampled.append(block)
            yield block

    if keep and not signal.seekable:
        kept = spooled(signal, blocks())
    else:
        kept = replace(signal, frames=sum(block.shape[1] for block in blocks()))
    return Heard(kept, analyzer.finish().joined(other.finish()) if other else analyzer.finish(), sampled)


def hear_file(
    path: Path, measures: Iterable[str], progress: Progress, content_type: str | None = None, *, keep: bool = True
) -> Heard:
    with open_audio(path) as source:
        rate, is_plain = source.sample_rate, source.encoding.startswith("pcm_")
        once = Signal(rate, source.channels, source.frames, lambda *_: [], False, source.speakers)
        heard = _hear(once, source.blocks(), measures, progress, content_type, keep and not is_plain)

    def read(start: int, end: int) -> Blocks:
        with open_audio(path, start_s=start / rate, end_s=end / rate) as again:
            yield from again.blocks()

    signal = replace(heard.signal, read=read, seekable=True) if is_plain else heard.signal
    return replace(heard, signal=signal, problems=tuple(source.problems))
