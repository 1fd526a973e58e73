"""Sounds whose right answers are known from theory, and where the real recordings are."""

from pathlib import Path

import numpy as np

from sidechain.analysis.analyzer import measure
from sidechain.audio.buffer import Audio
from sidechain.audio.reader import read_audio
from sidechain.audio.writer import write_audio

RATE = 48_000
SAMPLES = Path("/usr/share/sonic-pi/samples")
TUNES = sorted(Path("/usr/share/games/lincity-ng/music/default").glob("*.ogg"))
READINGS = sorted(Path("/usr/share/pocketsphinx/test/data/librivox").glob("*.wav"))


def audio(samples, rate=RATE):
    return Audio(np.ascontiguousarray(np.atleast_2d(samples), np.float32), rate)


def measured(samples, *measures, rate=RATE):
    return measure(audio(samples, rate), measures).measurement


def saved(path, samples, rate=RATE):
    return write_audio(path, audio(samples, rate))


def gain(db):
    return 10 ** (np.asarray(db) / 20)


def times(seconds, rate=RATE):
    return np.arange(round(seconds * rate)) / rate


def silence(seconds, rate=RATE):
    return np.zeros(round(seconds * rate))


def sine(hz, seconds, peak_db=-20, rate=RATE, degrees=0):
    return gain(peak_db) * np.sin(2 * np.pi * hz * times(seconds, rate) + np.radians(degrees))


def noise(seconds, rms_db=-20, rate=RATE, seed=0):
    return gain(rms_db) * np.random.default_rng(seed).standard_normal(round(seconds * rate))


def filtered(samples, gains_at, rate=RATE):
    """`samples` through the zero-phase filter whose gain is `gains_at(hz)`."""
    count = np.shape(samples)[-1]
    return np.fft.irfft(np.fft.rfft(samples) * gains_at(np.fft.rfftfreq(count, 1 / rate)), count)


def pink(seconds, rms_db=-20, rate=RATE, seed=0):
    shaped = filtered(noise(seconds, 0, rate, seed), lambda hz: (hz >= 20) / np.sqrt(hz + 1), rate)
    return shaped * gain(rms_db) / shaped.std()


def saw(hz, seconds, cents=0.0, cutoff_hz=None, rate=RATE, harmonics=24):
    """A band-limited sawtooth. `cents` and `cutoff_hz` (of a second-order low-pass) may move over time."""
    now_hz = hz * 2 ** (cents / 1200) * np.ones(round(seconds * rate))
    phase = (2 * np.pi * (np.cumsum(now_hz) / rate % 1)).astype(np.float32)
    total = np.zeros(len(phase))
    for number in range(1, min(harmonics, int(0.48 * rate / now_hz.max())) + 1):
        passed = 1 if cutoff_hz is None else (1 + (number * now_hz / cutoff_hz) ** 4) ** -0.5
        total += 0.2 * passed / number * np.sin(number * phase)
    return total


def played(seconds, gate_s, rate=RATE):
    """A synth's envelope: a quick attack, a decay to 60%, and a release after `gate_s`."""
    t = times(seconds, rate)
    held = np.minimum(t / 0.01, 0.6 + 0.4 * np.exp(-np.maximum(t - 0.01, 0) / 0.06))
    return held * np.exp(-np.maximum(t - gate_s, 0) / 0.05)


def placed(hit, starts_s, seconds, rate=RATE):
    track = silence(seconds + len(hit) / rate + 1, rate)
    for start in np.rint(np.asarray(starts_s) * rate).astype(int):
        track[start : start + len(hit)] += hit
    return track[: round(seconds * rate)]


def drums(bpm, seconds, rate=RATE):
    """A kick on each beat, a snare on two and four, and hats on the eighths."""
    t, beat = times(0.3, rate), 60 / bpm
    kick = 0.5 * np.sin(2 * np.pi * (50 * t + 2 * (1 - np.exp(-t / 0.02)))) * np.exp(-t / 0.06)
    snare = noise(0.3, -18, rate, 1) * np.exp(-t / 0.04)
    hat = np.diff(noise(0.3, -30, rate, 2), prepend=0) * np.exp(-t / 0.015)
    parts = ((kick, 0, beat), (snare, beat, 2 * beat), (hat, 0, beat / 2))
    return sum(placed(hit, np.arange(first, seconds, every), seconds, rate) for hit, first, every in parts)


def chords(roots_and_thirds, seconds_each=1.0, a4_hz=440.0, rate=RATE):
    """Triads, each a MIDI root with a third of 3 or 4 semitones, over their bass notes."""
    fade = np.minimum(1, times(seconds_each, rate) / 0.01) * np.exp(-times(seconds_each, rate) / seconds_each)
    fade *= np.minimum(1, times(seconds_each, rate)[::-1] / 0.02)

    def chord(root, third):
        notes = (root - 12, root, root + third, root + 7)
        return sum(saw(a4_hz * 2 ** ((note - 69) / 12), seconds_each, rate=rate, harmonics=8) for note in notes)

    return np.concatenate([0.5 * fade * chord(*each) for each in roots_and_thirds])


def speech(pause_s=0.7, rate=16_000):
    """Five read sentences with silence between them, starting in mid-speech, at an RMS of about -26 dB."""
    sentences = [read_audio(path, rate, start_s=0.25).samples[0] for path in READINGS]
    joined = np.concatenate([part for each in sentences for part in (each - each.mean(), silence(pause_s, rate))])
    return joined * gain(-26) / np.concatenate(sentences).std()
