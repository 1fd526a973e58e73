"""Runs an effect on an array, and measures the result without the product's meters."""

import re
import subprocess

import numpy as np

from sidechain.audio.reader import read_audio
from sidechain.effects import Signal, apply, build_effect, build_generator, generate
from tests.analysis.sounds import RATE, READINGS, audio, filtered, noise

NEEDED = {
    "amplify": {"gain_db": -3},
    "fix_channels": {"use": "left"},
    "high_pass": {"frequency_hz": 80},
    "low_pass": {"frequency_hz": 3000},
    "bass_and_treble": {"bass_db": 3, "treble_db": -2},
    "parametric_eq": {"preset": "voice"},
    "curve_eq": {"points": [{"frequency_hz": 100, "gain_db": 3}, {"frequency_hz": 1000, "gain_db": 0}]},
    "de_esser": {"frequency_hz": 3000},
    "hum_removal": {"frequency_hz": 50},
    "change_pitch": {"semitones": 3},
    "change_tempo": {"speed": 1.25},
    "change_speed": {"speed": 0.9},
    "sliding_stretch": {"end_speed": 1.5, "end_semitones": 3},
    "paulstretch": {"stretch": 2},
    "dtmf": {"digits": "123"},
}
"""Arguments with which each effect does something."""


def signal(samples, rate=RATE):
    return None if samples is None else Signal.of(audio(samples, rate))


def through(name, samples, rate=RATE, *, tail=False, second=None, **arguments):
    result = apply(build_effect(name, arguments), signal(samples, rate), tail=tail, second=signal(second, rate))
    out = result.output.samples().astype(np.float64)
    return out[0] if np.ndim(samples) == 1 else out


def made(name, seconds, rate=RATE, **arguments):
    return generate(build_generator(name, arguments), round(seconds * rate), rate).samples()[0].astype(np.float64)


def rms_db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64)) + 1e-30)


def peak_db(samples):
    return 20 * np.log10(np.abs(samples).max() + 1e-30)


def snr_db(samples, truth):
    return rms_db(truth) - rms_db(samples - truth)


def si_sdr_db(samples, truth):
    samples, truth = samples - np.mean(samples), truth - np.mean(truth)
    return snr_db(samples, truth * (samples @ truth) / (truth @ truth))


def tone_db(samples, hz, rate=RATE):
    """The peak level of the part at `hz`."""
    window = np.blackman(len(samples)) ** 2
    turns = np.exp(-2j * np.pi * hz * np.arange(len(samples)) / rate)
    return 20 * np.log10(2 * abs(np.sum(samples * window * turns)) / window.sum() + 1e-30)


def strongest_hz(samples, rate=RATE):
    size = 1 << 20
    return np.abs(np.fft.rfft(samples * np.hanning(len(samples)), size)).argmax() * rate / size


def impulse(seconds, at_s=0.0, rate=RATE):
    samples = np.zeros(round(seconds * rate))
    samples[round(at_s * rate)] = 1
    return samples


def response_db(name, frequencies_hz, rate=RATE, **arguments):
    answer = through(name, impulse(4, 1, rate), rate, **arguments)
    return 20 * np.log10(np.abs(np.fft.rfft(answer))[np.rint(4 * np.array(frequencies_hz)).astype(int)] + 1e-12)


def reading(rate=16_000):
    """25 s of a LibriVox reader, with the recording's own pauses and no others."""
    return np.concatenate([read_audio(path, rate).samples[0] for path in READINGS]).astype(np.float64)


def in_noise(samples, snr, slope=0.0, rate=16_000):
    """`slope` is 0 for white noise, 0.5 for pink and 1 for brown."""
    hiss = filtered(noise(len(samples) / rate, rate=rate, seed=7), lambda hz: (hz > 20) / (hz + 1) ** slope, rate)
    return samples + hiss * 10 ** ((rms_db(samples) - snr - rms_db(hiss)) / 20)


def by_ffmpeg(path):
    """The loudness and true peak of a file, to three decimals."""
    graph = "ebur128=peak=true:metadata=1,ametadata=print:file=-"
    command = ["ffmpeg", "-v", "error", "-i", str(path), "-vn", "-af", graph, "-f", "null", "-"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    peak = max(map(float, re.findall(r"true_peaks_ch\d+=(\S+)", printed)))
    return float(re.findall(r"r128\.I=(\S+)", printed)[-1]), 20 * np.log10(peak + 1e-30)
