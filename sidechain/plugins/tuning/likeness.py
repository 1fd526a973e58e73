"""How far a render is from a recording, as a vector of differences in dB whose length is the distance."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis import frames
from sidechain.analysis.analyzer import Analysis, measure
from sidechain.analysis.spectrum import Spectrum
from sidechain.analysis.streams import analyzer_for, listen, open_sound
from sidechain.audio.buffer import Audio, Samples
from sidechain.audio.reader import read_audio
from sidechain.errors import SidechainError
from sidechain.progress import Progress

Features = NDArray[np.float64]

MEASURES = ("centroid_hz",)
"""What a render must be measured for: this runs the spectrum meter."""
LONGEST_SAMPLE_S = 30
_SHORTEST_SAMPLE_S = 0.05
_TOP_HZ = 16_000
_SPECTRUM_FLOOR = 1e-7
_ENVELOPE_FLOOR = 1e-4
_ENVELOPE_STEP_S = 0.008
_MOST_COLUMNS = 48
_STRONG_BANDS_WEIGHT = 40
# Level counts a little: enough to set a volume knob, too little to bend the tone for the sake of loudness.
_LEVEL_WEIGHT = 0.1


@dataclass(frozen=True)
class Tone:
    """A track's tonal balance in thirds of an octave, whatever its level."""

    edges_hz: Features
    reference: Features
    needs_audio = False

    @classmethod
    def of(cls, path: str, sample_rate: int, progress: Progress) -> "Tone":
        with open_sound(path) as stream:
            analysis = listen(analyzer_for(stream, MEASURES), stream, progress)
            edges_hz = _edges_hz(35, min(sample_rate, stream.sample_rate), per_octave=3)
        if analysis.silent:
            raise SidechainError(f"{path} is silent, so there is nothing to match.")
        return cls(edges_hz, analysis.meter(Spectrum).band_powers(edges_hz).astype(np.float64))

    def differences(self, analysis: Analysis, audio: Audio | None) -> Features:
        ours = analysis.meter(Spectrum).band_powers(self.edges_hz)
        differences = _db(ours / (ours.sum() or 1), 1e-6) - _db(self.reference / self.reference.sum(), 1e-6)
        return _as_rms(differences - differences.mean())


@dataclass(frozen=True)
class Sound:
    """A sample's spectrum over time, its envelope and, a little, its level."""

    frame_count: int
    reference: Features
    needs_audio = True

    @classmethod
    def of(cls, sample: Audio, frame_count: int) -> "Sound":
        frame_count = min(frame_count, sample.frames)
        return cls(frame_count, _sound_features(sample.samples[:, :frame_count], sample.sample_rate))

    def differences(self, analysis: Analysis, audio: Audio | None) -> Features:
        assert audio is not None
        return _sound_features(audio.samples[:, : self.frame_count], audio.sample_rate) - self.reference


def read_sample(path: str, sample_rate: int | None) -> Audio:
    """The start of a sample, without any silence before it."""
    sample = read_audio(path, sample_rate, end_s=LONGEST_SAMPLE_S)
    peaks = np.abs(np.nan_to_num(sample.samples)).max(axis=0)
    start = int(np.argmax(peaks > peaks.max() / 1000))
    # A slow attack's own beginning is not silence.
    sudden = peaks[start : start + sample.sample_rate // 50].max() > peaks.max() / 50
    start = start if sudden and start > 0.01 * sample.sample_rate else 0
    if not peaks.max() or sample.frames - start < _SHORTEST_SAMPLE_S * sample.sample_rate:
        raise SidechainError(f"{path} holds under {_SHORTEST_SAMPLE_S * 1000:g} ms of sound, too little to match.")
    return Audio(np.nan_to_num(sample.samples[:, start:]), sample.sample_rate)


def semitones_of(audio: Audio) -> float | None:
    """Its pitch as a MIDI note, if it has a clear one."""
    heard = measure(audio, ("pitch_hz", "pitch_confidence")).measurement
    pitch_hz, confidence = heard["pitch_hz"], heard["pitch_confidence"]
    clear = isinstance(pitch_hz, float) and isinstance(confidence, float) and confidence >= 0.5
    return 69 + 12 * math.log2(float(pitch_hz or 0) / 440) if clear else None


def _sound_features(samples: Samples, sample_rate: int) -> Features:
    size, step = frames.fast_size(0.04 * sample_rate), round(_ENVELOPE_STEP_S * sample_rate)
    samples = np.clip(samples, -1e6, 1e6)  # an unstable filter's squares would overflow
    padded = np.pad(samples, ((0, 0), (size // 2, size // 2)))
    spectra = frames.powers(padded, frames.unit_power(frames.hann(size)), size // 2)
    edges = np.unique(np.round(_edges_hz(50, sample_rate, per_octave=4) * size / sample_rate).astype(int))
    bands = np.add.reduceat(spectra[:, : edges[-1]], edges[:-1], axis=1).astype(np.float64)
    per_column = math.ceil(len(bands) / _MOST_COLUMNS)
    columns = np.add.reduceat(bands, np.arange(0, len(bands), per_column)) / per_column
    columns /= columns.sum(axis=1).mean() or 1

    steps = np.square(samples[:, : samples.shape[1] // step * step]).reshape(len(samples), -1, step).mean(axis=(0, 2))
    level = float(steps.mean())
    envelope = np.convolve(steps / (level or 1), [0.25, 0.5, 0.25], "same")  # over more than a low note's period
    return np.concatenate(
        [
            0.7 * _as_rms(_db(columns.ravel(), _SPECTRUM_FLOOR)),
            # Decibels make much of the faint bands. This gives the strong ones, such as a resonance, their due.
            _STRONG_BANDS_WEIGHT * _as_rms(columns.ravel() ** 0.25),
            0.6 * _as_rms(_db(envelope, _ENVELOPE_FLOOR)),
            _LEVEL_WEIGHT * _db(np.array([level]), 1e-12),
        ]
    )


def _edges_hz(lowest_hz: float, sample_rate: int, per_octave: int) -> Features:
    octaves = math.log2(min(_TOP_HZ, 0.45 * sample_rate) / lowest_hz)
    return np.asarray(lowest_hz * 2 ** (np.arange(int(octaves * per_octave) + 1) / per_octave))


def _db(powers: Features, floor: float) -> Features:
    return np.asarray(10 * np.log10(np.nan_to_num(powers, posinf=0) + floor), np.float64)


def _as_rms(differences: Features) -> Features:
    return differences / math.sqrt(len(differences))
