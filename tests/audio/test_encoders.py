import json
import subprocess
from io import BytesIO

import numpy as np
import pytest
import soundfile
from matplotlib.image import imsave

from sidechain.audio.buffer import Audio
from sidechain.audio.reader import read_audio
from sidechain.audio.tags import Chapter, Metadata, read_metadata
from sidechain.audio.writer import LOSSY, SUFFIXES, ClippingError, Encoding, open_writer, write_audio

TAGS = {"title": "Café 東京", "artist": "Ünï", "album": "A", "date": "2024", "track": "3", "comment": "c", "mood": "m"}


def tones(hz, rate=48_000, seconds=2, level=0.3):
    time = np.arange(rate * seconds) / rate
    return Audio((level * np.sin(2 * np.pi * np.array(hz)[:, None] * time)).astype(np.float32), rate)


def probe(path):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_chapters", "-show_format", path]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_audio_tags_and_cover_survive(tmp_path, suffix):
    image = BytesIO()
    imsave(image, np.eye(8), format="png")
    chapters = (Chapter(0, 0.5, "Één"), Chapter(0.5, 2, "Two"))
    audio, metadata = tones([440, 1000]), Metadata(TAGS, image.getvalue(), chapters)
    file = write_audio(tmp_path / f"a{suffix}", audio, encoding=Encoding(metadata=metadata))
    back, found = read_audio(file), read_metadata(file)
    assert 0 <= back.frames - audio.frames < (1024 if suffix == ".m4a" else 1)
    assert np.std(back.samples[:, : audio.frames] - audio.samples) < (0.015 if suffix in LOSSY else 1e-7)
    assert TAGS.items() <= found.tags.items()
    assert found.cover == metadata.cover
    assert found.bit_depth == (None if suffix in LOSSY else 32 if suffix == ".wav" else 24)
    if suffix in (*LOSSY, ".flac"):
        shown = [(float(each["start_time"]), each["tags"]["title"]) for each in probe(file)["chapters"]]
        assert shown == [(0, "Één"), (0.5, "Two")]


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".aiff"])
@pytest.mark.parametrize("bits", [16, 24])
def test_samples_that_fit_are_kept_bit_for_bit(tmp_path, suffix, bits):
    steps = np.random.default_rng(0).integers(-(1 << bits - 1), 1 << bits - 1, (1, 9_001))
    steps[0, :2] = -(1 << bits - 1), (1 << bits - 1) - 1
    audio = Audio((steps / (1 << bits - 1)).astype(np.float32), 44_100)
    file = write_audio(tmp_path / f"a{suffix}", audio, encoding=Encoding(bits))
    assert np.array_equal(soundfile.read(file, dtype="int32")[0] >> 32 - bits, steps[0])
    assert read_metadata(file).bit_depth == bits


def test_dither_is_triangular_white_and_independent_of_block_size(tmp_path):
    audio = tones([1000], level=1.3 / 32768)
    whole = write_audio(tmp_path / "a.wav", audio, encoding=Encoding(16))
    with open_writer(tmp_path / "b.wav", 48_000, 1, overwrite=False, encoding=Encoding(16)) as writer:
        for start in range(0, audio.frames, 777):
            writer.write(audio.samples[:, start : start + 777])
    assert whole.read_bytes() == writer.path.read_bytes()
    error = (read_audio(whole).samples - audio.samples)[0] * 32768
    assert (error.mean(), error.var()) == pytest.approx((0, 0.25), abs=0.01)
    spectrum = np.abs(np.fft.rfft(error))
    assert spectrum.max() < 4.5 * spectrum.mean()


def test_clipping_leaves_no_file(tmp_path):
    with pytest.raises(ClippingError, match=r"\+6.02 dBFS"):
        write_audio(tmp_path / "a.flac", tones([1000], level=2))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".opus", ".m4a"])
def test_surround_channels_keep_their_places(tmp_path, suffix):
    hz = [300, 500, 700, 60, 900, 1100]
    back = read_audio(write_audio(tmp_path / f"a{suffix}", tones(hz))).samples[:, :48_000]
    assert np.abs(np.fft.rfft(back)).argmax(axis=1).tolist() == hz


@pytest.mark.parametrize(("rate", "written"), [(8_000, 8_000), (44_100, 44_100), (88_200, 44_100), (96_000, 48_000)])
def test_mp3_takes_any_rate(tmp_path, rate, written):
    file = write_audio(tmp_path / "a.mp3", tones([440], rate), encoding=Encoding(bitrate_kbps=64))
    assert (read_audio(file).frames, probe(file)["streams"][0]["bit_rate"]) == (2 * written, "64000")
