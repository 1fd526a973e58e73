import numpy as np

from sidechain.audio.reader import read_audio
from sidechain.audio.writer import Encoding, write_audio
from sidechain.mastering import Options, master_file
from tests.analysis.sounds import TUNES, audio
from tests.effects.tools import in_noise, reading

VOICE = reading()
NOISY = in_noise(VOICE, 15, 0.5)


def tune(number=1, start_s=30, seconds=12):
    return read_audio(TUNES[number], 44_100, start_s=start_s, end_s=start_s + seconds).samples


def written(path, samples, rate=16_000, bits=None, **encoding):
    return write_audio(path, audio(samples, rate), encoding=Encoding(bits, **encoding), overwrite=True)


def mastered(folder, samples, pipeline, rate=16_000, suffix=".wav", bits=None, **options):
    source = written(folder / "in.wav", samples, rate, bits)
    return master_file(source, folder / f"out{suffix}", Options(pipeline=pipeline, overwrite=True, **options))


def delivered(result):
    samples = read_audio(result.path).samples.astype(np.float64)
    return samples[0] if len(samples) == 1 else samples


def names(result):
    return [step.name for step in result.steps]


def failed(result):
    return {check.check: check.why for check in result.checks if not check.met}
