"""A stream of any length boiled down to a bounded number of columns, each with its extremes and its spectrum."""

import math

import numpy as np

from sidechain.analysis import frames
from sidechain.analysis.meter import Floats, Meter, Rig
from sidechain.audio.buffer import Samples

MOST_COLUMNS = 2048
_LARGEST_FRAME = 8192


class Sketch(Meter):
    def __init__(self, rig: Rig, expected_frames: int) -> None:
        super().__init__(rig)
        expected_s = (expected_frames or 60 * self.sample_rate) / self.sample_rate
        size = min(
            _LARGEST_FRAME, frames.fast_size(min(0.085, max(0.005, 0.035 * math.sqrt(expected_s))) * self.sample_rate)
        )
        self._hop = min(size // 2, math.ceil(expected_s * self.sample_rate / (MOST_COLUMNS - 8)))
        self._window = frames.unit_power(frames.hann(size))
        self._framer = frames.Framer(self.channels, size, self._hop, lead=(size - self._hop) // 2)
        self._cutter = frames.Framer(self.channels, self._hop, self._hop)
        self.bin_hz = self.sample_rate / size
        self._hops_per_column = 1
        self._spectra_seen = self._hops_seen = 0
        self._powers = np.zeros((MOST_COLUMNS, size // 2 + 1), np.float32)
        # The lowest sample is kept negated, so that both ends merge by their maximum.
        self._extremes = np.full((MOST_COLUMNS, 2, self.channels), -np.inf, np.float32)

    def feed(self, block: Samples) -> None:
        self._add_extremes(self._cutter.push(block))
        self._add_spectra(block)

    def flush(self) -> None:
        rest = self._cutter.push(self._cutter.silence(0))
        if rest.shape[1]:
            self._add_extremes(np.pad(rest, ((0, 0), (0, self._hop - rest.shape[1])), "edge"))
        self._add_spectra(self._framer.silence(self._framer.size))

    def _add_extremes(self, samples: Samples) -> None:
        hops = samples[:, : samples.shape[1] // self._hop * self._hop].reshape(self.channels, -1, self._hop)
        numbers = self._hops_seen + np.arange(hops.shape[1])
        self._hops_seen += len(numbers)
        while self._hops_seen > MOST_COLUMNS * self._hops_per_column:
            self._hops_per_column *= 2
            self._powers = np.concatenate([self._powers[::2] + self._powers[1::2], np.zeros_like(self._powers[::2])])
            merged = np.maximum(self._extremes[::2], self._extremes[1::2])
            self._extremes = np.concatenate([merged, np.full_like(merged, -np.inf)])
        extremes = np.array([-hops.min(axis=2), hops.max(axis=2)]).transpose(2, 0, 1)
        np.maximum.at(self._extremes, numbers // self._hops_per_column, extremes)

    def _add_spectra(self, block: Samples) -> None:
        powers = frames.powers(self._framer.push(block), self._window, self._hop)
        for frame in powers[: self._hops_seen - self._spectra_seen]:
            self._powers[self._spectra_seen // self._hops_per_column] += frame
            self._spectra_seen += 1

    @property
    def columns(self) -> int:
        return math.ceil(self._hops_seen / self._hops_per_column)

    @property
    def column_s(self) -> float:
        return self._hops_per_column * self._hop / self.sample_rate

    def extremes(self, channel: int) -> tuple[Floats, Floats]:
        """The lowest and the highest sample of each column."""
        return -self._extremes[: self.columns, 0, channel], self._extremes[: self.columns, 1, channel]

    def band_powers(self, edges_hz: Floats) -> Floats:
        """Columns by bands: the mean square between each two neighbouring edges."""
        below = np.pad(np.cumsum(self._powers[: self.columns], axis=1, dtype=np.float64), ((0, 0), (1, 0)))
        places = np.clip(edges_hz / self.bin_hz + 0.5, 0, below.shape[1] - 1.001)
        whole = places.astype(int)
        at_edges: Floats = below[:, whole] + (places - whole) * (below[:, whole + 1] - below[:, whole])
        return np.diff(at_edges, axis=1) / (self._hops_per_column * self.channels)
