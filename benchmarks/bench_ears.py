"""The meters beside ffmpeg, librosa and pyloudnorm, on real music."""

import subprocess
import sys

import librosa
import numpy as np
import psutil
import pyloudnorm
import soundfile

from benchmarks.timing import Row, peak_megabytes, seconds, side_by_side
from tests.analysis.sounds import TUNES
from tests.support.client import Server

LOUDNESS = ["lufs", "lra_lu", "true_peak_db"]


def music(path, minutes, codec="pcm_s16le"):
    source = ["-stream_loop", "-1", "-i", TUNES[0], "-t", str(60 * minutes)]
    subprocess.run(["ffmpeg", "-v", "error", *source, "-ar", "48000", "-ac", "2", "-c:a", codec, path], check=True)
    return path


def repeated(source, path, times):
    samples, rate = soundfile.read(source, dtype="int16")
    with soundfile.SoundFile(path, "w", rate, 2, "PCM_16") as file:
        for _ in range(times):
            file.write(samples)
    return path


def ebur128(path):
    meter = ["-af", "ebur128=peak=true:framelog=verbose", "-f", "null", "-"]
    subprocess.run(["ffmpeg", "-nostats", "-i", path, *meter], check=True, capture_output=True)


def command(path):
    arguments = ["analyze", path, "--json", "--measures", *LOUDNESS]
    subprocess.run([sys.executable, "-m", "sidechain", *arguments], check=True, capture_output=True)


def with_librosa(path):
    """Less than a full analysis: loudness, tempo and beats, the chroma for a key, and the spectrum's shape."""
    samples, rate = soundfile.read(path, dtype="float32")
    pyloudnorm.Meter(rate).integrated_loudness(samples)
    mono = samples.mean(axis=1)
    magnitudes = np.abs(librosa.stft(mono))
    librosa.feature.spectral_centroid(S=magnitudes, sr=rate)
    librosa.feature.spectral_rolloff(S=magnitudes, sr=rate)
    librosa.feature.spectral_flatness(S=magnitudes)
    librosa.feature.chroma_stft(S=magnitudes**2, sr=rate)
    librosa.beat.beat_track(y=mono, sr=rate)


def run(folder):
    minute, ten = music(folder / "1.wav", 1), music(folder / "10.wav", 10)
    others = set(psutil.Process().children())
    with Server(folder / "home") as server:
        (process,) = set(psutil.Process().children()) - others
        ours, whole, theirs = side_by_side(
            lambda: server.analyze_audio(path=ten, measures=LOUDNESS),
            lambda: command(ten),
            lambda: ebur128(ten),
            repeats=5,
        )
        yield Row("LUFS, range and true peak of 10 stereo minutes, MCP", ours, "ffmpeg ebur128", theirs, 4)
        yield Row("The same as a whole command", whole, "ffmpeg ebur128", theirs, 2)

        ours, theirs = side_by_side(lambda: server.analyze_audio(path=minute), lambda: with_librosa(minute), repeats=7)
        yield Row("Full analysis of 60 s, MCP", ours, "librosa and pyloudnorm, warm", theirs, 5)

        (short_s,) = side_by_side(lambda: server.analyze_audio(path=ten), repeats=3)
        hours, took = repeated(ten, folder / "120.wav", 12), []
        memory = peak_megabytes(process, lambda: took.append(seconds(lambda: server.analyze_audio(path=hours))))
        yield Row("Full analysis of 2 stereo hours, MCP", took[0], "12 x 10 minutes, plus 25%", 15 * short_s, 1)
        yield Row("The server's peak memory meanwhile", memory, "limit", 300, 1, "MB")
