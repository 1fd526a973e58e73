"""The steady tones in a stream, from frames long enough to part semitones in the bass. Key, hum and pauses use it."""

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis import frames
from sidechain.analysis.meter import Floats, Meter, Rig, Track, vertex
from sidechain.audio.buffer import Samples

FRAME_S = 0.34
STEPS_PER_OCTAVE = 120
HUM_UNDER_HZ = 1300

_HIGHEST_HZ = 4200
_NOTES_HZ = (60, 2100)
_PROMINENCE = 3.2  # over the neighbours' mean, in natural logarithms of power; noise reaches it once in a million bins
_NEIGHBOURS = 16
_BATCH = 16
_MOST_KEPT = 512


class Partials(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        size = frames.fast_size(FRAME_S * self.sample_rate)
        self.bin_hz = self.sample_rate / size
        self._window = frames.unit_power(frames.hann(size))
        self._framer = frames.Framer(self.channels, size, size * 5 // 8)
        self._bins = min(size // 2, round(_HIGHEST_HZ / self.bin_hz)) // _NEIGHBOURS * _NEIGHBOURS
        self._waiting: list[Samples] = []
        self.powers = Track()
        """Each frame's mean square, DC aside."""
        self.tonal_shares = Track()
        """The part of it that is in steady tones."""
        self.pitch_classes = np.zeros(STEPS_PER_OCTAVE)
        """The weight of the tones at each step of the octave from C."""
        self.low_spectra: list[Samples] = []
        """Frames from all over the stream, up to `HUM_UNDER_HZ`."""
        self._stride = 1

    def feed(self, block: Samples) -> None:
        powers = frames.powers(self._framer.push(block), self._window, self._framer.hop)
        powers /= self.channels
        for number, frame in enumerate(powers, len(self.powers.values)):
            self._waiting.append(frame[: self._bins])
            if number % self._stride == 0:
                self.low_spectra.append(frame[: round(HUM_UNDER_HZ / self.bin_hz)].copy())
                if len(self.low_spectra) > _MOST_KEPT:
                    self.low_spectra, self._stride = self.low_spectra[::2], self._stride * 2
        self.powers.extend(powers[:, 3:].sum(axis=1))
        if len(self._waiting) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        powers, totals = np.array(self._waiting), self.powers.values[-len(self._waiting) :] + np.float32(1e-20)
        self._waiting.clear()
        rows, hz, strengths = self._tones(powers, totals)
        self.tonal_shares.extend(np.bincount(rows, strengths, len(powers)) / totals)
        # Compressed, so that neither the bass nor the loudest passage decides alone.
        weights = strengths**0.35 / totals[rows] ** 0.2 * ((hz > _NOTES_HZ[0]) & (hz < _NOTES_HZ[1]))
        steps = np.rint(STEPS_PER_OCTAVE * (np.log2(hz / 440) + 0.75)).astype(int) % STEPS_PER_OCTAVE
        self.pitch_classes += np.bincount(steps, weights, STEPS_PER_OCTAVE)

    def _tones(self, powers: Samples, totals: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
        """The frame, frequency and power of each peak that stands clear of its neighbours."""
        logs = np.log(powers + np.float32(1e-7) * totals[:, None])
        logs[:, :8] = logs[:, 8:9]  # DC, or the gap that a rumble filter leaves, must not move the bar
        groups = np.pad(logs.reshape(len(logs), -1, _NEIGHBOURS).mean(axis=2), ((0, 0), (1, 1)), "edge")
        bar = ((groups[:, :-2] + 2 * groups[:, 1:-1] + groups[:, 2:]) / 4 + _PROMINENCE).repeat(_NEIGHBOURS, axis=1)
        at = logs[:, 7:-1]
        rows, bins = np.nonzero((at > bar[:, 7:-1]) & (at > logs[:, 6:-2]) & (at >= logs[:, 8:]))
        bins += 7
        offsets, _ = vertex(logs[rows, bins - 1], logs[rows, bins], logs[rows, bins + 1])
        return (
            rows,
            (bins + offsets) * self.bin_hz,
            powers[rows, bins - 1] + powers[rows, bins] + powers[rows, bins + 1],
        )
