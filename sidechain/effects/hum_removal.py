"""Takes out mains hum by measuring each of its harmonics and subtracting it.

Notch filters would ring, and would take the voice's share of those frequencies too. This learns the hum where little
else is going on, and follows its drift.
"""

from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.frames import hann
from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.effects import cells
from sidechain.effects.effect import Context, Effect, check_frequency, meaning, within
from sidechain.effects.metering import figure, measured
from sidechain.effects.signal import Blocks, Signal, Tape

Phasors = NDArray[np.complex64]

_ROWS, _MARGIN = 256, 40  # a row is about two cycles of the mains
_DRIFT = 0.008
_SIGNIFICANCE = 6


def _averaging(rows: int, side: int) -> Samples:
    distances = np.abs(np.arange(rows) - np.arange(rows)[:, None]) / (side + 1)
    return np.asarray(np.cos(np.pi / 2 * np.minimum(1, distances)) ** 2 * (distances < 1), np.float32)


def _turns(cycles: Floats) -> Phasors:
    angles = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    return np.asarray(np.cos(angles) + 1j * np.sin(angles), np.complex64)


class _Tracker:
    """Finds the hum in a span of rows. Frames are two rows long, with a Hann window."""

    def __init__(self, nominal: float, harmonics: int) -> None:
        """Frequencies are in cycles per frame of audio."""
        self.hop = cells.FRAMES * max(1, round(2 / nominal / cells.FRAMES))
        self._nominal, self._frequency, self._numbers = nominal, nominal, np.arange(1, harmonics + 1)
        frames = _ROWS + 2 * _MARGIN + 1
        self._brief, self._lasting = _averaging(frames, 3), _averaging(frames, _MARGIN)
        self._basis = lru_cache(maxsize=8)(self._new_basis)

    def _new_basis(self, frequency: float) -> Samples:
        """The two rows of a frame by their samples by each harmonic's real and imaginary part."""
        turns = _turns(-np.outer(np.arange(2 * self.hop), self._numbers * frequency))
        return (turns * hann(2 * self.hop)[:, None]).view(np.float32).reshape(2, self.hop, -1)

    def _heard(self, rows: Samples) -> tuple[Phasors, Phasors]:
        """Channels by frames by harmonics, steady for a steady hum; and the turns that make it so."""
        basis = self._basis(self._frequency)
        heard = (rows[:, :-1] @ basis[0] + rows[:, 1:] @ basis[1]).view(np.complex64)
        turns = _turns(np.outer(np.arange(heard.shape[1]) * self.hop, self._numbers * self._frequency))
        return heard * turns.conj(), turns

    def _mean(self, averaging: Samples, values: Samples, weights: Samples) -> Samples:
        return np.asarray(averaging @ (values * weights) / (averaging @ weights + np.float32(1e-30)))

    def _weights(self, rest: Phasors, live: Samples) -> Samples:
        """How far each frame can be trusted: the less else there is at a harmonic, the more."""
        powers = rest.real**2 + rest.imag**2
        return live / (
            self._mean(self._brief, powers, live) + 1e-5 * powers.mean(axis=1, keepdims=True) + np.float32(1e-12)
        )

    def _retune(self, heard: Phasors, live: Samples) -> bool:
        """Moves to the frequency at which the harmonics hold most still."""
        weights, size = self._weights(heard, live), 2048
        weighted = (heard * weights)[:, :, :12].transpose(0, 2, 1)
        scores = (
            np.abs(np.fft.fft(weighted, size, norm="ortho")) ** 2 / (weights.sum(axis=1)[:, :12, None] + 1e-30)
        ).sum(0)
        step = 1 / (size * self.hop * 4)
        first, last = ((self._nominal * (1 + each) - self._frequency) / step for each in (-_DRIFT, _DRIFT))
        shifts = np.arange(round(first), round(last) + 1)
        numbers = self._numbers[:12, None]
        totals = scores[numbers - 1, np.rint(shifts * numbers / 4).astype(int) % size].sum(axis=0)
        shift = int(shifts[totals.argmax()])
        if abs(shift) * len(self._numbers) <= 160:  # close enough for the highest harmonic to be followed
            return False
        self._frequency += shift * step
        return True

    def hum(self, span: Samples) -> Samples:
        """The hum in all but the margins of `span`, which has one more row at each end."""
        rows = span.reshape(len(span), -1, self.hop)
        # Digital silence, as around the audio, holds no hum and says nothing about it.
        sounding = np.array([cells.peaks(channel[None]) > 0 for channel in span])
        filled = sounding.reshape(len(span), rows.shape[1], -1).mean(axis=2) > 0.9
        live = (filled[:, 1:] & filled[:, :-1]).astype(np.float32)[:, :, None]
        heard, turns = self._heard(rows)
        if self._retune(heard, live):
            heard, turns = self._heard(rows)
        found = np.zeros_like(heard)
        for _ in range(3):
            weights = self._weights(heard - found, live)
            total = self._lasting @ weights + np.float32(1e-30)
            found = (self._lasting @ (heard * weights).view(np.float32)).view(np.complex64) / total
        # A harmonic that is no stronger than the doubt about it is not there.
        found *= np.maximum(0, 1 - (_SIGNIFICANCE / np.maximum((found.real**2 + found.imag**2) * total, 1e-9)) ** 2)
        parts = (found * turns * np.float32(2 / self.hop)).view(np.float32)[:, _MARGIN : _MARGIN + _ROWS + 1]
        basis = self._basis(self._frequency)
        hum = (parts[:, 1:] @ basis[0].T + parts[:, :-1] @ basis[1].T).reshape(len(span), -1)
        if not sounding.all():
            edge = (_MARGIN + 1) * self.hop // cells.FRAMES
            hum *= sounding[:, edge:-edge].repeat(cells.FRAMES, axis=1)
        return np.asarray(hum)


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
                context.notes.append(f"No hum was removed. {analysis.reasons['hum_hz']} Give frequency_hz to insist.")
                return signal
            context.notes.append(f"Removed hum at {hz:g} Hz.")
        check_frequency("frequency_hz", hz, signal.sample_rate)
        nominal = hz / signal.sample_rate

        def run() -> Blocks:
            tape, tracker = Tape(signal), _Tracker(nominal, max(1, min(self.harmonics, int(0.45 / nominal))))
            length, edge = _ROWS * tracker.hop, (_MARGIN + 1) * tracker.hop
            for start in range(0, signal.frames, length):
                span = tape.span(start - edge, start + length + edge)
                yield span[:, edge:-edge] - tracker.hum(span)

        return signal.derived(run)
