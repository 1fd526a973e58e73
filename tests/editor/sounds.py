"""Sources for the editor's tests, written by libsndfile."""

from pathlib import Path

import numpy as np
import soundfile

RATE = 48_000
SPEECH = sorted(Path("/usr/share/pocketsphinx/test/data/librivox").glob("*.wav"))


def noise(seconds, channels=1, rate=RATE, seed=0):
    """Frames by channels, exact in 16 bits."""
    return np.random.default_rng(seed).integers(-6000, 6000, (round(seconds * rate), channels)) / 32768


def sine(hz, seconds, rate=RATE, level=0.5):
    return level * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)[:, None]


def write(path, samples, rate=RATE, subtype="PCM_16"):
    stored = samples if subtype == "FLOAT" else np.round(samples * 2**31).astype(np.int32)
    soundfile.write(path, stored, rate, subtype)
    return str(path)


def read(path):
    return soundfile.read(path, always_2d=True)[0]


def add(project, folder, name, samples, rate=RATE, subtype="FLOAT", **more):
    project.edit([{"op": "import_audio", "path": write(folder / f"{name}.wav", samples, rate, subtype), **more}])


def heard(project, tracks=None):
    return project.snapshot().mix(tracks).samples().T


def labels(project):
    return [(round(each.start_s, 6), round(each.end_s, 6), each.text) for each in project.state.labels]


def pitch_hz(samples, rate=RATE):
    spectrum = np.abs(np.fft.rfft(samples[:, 0] * np.hanning(len(samples))))
    return spectrum.argmax() * rate / len(samples)


def interview(path, gap_s=2.0):
    """Real answers with room noise between them. Gives where each lies."""
    parts, spans, position = [], [], 0
    for file in SPEECH:
        speech, rate = soundfile.read(file)
        parts += [speech, np.zeros(round(gap_s * rate))]
        spans.append((position / rate, (position + len(speech)) / rate))
        position += len(speech) + len(parts[-1])
    whole = np.concatenate(parts)
    soundfile.write(path, whole + np.random.default_rng(1).normal(0, 0.002, len(whole)), rate, "PCM_16")
    return spans
