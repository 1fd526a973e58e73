"""Takes out mains hum by measuring each of its harmonics and subtracting it.

Notch filters would ring, and would take the voice's share of those frequencies too. This learns the hum where little
else is going on, and follows its drift.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.frames import hann
from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.effects import _filters, cells, fir
from sidechain.effects.effect import Context, Effect, check_frequency, meaning, within
from sidechain.effects.metering import figure, measured
from sidechain.effects.oscillator import sine
from sidechain.effects.signal import Blocks, Signal, Tape

Phasors = NDArray[np.complex64]

_ROWS, _MARGIN = 320, 36  # a row is about two cycles of the mains
_BRIEF = 3
_DRIFT = 0.008
_SIGNIFICANCE = 3
_TUNING_HARMONICS, _TUNING_SIZE = 12, 2048


def _product(a: Samples, b: Samples) -> Samples:
    out = np.empty((len(a), b.shape[1]), np.float32)
    _filters.multiply(a, b, out)
    return out


def _sums(values: Samples, side: int) -> Samples:
    """The weighted sum of the `side` values on either side of each, along the rows."""
    padded = np.pad(values, ((0, 0), (side, side)))
    sums = fir.correlated(np.pad(padded.reshape(1, -1), ((0, 0), (0, 2 * side))), hann(2 * side + 1))
    return sums.reshape(padded.shape)[:, : values.shape[1]]


def _turns(cycles: Floats) -> Phasors:
    return np.stack([sine(cycles + 0.25), sine(cycles)], axis=-1).view(np.complex64)[..., 0]


class _Tracker:
    """Follows the hum of one channel through spans of rows. Frames are two rows long, with a Hann window."""

    def __init__(self, nominal: float, harmonics: int) -> None:
        """Frequencies are in cycles per frame of audio."""
        self.hop = cells.FRAMES * max(4, round(2 / nominal / cells.FRAMES))
        self._nominal, self._count = nominal, harmonics
        self._numbers = np.arange(1, 1 + 16 * -(-max(32, harmonics) // 16))
        self._tune(nominal)

    def _tune(self, frequency: float) -> None:
        self._frequency = frequency
        basis = _turns(-np.outer(np.arange(2 * self.hop), self._numbers * frequency)) * hann(2 * self.hop)[:, None]
        self._basis = np.hstack(list(basis.view(np.float32).reshape(2, self.hop, -1)))
        self._transposed = np.ascontiguousarray(self._basis.T)
        self._turns = _turns(np.outer(self._numbers * frequency, np.arange(_ROWS + 2 * _MARGIN + 1) * self.hop))

    def _heard(self, rows: Samples) -> Phasors:
        """Harmonics by frames: values that hold still for a steady hum."""
        halves = _product(rows, self._basis).view(np.complex64).reshape(len(rows), 2, -1)
        heard = (halves[:-1, 0] + halves[1:, 1]).T[: self._count] * self._turns[: self._count].conj()
        return np.ascontiguousarray(heard)

    @staticmethod
    def _weights(rest: Phasors, live: Samples) -> Samples:
        """How far each frame can be trusted: the less else there is at a harmonic, the more."""
        powers = (rest.real**2 + rest.imag**2) * live
        nearby = _sums(powers, _BRIEF) / (_sums(live, _BRIEF) + np.float32(1e-9))
        return np.asarray(live / (nearby + np.float32(1e-5) * powers.mean(axis=1, keepdims=True) + np.float32(1e-12)))

    def _drift(self, heard: Phasors, live: Samples) -> float:
        """The change of frequency with which the harmonics would hold most still, or 0 if it is too small to matter."""
        heard, numbers = heard[:_TUNING_HARMONICS], self._numbers[: min(self._count, _TUNING_HARMONICS), None]
        weights = self._weights(heard, live)
        scores = np.abs(np.fft.fft(heard * weights, _TUNING_SIZE, norm="ortho")) ** 2
        scores /= weights.sum(axis=1, keepdims=True) + 1e-30
        step = 1 / (4 * _TUNING_SIZE * self.hop)
        first, last = (round((self._nominal * (1 + each) - self._frequency) / step) for each in (-_DRIFT, _DRIFT))
        shifts = np.arange(first, last + 1)
        totals = scores[numbers - 1, np.rint(shifts * numbers / 4).astype(int) % _TUNING_SIZE].sum(axis=0)
        shift = int(shifts[totals.argmax()])
        return shift * step if abs(shift) > 1 else 0.0

    def _averaged(self, heard: Phasors, guess: Phasors, live: Samples, bend: Floats) -> tuple[Phasors, Samples]:
        """The steady part along a path that strays by `bend` cycles, and its power over the doubt about it."""
        turns = _turns(self._numbers[: self._count, None] * bend)
        weights = self._weights(heard - guess, live)
        found, total = heard * turns.conj() * weights, _sums(weights, _MARGIN) + np.float32(1e-30)
        found.real, found.imag = _sums(found.real, _MARGIN) / total, _sums(found.imag, _MARGIN) / total
        return found * turns, (found.real**2 + found.imag**2) * total

    def _bend(self, found: Phasors, strengths: Samples) -> Floats:
        """The mains wanders, and takes its harmonics along. Together they show its path better than each alone."""
        numbers = self._numbers[: self._count, None].astype(np.float32)
        trust = (np.minimum(strengths, 1000) * (strengths > 4 * _SIGNIFICANCE) * numbers)[:, 1:]
        steps = np.angle(found[:, 1:] * found[:, :-1].conj()) * trust
        steps, trust = (_sums(each.sum(axis=0)[None], _MARGIN // 2)[0] for each in (steps, trust * numbers))
        return np.asarray(np.append(0, np.cumsum(steps / (trust + 1e-9))) / (2 * np.pi))

    def _steady_part(self, heard: Phasors, live: Samples) -> Phasors:
        found, strengths = self._averaged(heard, np.zeros_like(heard), live, np.zeros(1))
        for _ in range(2):
            found, strengths = self._averaged(heard, found, live, self._bend(found, strengths))
        # A harmonic that is no stronger than the doubt about it is not there.
        found *= 1 - (_SIGNIFICANCE / np.maximum(strengths, _SIGNIFICANCE)) ** 2
        return found

    def hum(self, span: Samples) -> Samples:
        """The hum in all but the margins of `span`, which has one more row at each end."""
        rows = span.reshape(-1, self.hop)
        # Digital silence, as around the audio, holds no hum and says nothing about it.
        sounding = cells.peaks(span[None]) > 0
        filled = sounding.reshape(len(rows), -1).mean(axis=1) > 0.95
        live = (filled[1:] & filled[:-1]).astype(np.float32)[None]
        heard = self._heard(rows)
        if live.any() and (drift := self._drift(heard, live)):
            self._tune(self._frequency + drift)
            heard = self._heard(rows)
        frames = (self._steady_part(heard, live) * self._turns[: self._count] * np.float32(2 / self.hop)).T[
            _MARGIN : _MARGIN + _ROWS + 1
        ]
        halves = np.zeros((_ROWS, 2, len(self._numbers)), np.complex64)
        halves[:, 0, : self._count], halves[:, 1, : self._count] = frames[1:], frames[:-1]
        hum = _product(halves.view(np.float32).reshape(_ROWS, -1), self._transposed).reshape(-1)
        if not sounding.all():
            edge = (_MARGIN + 1) * self.hop // cells.FRAMES
            hum *= sounding[edge:-edge].repeat(cells.FRAMES)
        return hum


class HumRemoval(Effect, frozen=True, kw_only=True):
    """Subtracts mains hum and buzz, and leaves the sound at the same frequencies in place."""

    frequency_hz: Annotated[Annotated[float, within(20, 500)] | None, meaning("by default it finds 50 or 60")] = None
    harmonics: Annotated[int, within(1, 128, "raise it for a bright buzz")] = 32

    def passes(self, context: Context) -> int:
        return 1 + (self.frequency_hz is None)

    def process(self, signal: Signal, context: Context) -> Signal:
        hz = self.frequency_hz
        if hz is None:
            analysis = measured(signal, ["hum_hz"])
            if (hz := figure(analysis, "hum_hz")) is None:
                context.note(f"No hum was removed. {analysis.reasons['hum_hz']} Give frequency_hz to insist.")
                return signal
            context.note(f"Removed hum at {hz:g} Hz.")
        check_frequency("frequency_hz", hz, signal.sample_rate)
        nominal = hz / signal.sample_rate
        harmonics = max(1, min(self.harmonics, int(0.45 / nominal)))

        def run() -> Blocks:
            tape, trackers = Tape(signal), [_Tracker(nominal, harmonics) for _ in range(signal.channels)]
            length, edge = _ROWS * trackers[0].hop, (_MARGIN + 1) * trackers[0].hop
            for start in range(0, signal.frames, length):
                span = tape.span(start - edge, start + length + edge)
                for tracker, channel in zip(trackers, span, strict=True):
                    channel[edge:-edge] -= tracker.hum(channel)
                yield span[:, edge:-edge]

        return signal.derived(run)
