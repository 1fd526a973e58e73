"""What is delivered meets its spec by ffmpeg's meter, or says why not."""

import json
import subprocess

import numpy as np
import pytest
import soxr

from sidechain.audio.reader import read_audio
from tests.analysis.sounds import READINGS, SAMPLES, noise
from tests.effects.tools import by_ffmpeg, in_noise, peak_db, reading, rms_db
from tests.mastering.tools import NOISY, VOICE, delivered, failed, mastered, names, tune

AWKWARD = {
    "very quiet": lambda: (VOICE * 0.002, 16_000),
    "clipped": lambda: ((VOICE * 8).clip(-1, 1), 16_000),
    "noisy": lambda: (in_noise(VOICE, 10), 16_000),
    "8 kHz": lambda: (reading(8000), 8000),
    "2 seconds": lambda: (VOICE[8000:40_000], 16_000),
    "one-sided": lambda: (np.array([VOICE, 0 * VOICE]), 16_000),
    "5.1": lambda: (np.outer([0.3, 0.3, 1, 0.1, 0.1, 0.1], VOICE[:160_000]), 16_000),
    "leading silence": lambda: (np.pad(NOISY, (160_000, 0)), 16_000),
}


def assert_meets(result, lufs, ceiling_db):
    found_lufs, found_peak_db = by_ffmpeg(result.path)
    assert result.met, failed(result)
    assert found_lufs == pytest.approx(lufs, abs=0.2)
    assert found_peak_db <= ceiling_db
    assert [result.after["lufs"], result.after["true_peak_db"]] == pytest.approx([found_lufs, found_peak_db], abs=0.15)


@pytest.mark.parametrize("suffix", [".wav", ".mp3"])
@pytest.mark.parametrize("name", AWKWARD)
def test_a_podcast_from_awkward_input(name, suffix, tmp_path):
    samples, rate = AWKWARD[name]()
    assert_meets(mastered(tmp_path, samples, "podcast", rate, suffix, 16), -16, -1)


@pytest.mark.parametrize("suffix", [".flac", ".m4a", ".ogg", ".opus"])
def test_every_format(suffix, tmp_path):
    assert_meets(mastered(tmp_path, NOISY, "podcast", suffix=suffix), -16, -1)


@pytest.mark.parametrize(("pipeline", "lufs"), [("interview", -16), ("vocal", -16), ("auto", -16), ("live", -14)])
def test_the_other_pipelines_on_speech(pipeline, lufs, tmp_path):
    assert_meets(mastered(tmp_path, NOISY, pipeline), lufs, -1)


@pytest.mark.parametrize(
    ("pipeline", "options", "suffix", "lufs", "ceiling_db"),
    [
        ("music", {}, ".m4a", -14, -1),
        ("lofi", {}, ".wav", -14, -1),
        ("music", {"genre": "EDM"}, ".wav", -7.5, -2),
        ("auto", {"genre": "pop"}, ".mp3", -9.5, -2),
        ("music", {"target_lufs": -23, "ceiling_db": -14}, ".flac", -23, -14),
    ],
)
def test_music(pipeline, options, suffix, lufs, ceiling_db, tmp_path):
    assert_meets(mastered(tmp_path, tune(), pipeline, 44_100, suffix, **options), lufs, ceiling_db)


def test_a_starved_encoders_lone_peaks_do_not_cost_the_target(tmp_path):
    files = ("goforward", "numbers", "something")
    voice = np.concatenate([np.fromfile(READINGS[0].parents[1] / f"{name}.raw", "<i2") / 32_768 for name in files])
    for kbps in (48, 64, 96):
        result = mastered(
            tmp_path, soxr.resample(voice, 16_000, 48_000), "interview", 48_000, ".m4a", bitrate_kbps=kbps
        )
        assert_meets(result, -16, -1)


def test_a_long_file_is_set_from_excerpts_and_still_lands(tmp_path):
    long = np.concatenate([NOISY * each for each in (1, 0.5, 1, 0.8, 0.3, 1, 1, 0.6, 1, 1)])
    assert_meets(mastered(tmp_path, long, "podcast", bits=16), -16, -1)
    assert_meets(mastered(tmp_path, long, "podcast", suffix=".mp3"), -16, -1)


@pytest.mark.parametrize("name", ["very quiet", "noisy", "8 kHz", "2 seconds", "5.1", "leading silence"])
def test_an_audiobook_meets_every_acx_limit(name, tmp_path):
    samples, rate = AWKWARD[name]()
    result = mastered(tmp_path, samples, "audiobook", rate, ".mp3")
    assert result.met, failed(result)
    out = np.atleast_2d(delivered(result))
    assert -23 <= rms_db(out) <= -18
    assert peak_db(out) <= -3
    levels = np.array([rms_db(out[:, at : at + 17_640]) for at in range(0, out.shape[1] - 17_640, 2205)])
    assert -90 < levels.min() <= -60
    for from_an_end in (levels, levels[::-1]):
        assert 1 <= np.argmax(from_an_end > -45) * 0.05 + 0.35 <= 5
    probe = ["ffprobe", "-v", "error", "-show_entries", "packet=size:stream=codec_name,sample_rate", "-of", "json"]
    found = json.loads(subprocess.run([*probe, result.path], capture_output=True, check=True).stdout)
    assert found["streams"] == [{"codec_name": "mp3", "sample_rate": "44100"}]
    assert {int(each["size"]) for each in found["packets"]} <= {626, 627}  # 192 kbps in every frame


def test_added_room_tone_does_not_hide_a_noisy_room(tmp_path):
    result = mastered(tmp_path, NOISY, "audiobook", suffix=".mp3", noise_reduction_db=0)
    assert "too noisy" in failed(result)["noise_floor_db"]


def test_an_audiobook_that_is_no_mp3_says_so(tmp_path):
    assert list(failed(mastered(tmp_path, VOICE, "audiobook"))) == ["format"]


@pytest.mark.parametrize("pipeline", ["auto", "podcast", "audiobook", "music"])
def test_silence_is_not_met_and_stays_silent(pipeline, tmp_path):
    result = mastered(tmp_path, np.zeros(48_000), pipeline, bits=16)
    assert result.met is False
    assert "silent" in " ".join(failed(result).values())
    assert not delivered(result).any()


def test_a_moment_has_no_loudness(tmp_path):
    assert "too short" in failed(mastered(tmp_path, noise(0.2, rate=16_000), "podcast"))["lufs"]


def test_a_target_that_would_wreck_the_audio_is_not_chased(tmp_path):
    drums = read_audio(SAMPLES / "loop_tabla.flac").samples
    result = mastered(tmp_path, drums, "music", 44_100, target_lufs=-4)
    lufs, true_peak_db = by_ffmpeg(result.path)
    assert list(failed(result)) == ["lufs"]
    assert "wreck" in failed(result)["lufs"]
    assert lufs < -5
    assert true_peak_db <= -2
    assert names(result)[-1] == "loudness"
