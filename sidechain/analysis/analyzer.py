"""Measures a stream of audio in one pass, running only the meters that the measures asked for need."""

import importlib
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from sidechain.analysis.catalog import MEASURES, RENDER_MEASURES, Measurement, expand, rounded
from sidechain.analysis.levels import SILENCE, Levels
from sidechain.analysis.meter import AnyMeter, Meter, Missing, Readings, Rig
from sidechain.analysis.summary import summarize
from sidechain.audio.buffer import Audio, Samples
from sidechain.audio.speakers import Speakers, speakers_of

__all__ = ["Analysis", "Analyzer", "measure", "rounded", "summarize"]

# The meters always get blocks of this size: it suits the cache, and the result cannot depend on the caller's.
BLOCK_FRAMES = 1 << 15


@dataclass(frozen=True)
class Analysis:
    measurement: Measurement
    """The keys asked for, unrounded; None where a value does not exist. `non_finite_samples` is added if not 0."""
    reasons: dict[str, str]
    """Why each None is None."""
    duration_s: float
    silent: bool
    _rig: Rig = field(repr=False, compare=False)

    def meter(self, kind: type[AnyMeter]) -> AnyMeter:
        """A meter that ran, for what it holds beyond single figures: times of beats, a whole spectrum."""
        if kind not in self._rig.meters:
            raise LookupError(f"None of the measures asked for runs {kind.__name__}.")
        return self._rig.meter(kind)

    def joined(self, other: "Analysis") -> "Analysis":
        """With the measures of another analysis of the same stream, such as one made on another thread."""
        rig = copy(self._rig)
        rig.meters = other._rig.meters | self._rig.meters
        measurement, reasons = self.measurement | other.measurement, self.reasons | other.reasons
        return Analysis(measurement, reasons, self.duration_s, self.silent, rig)


class Analyzer:
    """For one stream, on one thread at a time. `measures` are keys or groups of the catalog.

    `speakers` places the channels for loudness; the default is the usual layout for their number.
    `content_type` replaces the meters' own guess.
    """

    def __init__(
        self,
        sample_rate: int,
        channels: int,
        measures: Iterable[str] = RENDER_MEASURES,
        *,
        speakers: Speakers | None = None,
        content_type: str | None = None,
    ) -> None:
        self._rig = Rig(sample_rate, speakers or speakers_of(channels), expand(measures), content_type)
        self._levels = self._rig.meter(Levels)
        self._meter_of = {key: self._rig.meter(_meter_class(MEASURES[key].meter)) for key in self._rig.keys}
        self._waiting = np.empty((channels, BLOCK_FRAMES), np.float32)
        self._waiting_frames = 0

    def attach(self, make: Callable[[Rig], AnyMeter]) -> AnyMeter:
        """Adds a meter that has no keys in the catalog. Call it before the first block."""
        meter = make(self._rig)
        self._rig.meters[type(meter)] = meter
        return meter

    def feed(self, block: Samples) -> None:
        """Hears `block`, channels by frames, of any length. It is neither kept nor changed."""
        if block.ndim != 2 or len(block) != self._rig.channels:
            raise ValueError(f"Expected {self._rig.channels} channels by frames, not an array of shape {block.shape}.")
        usable = block.dtype == np.float32 and block.strides[1] == block.itemsize
        while block.shape[1]:
            count = min(BLOCK_FRAMES - self._waiting_frames, block.shape[1])
            if count == BLOCK_FRAMES and usable:
                self._hear(block[:, :count])
            else:
                self._waiting[:, self._waiting_frames : self._waiting_frames + count] = block[:, :count]
                self._waiting_frames = (self._waiting_frames + count) % BLOCK_FRAMES
                if not self._waiting_frames:
                    self._hear(self._waiting)
            block = block[:, count:]

    def _hear(self, block: Samples) -> None:
        block = self._levels.screen(block)
        for meter in self._rig.meters.values():
            meter.feed(block)

    def finish(self) -> Analysis:
        """Ends the stream. Call it once."""
        if self._waiting_frames:
            self._hear(self._waiting[:, : self._waiting_frames])
        for meter in self._rig.meters.values():
            meter.flush()
        readings: Readings = self._levels.read()
        if not self._levels.silent:
            for meter in set(self._meter_of.values()) - {self._levels}:
                readings |= meter.read()
        measurement: Measurement = {}
        reasons = {}
        for key in self._rig.keys:
            value = readings.get(key, SILENCE) if self._levels.silent else readings[key]
            if isinstance(value, Missing):
                measurement[key], reasons[key] = None, value.reason
            else:
                measurement[key] = value.item() if isinstance(value, np.generic) else value
        if self._levels.non_finite_samples:
            measurement["non_finite_samples"] = self._levels.non_finite_samples
        return Analysis(
            measurement, reasons, self._levels.frames / self._rig.sample_rate, self._levels.silent, self._rig
        )


def measure(audio: Audio, measures: Iterable[str] = RENDER_MEASURES) -> Analysis:
    """The analysis of audio that is whole in memory."""
    analyzer = Analyzer(audio.sample_rate, audio.channels, measures)
    analyzer.feed(audio.samples)
    return analyzer.finish()


@cache
def _meter_class(name: str) -> type[Meter]:
    module, kind = name.split(".")
    found: type[Meter] = getattr(importlib.import_module(f"sidechain.analysis.{module}"), kind)
    return found
