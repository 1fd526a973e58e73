"""What every meter is, and how meters share their work."""

import math
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from sidechain.audio.buffer import Samples
from sidechain.audio.speakers import Speakers

Floats = NDArray[np.floating]
AnyMeter = TypeVar("AnyMeter", bound="Meter")


@dataclass(frozen=True)
class Missing:
    """Stands for a value that does not exist."""

    reason: str


Reading = float | int | bool | str | Missing
Readings = dict[str, Reading]


class Meter:
    """Hears a stream once, in blocks of finite samples that it must not keep, and is then read.

    A meter that builds on another asks the rig for it while it is being made.
    """

    def __init__(self, rig: "Rig") -> None:
        self.sample_rate, self.channels = rig.sample_rate, rig.channels

    def feed(self, block: Samples) -> None:
        """Hears the next block."""

    def flush(self) -> None:
        """Called once, after the last block."""

    def read(self) -> Readings:
        """The meter's keys in the catalog. Not called for silence."""
        return {}


class Rig:
    """The meters on one stream, one of each kind, each after those that it builds on."""

    def __init__(self, sample_rate: int, speakers: Speakers, keys: tuple[str, ...], content_type: str | None) -> None:
        self.sample_rate, self.channels, self.speakers, self.keys = sample_rate, len(speakers), speakers, keys
        self.content_type = content_type
        self.meters: dict[type[Meter], Meter] = {}

    def meter(self, kind: type[AnyMeter]) -> AnyMeter:
        if kind not in self.meters:
            self.meters[kind] = kind(self)
        return cast(AnyMeter, self.meters[kind])


class Track:
    """Values over time, gathered a few at a time into one growing array."""

    def __init__(self, dtype: type[np.floating] = np.float32) -> None:
        self._store: Floats = np.empty(256, dtype)
        self._count = 0

    def extend(self, values: Floats) -> None:
        end = self._count + len(values)
        if end > len(self._store):
            self._store = np.concatenate([self.values, np.empty(end, self._store.dtype)])
        self._store[self._count : end] = values
        self._count = end

    @property
    def values(self) -> Floats:
        return self._store[: self._count]


def power_db(power: float) -> float:
    """10 log10 of `power`, but no less than -200 dB."""
    return 10 * math.log10(max(power, 1e-20))


def powers_db(powers: Floats) -> Floats:
    return 10 * np.log10(np.maximum(powers, 1e-20))


def moving_mean(values: Floats, length: int) -> Floats:
    """The mean of each run of `length` values: `length - 1` fewer than `values`."""
    sums = np.concatenate([[0.0], np.cumsum(values, dtype=np.float64)])
    means: Floats = (sums[length:] - sums[:-length]) / length
    return means


def centred_mean(values: Floats, length: int) -> Floats:
    """The mean of the `length` values around each, with the ends mirrored."""
    return moving_mean(np.pad(values, (length // 2, (length - 1) // 2), "symmetric"), length)


def runs(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """One row for each run of true flags: its first index, and the one after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def vertex(before: Floats, at: Floats, after: Floats) -> tuple[Floats, Floats]:
    """The offset from `at`, and the height, of the top of the parabola through three evenly spaced values."""
    offset = np.clip(0.5 * (after - before) / np.maximum(2 * at - before - after, 1e-20), -1, 1)
    return offset, at + 0.25 * (after - before) * offset
