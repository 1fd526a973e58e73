"""The pitch of a note, by autocorrelation corrected for its window (Boersma's method)."""

from functools import cached_property, lru_cache

import numpy as np

from sidechain.analysis import frames
from sidechain.analysis.meter import Floats, Meter, Missing, Readings, Rig, vertex
from sidechain.analysis.note import Note
from sidechain.audio.buffer import Samples

LOWEST_HZ, HIGHEST_HZ = 27.0, 12_000.0
NOTE_NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
VOICED = 0.65  # the least correlation with the next period that counts as a pitch

_FRAME_S = 0.115  # three periods of the lowest pitch
_MOST_FRAMES = 32
_LAGS_PER_S = 128_000  # at least: a bright tone's peak is only a sample wide


def _autocorrelation(windowed: Samples, upsampling: int) -> Floats:
    size = frames.fast_size(windowed.shape[1] * 1.9)
    powers = np.abs(np.fft.rfft(windowed, size, norm="forward")) ** 2
    correlation = np.fft.irfft(powers, size * upsampling, norm="ortho")[:, : windowed.shape[1] * upsampling // 3]
    normalised: Floats = correlation / np.maximum(correlation[:, :1], 1e-30)
    return normalised


@lru_cache(maxsize=8)
def _window_correlation(size: int, upsampling: int) -> Floats:
    return _autocorrelation(frames.hann(size)[None], upsampling)


def periods(stretches: Samples, upsampling: int = 1) -> tuple[Floats, Floats]:
    """For each row, its period in samples, and how well it repeats after one (0 to 1)."""
    size = stretches.shape[1]
    centred = (stretches - stretches.mean(axis=1, keepdims=True)) * frames.hann(size)
    correlation = _autocorrelation(centred, upsampling) / _window_correlation(size, upsampling)
    before, at, after = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    offsets, heights = vertex(before, at, after)
    has_dipped = np.minimum.accumulate(at, axis=1) < 0.2
    heights = np.where((at > before) & (at >= after) & has_dipped, np.minimum(heights, 1), 0)
    # Every multiple of the period repeats as well, so take the first peak whose misfit is about the least.
    best = heights.max(axis=1, keepdims=True)
    first = np.argmax(heights >= best - 0.012 - 0.4 * (1 - best) * best, axis=1)
    rows = np.arange(len(stretches))
    return (first + 1 + offsets[rows, first]) / upsampling, np.maximum(heights[rows, first], 0)


def note_name(hz: float) -> str:
    """Such as "A4", or "C#3 -12 cents"."""
    midi = 69 + 12 * float(np.log2(hz / 440))
    nearest = round(midi)
    cents = round(100 * (midi - nearest))
    return f"{NOTE_NAMES[nearest % 12]}{nearest // 12 - 1}" + (f" {cents:+d} cents" if cents else "")


class Pitch(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._note = rig.meter(Note)

    @property
    def hz(self) -> float | None:
        return self._found[0]

    @cached_property
    def _found(self) -> tuple[float | None, float]:
        found = self._in_frames_of(_FRAME_S)
        # A pitch that moves fast and far is blurred in long frames.
        if found[1] < 0.85 and (quicker := self._in_frames_of(_FRAME_S / 3))[1] > max(0.7, found[1] + 0.1):
            return quicker
        return found

    def _in_frames_of(self, frame_s: float) -> tuple[float | None, float]:
        note = self._note
        loud = np.flatnonzero(note.levels_db > note.levels_db.max() - 20) * note.step
        samples = note.samples[0, : loud[-1] + note.step]
        size = min(round(frame_s * self.sample_rate), len(samples) - int(loud[0]))
        if size < 32:
            return None, 0.0
        # Steps of the golden ratio spread the frames over all phases of a vibrato, whatever its rate.
        count = min(_MOST_FRAMES, 1 + 3 * len(loud) * note.step // size)
        centres = loud[((np.arange(count) * 0.6180339887 + 0.5) % 1 * len(loud)).astype(int)]
        starts = np.clip(centres - size // 2, loud[0], len(samples) - size)
        stretches = np.lib.stride_tricks.sliding_window_view(samples, size)[starts]
        lengths, clarity = periods(stretches, max(2, frames.fast_size(16 * _LAGS_PER_S / self.sample_rate) // 16))
        hz = self.sample_rate / np.maximum(lengths, 1)
        voiced = (clarity > VOICED) & (hz > LOWEST_HZ * 0.97) & (hz < HIGHEST_HZ)
        if voiced.mean() < 0.3:
            return None, 0.0
        octaves = np.log2(hz[voiced].astype(np.float64))
        agreeing = np.abs(octaves - np.sort(octaves)[len(octaves) // 2]) < 0.45
        return float(2 ** octaves[agreeing].mean()), float(clarity[voiced][agreeing].sum()) / count

    def read(self) -> Readings:
        hz, confidence = self._found
        none = Missing("The sound has no clear pitch: it does not repeat.")
        return {"pitch_hz": hz or none, "pitch_note": note_name(hz) if hz else none, "pitch_confidence": confidence}
