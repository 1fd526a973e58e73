import subprocess

import numpy as np
import pytest
import soundfile

from sidechain.audio import wav_encoder, writer
from sidechain.audio.reader import read_audio
from sidechain.errors import SidechainError
from tests.analysis.sounds import RATE, audio, noise, saved


def by_ffmpeg(file, channels):
    decoded = subprocess.run(["ffmpeg", "-v", "error", "-i", file, "-f", "f32le", "-"], capture_output=True, check=True)
    return np.frombuffer(decoded.stdout, np.float32).reshape(-1, channels).T


@pytest.mark.parametrize("channels", [1, 2, 6])
@pytest.mark.parametrize(("suffix", "error"), [(".wav", 0), (".FLAC", 2**-22), (".aiff", 2**-22)])
def test_others_read_what_was_written(tmp_path, suffix, error, channels):
    samples = audio([noise(0.2, seed=seed) for seed in range(channels)]).samples
    samples[0, :2] = -1, 1 - 2**-23
    with writer.open_writer(tmp_path / f"a{suffix}", RATE, channels, overwrite=False) as file:
        for block in np.split(samples, [0, 1, 5000], axis=1):
            file.write(block)
    for found in (by_ffmpeg(file.path, channels), soundfile.read(file.path, always_2d=True)[0].T):
        assert np.abs(found - samples).max() <= error


def test_a_wav_holds_any_level_and_nothing_but_the_audio(tmp_path):
    loud = audio(noise(0.1, 20)).samples
    file = saved(tmp_path / "a.wav", loud)
    assert np.array_equal(read_audio(file).samples, loud)
    assert b"PEAK" not in file.read_bytes()  # the chunk that holds a time


def test_past_four_gigabytes_it_is_rf64(tmp_path, monkeypatch):
    monkeypatch.setattr(wav_encoder, "LARGEST_RIFF_BYTES", 1000)
    samples = audio([noise(0.1), noise(0.1, seed=1)]).samples
    file = saved(tmp_path / "a.wav", samples)
    assert soundfile.info(file).format == "RF64"
    assert np.array_equal(by_ffmpeg(file, 2), samples)
    assert np.array_equal(read_audio(file).samples, samples)


@pytest.mark.parametrize(
    ("name", "samples", "words"),
    [
        ("a.flac", [0, 1.01], r"\+0.09 dBFS.*\.wav"),
        ("a.aif", [0, np.nan], "not finite"),
        ("a.flac", np.zeros((9, 10)), "8 channels"),
        ("a.txt", [0], "must end in"),
    ],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, name, samples, words):
    file = tmp_path / name
    file.write_text("old")
    with pytest.raises(SidechainError, match=words):
        writer.write_audio(file, audio(samples), overwrite=True)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


def test_no_overwriting_unasked(tmp_path):
    with pytest.raises(SidechainError, match="exists"):
        saved(saved(tmp_path / "a.wav", [0]), [0])
