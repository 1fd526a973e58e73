"""Finds the periodic part of a slow track, such as a note's pitch or level over time."""

import math
from dataclasses import dataclass

import numpy as np

from sidechain.analysis.meter import Floats, vertex

SLOWEST_HZ, FASTEST_HZ = 0.35, 25.0
_FEWEST_CYCLES = 1.9  # what is left of three once the attack and the release are trimmed
_PART_CYCLES = 8  # a long track is fitted in parts, so that a drifting rate keeps its depth
_HARMONICS = 7


@dataclass(frozen=True)
class Cycle:
    rate_hz: float
    swing: float
    """From trough to crest, in the track's unit."""
    regularity: float
    """The share of the track's movement, its trend aside, that the cycle explains."""


class _Fitter:
    """Least squares for a trend and a periodic wave together, which needs far fewer cycles than a spectrum does."""

    def __init__(self, track: Floats, step_s: float, *, settling: bool) -> None:
        self.step_s, self.duration_s = step_s, len(track) * step_s
        self.times = np.arange(len(track)) * step_s
        position = 2 * self.times / self.duration_s - 1
        shapes = [position**power for power in range(3)]
        if settling:  # a note's decay to its sustain, and the start of its release
            shapes += [np.exp(-self.times / (share * self.duration_s)) for share in (0.025, 0.07)]
            shapes.append(np.exp((self.times - self.duration_s) / (0.02 * self.duration_s)))
        self._trend = np.linalg.qr(np.array(shapes).T)[0]
        self.movement = self._detrended(track.astype(np.float64))
        self.energy = float(self.movement @ self.movement) + 1e-30

    def _detrended(self, columns: Floats) -> Floats:
        trend: Floats = self._trend @ (self._trend.T @ columns)
        return columns - trend

    def fit(self, rate_hz: float, harmonics: int) -> tuple[float, Floats, Floats]:
        """The share of the energy explained, the weights (cosine, sine, for each harmonic) and what is left over."""
        harmonics = max(1, min(harmonics, int(0.45 / (rate_hz * self.step_s))))
        turns = np.exp(2j * np.pi * rate_hz * self.times)[:, None].repeat(harmonics, axis=1).cumprod(axis=1)
        waves = self._detrended(turns.view(np.float64))
        weights = np.linalg.solve(waves.T @ waves + 1e-6 * np.eye(2 * harmonics), waves.T @ self.movement)
        rest = self.movement - waves @ weights
        return 1 - float(rest @ rest) / self.energy, weights, rest

    def by_one_bend(self) -> float:
        """The share of the energy that one change of slope, such as a note's release, explains at best."""
        knees = np.linspace(0.05, 0.95, 37) * self.duration_s
        bends = self._detrended(np.maximum(self.times[:, None] - knees, 0))
        return float(((self.movement @ bends) ** 2 / (np.square(bends).sum(axis=0) + 1e-30)).max()) / self.energy

    def refined(self, rate_hz: float, harmonics: int, widths: tuple[float, ...]) -> float:
        for width in widths:
            step = width / self.duration_s
            before, at, after = np.array([[self.fit(rate_hz + each, harmonics)[0]] for each in (-step, 0, step)])
            rate_hz += step * float(vertex(before, at, after)[0][0])
        return rate_hz

    def strongest_rate(self) -> float | None:
        size = 1 << (8 * len(self.times)).bit_length()
        spectrum = np.abs(np.fft.rfft(self.movement, size))
        rates = np.fft.rfftfreq(size, self.step_s)
        possible = (rates >= max(SLOWEST_HZ, (_FEWEST_CYCLES - 0.3) / self.duration_s)) & (rates <= FASTEST_HZ * 1.1)
        return float(rates[possible][spectrum[possible].argmax()]) if possible.any() else None


def find_cycle(track: Floats, step_s: float, smoothing: Floats) -> Cycle | None:
    """The strongest cycle in `track`, if chance cannot explain it.

    `smoothing` is the window, one value a step, through which the track was measured. The swing is corrected for it.
    """
    if len(track) < 24:
        return None
    whole = _Fitter(track, step_s, settling=True)
    rate_hz = whole.strongest_rate()
    if rate_hz is None:
        return None
    rate_hz = whole.refined(rate_hz, 1, (0.25, 0.1))
    # A wave can be strongest in a harmonic, as a filter that sweeps across a peak is.
    for divisor in (3, 2):
        slower = rate_hz / divisor
        if slower >= max(SLOWEST_HZ, 2.5 / whole.duration_s):
            left_over = 1 - whole.fit(rate_hz, 3)[0]
            if left_over > 0.1 and 1 - whole.fit(slower, 3 * divisor)[0] < 0.3 * left_over:
                rate_hz = slower
                break
    rate_hz = whole.refined(rate_hz, _HARMONICS, (0.06, 0.02))
    cycles = rate_hz * whole.duration_s
    if cycles < _FEWEST_CYCLES or not SLOWEST_HZ <= rate_hz <= FASTEST_HZ:
        return None

    parts = [whole]
    if cycles >= 2 * _PART_CYCLES:
        pieces = np.array_split(track, int(cycles / _PART_CYCLES))
        parts = [_Fitter(piece, step_s, settling=False) for piece in pieces[:: math.ceil(len(pieces) / 8)]]
    shapes = [_shape(part, rate_hz if part is whole else part.refined(rate_hz, 1, (0.3, 0.1))) for part in parts]
    swing, regularity = np.median(shapes, axis=0)
    # The fewer the cycles, the more easily a one-off wiggle passes for them.
    if regularity < np.interp(cycles, (2, 3, 6, 16), (0.9, 0.8, 0.6, 0.5)) or not _lasts(whole, rate_hz):
        return None
    if cycles < 4 and 1 - whole.by_one_bend() < 3 * (1 - regularity):
        return None
    kept = abs(np.sum(smoothing * np.exp(2j * np.pi * rate_hz * step_s * np.arange(len(smoothing))))) / smoothing.sum()
    return Cycle(rate_hz, float(swing / max(kept, 0.25)), float(regularity))


def _shape(fitter: _Fitter, rate_hz: float) -> tuple[float, float]:
    """The swing and the regularity at a known rate."""
    explained, weights, rest = fitter.fit(rate_hz, _HARMONICS)
    by_chance = len(weights) / len(rest)
    harmonics = weights[::2] - 1j * weights[1::2]
    # Harmonics no stronger than the noise would only add to the swing.
    noise = 4 * float(np.mean(rest**2)) / len(rest)
    harmonics *= np.abs(harmonics) ** 2 > 16 * noise
    wave = (np.exp(2j * np.pi * rate_hz * np.outer(fitter.times, np.arange(1, len(harmonics) + 1))) @ harmonics).real
    # A few harmonics overshoot a square wave, and noise stretches the track itself: the lesser is nearer the truth.
    stretches = np.lib.stride_tricks.sliding_window_view(wave + rest, int(1 / (rate_hz * fitter.step_s) / 18) | 1)
    low, high = np.percentile(np.median(stretches, axis=1), (1, 99))
    return min(float(np.ptp(wave)), float(high - low)), max(0.0, (explained - by_chance) / (1 - by_chance))


def _lasts(fitter: _Fitter, rate_hz: float) -> bool:
    """Whether the movement is spread over the track, and not one event."""
    pieces = np.array_split(fitter.movement, max(2, min(6, int(rate_hz * fitter.duration_s))))
    sizes = np.array([piece.std() for piece in pieces])
    return bool(np.sort(sizes)[(len(sizes) - 1) // 2] > 0.2 * sizes.max())
