"""The long-term average spectrum, and the measures of timbre that come from it."""

from functools import cached_property, lru_cache

import numpy as np

from sidechain.analysis import frames
from sidechain.analysis.levels import Levels
from sidechain.analysis.meter import Floats, Meter, Missing, Readings, Rig, power_db
from sidechain.analysis.stereo import width
from sidechain.audio.buffer import Samples

FRAME_S = 0.085
BANDS_HZ = {"low_db": (0, 200), "mid_db": (200, 2000), "high_db": (2000, np.inf)}
FINE_BANDS_HZ = {
    "sub_db": (0, 60),
    "bass_db": (60, 200),
    "low_mid_db": (200, 600),
    "upper_mid_db": (600, 2000),
    "presence_db": (2000, 6000),
    "air_db": (6000, np.inf),
}
BASS_WIDTH_UNDER_HZ = 150
ROLLOFF_SHARE = 0.85

_ALL_BANDS_HZ = BANDS_HZ | FINE_BANDS_HZ
_INAUDIBLE = 1e-9  # a bin this far under the whole (90 dB) is dither or rounding, and has no say in the centroid


@lru_cache(maxsize=8)
def _window(size: int) -> Samples:
    """Vorbis's window. Its squares add up to a constant at half overlap, so every sample counts the same."""
    return frames.unit_power(np.sin(np.pi / 2 * frames.hann(size).astype(np.float64)))


@lru_cache(maxsize=8)
def _offset_powers(size: int) -> Floats:
    """What a DC offset of 1 puts into the first bins of a frame."""
    return np.abs(np.fft.rfft(_window(size).astype(np.float64))[:6] / size) ** 2


class Spectrum(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._levels = rig.meter(Levels)
        self._keys = rig.keys
        self._size = frames.fast_size(FRAME_S * self.sample_rate)
        self._hop = self._size // 2
        self._framer = frames.Framer(self.channels, self._size, self._hop, lead=self._hop)
        self.bin_hz = self.sample_rate / self._size
        # Frames that hang over the start or the end are kept apart: see `_shape`.
        self._inner, self._outer = np.zeros((2, self._hop + 1))
        self._started, self._inner_frames = False, 0
        self._bass_bins = round(BASS_WIDTH_UNDER_HZ / self.bin_hz) if "bass_width" in rig.keys else 0
        self._bass_energy = self._bass_product = 0.0

    def feed(self, block: Samples) -> None:
        samples = self._framer.push(block)
        if not self._started and samples.shape[1] >= self._size:
            self._add(samples[:, : self._size], self._outer)
            samples, self._started = samples[:, self._hop :], True
        self._add(samples, self._inner)
        self._inner_frames += frames.count(samples, self._size, self._hop)

    def flush(self) -> None:
        self._add(self._framer.push(self._framer.silence(self._size - 1)), self._outer)

    def _add(self, samples: Samples, total: Floats) -> None:
        powers, (energy, product) = frames.total_powers(samples, _window(self._size), self._hop, self._bass_bins)
        total += powers
        if self.channels > 1:
            self._bass_energy += energy
            self._bass_product += product

    def _without_offset(self, total: Floats, frame_count: float) -> Floats:
        powers = total.copy()
        offset = sum(each**2 for each in self._levels.offsets) * frame_count * _offset_powers(self._size)
        powers[: len(offset)] = np.maximum(powers[: len(offset)] - offset, 0)
        powers[0] /= 2  # these two have no mirror image
        powers[-1] /= 2
        return powers

    @cached_property
    def powers(self) -> Floats:
        """Each bin's share of the mean square, DC aside."""
        hops = max(1, self._levels.frames) / self._hop
        powers: Floats = self._without_offset(self._inner + self._outer, hops)
        powers /= hops * self.channels
        return powers

    def band_powers(self, edges_hz: Floats) -> Floats:
        """The mean square between each two neighbouring edges."""
        below = np.interp(edges_hz / self.bin_hz + 0.5, np.arange(len(self._below)), self._below)
        powers: Floats = below[1:] - below[:-1]
        return powers

    @cached_property
    def _below(self) -> Floats:
        return np.concatenate([[0], np.cumsum(self.powers)])

    def _shape(self) -> Floats:
        """The spectrum without the splatter that comes from cutting a sound off at the ends of the stream.

        The outer frames count only as far as they hold more than their share, as for a drum hit at the very start.
        """
        inner, outer = float(self._inner.sum()), float(self._outer.sum())
        fair_share = max(0.0, 1 - self._inner_frames * self._hop / self._levels.frames)
        excess = (outer / (inner + outer) - fair_share) / (1 - fair_share) if self._inner_frames else 1.0
        weight = min(1.0, 2 * max(0.0, excess)) ** 4
        return self._without_offset(self._inner + weight * self._outer, self._inner_frames) + 1e-30

    def read(self) -> Readings:
        shape = self._shape()[1:]
        total = float(shape.sum())
        bins = np.arange(1, len(shape) + 1)
        magnitudes = np.sqrt(shape + _INAUDIBLE * total) - np.sqrt(_INAUDIBLE * total)
        readings: Readings = {"centroid_hz": float((magnitudes * bins).sum() / magnitudes.sum()) * self.bin_hz}
        if "rolloff_hz" in self._keys:
            readings["rolloff_hz"] = float(np.interp(ROLLOFF_SHARE * total, np.cumsum(shape), bins + 0.5)) * self.bin_hz
        if "flatness" in self._keys:
            audible = shape[: int(16_000 / self.bin_hz)] + 1e-14 * total
            readings["flatness"] = float(np.exp(np.log(audible).mean()) / audible.mean())
        for key in _ALL_BANDS_HZ.keys() & self._keys:
            low_hz, high_hz = _ALL_BANDS_HZ[key]
            if low_hz < self.sample_rate / 2:
                readings[key] = power_db(self.band_powers(np.array([low_hz or -np.inf, high_hz]))[0])
            else:
                readings[key] = Missing(f"A sample rate of {self.sample_rate} Hz holds nothing over {low_hz} Hz.")
        if self._bass_bins:
            has_bass = self.powers[2 : self._bass_bins].sum() > 1e-3 * self.powers.sum()
            no_bass = Missing(f"There is next to nothing under {BASS_WIDTH_UNDER_HZ} Hz.")
            readings["bass_width"] = width(self._bass_energy, self._bass_product) if has_bass else no_bass
        return readings
