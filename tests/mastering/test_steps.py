"""Each fault is found and mended, and what has no fault is left alone."""

import noisereduce
import numpy as np
import pytest

from sidechain.audio.reader import read_audio
from tests.analysis.sounds import SAMPLES, TUNES, filtered, gain, measured, noise, sine
from tests.effects.tools import by_ffmpeg, in_noise, rms_db, si_sdr_db, tone_db
from tests.mastering.tools import NOISY, VOICE, delivered, mastered, names, tune, written

SECONDS = len(VOICE) / 16_000
ALSA = "/usr/share/sounds/alsa/{}.wav"


def announcer():
    """Another voice, clean, with digital silence between its words."""
    places = ("Front_Center", "Front_Left", "Rear_Right", "Side_Left", "Side_Right")
    return np.concatenate([read_audio(ALSA.format(each)).samples[0] for each in places]).astype(np.float64)


def band_db(samples, low_hz, high_hz, rate=16_000):
    return rms_db(filtered(samples, lambda hz: (hz > low_hz) & (hz < high_hz), rate)) - rms_db(samples)


@pytest.mark.parametrize("slope", [0, 0.5, 1])
def test_cleanup_gains_3_db_beats_noisereduce_and_keeps_the_loudness(slope, tmp_path):

    noisy = in_noise(VOICE, 10, slope)
    result = mastered(tmp_path, noisy, "cleanup")
    theirs = [noisereduce.reduce_noise(noisy, 16_000, stationary=each) for each in (True, False)]
    tuned = {"y_noise": noisy - VOICE, "prop_decrease": 0.8, "freq_mask_smooth_hz": 100}
    theirs.append(noisereduce.reduce_noise(noisy, 16_000, stationary=True, **tuned))
    assert si_sdr_db(delivered(result), VOICE) > max(13, *(si_sdr_db(each, VOICE) for each in theirs))
    assert by_ffmpeg(result.path)[0] == pytest.approx(by_ffmpeg(tmp_path / "in.wav")[0], abs=0.2)


def test_cleanup_leaves_clean_speech_and_continuous_music_bit_for_bit(tmp_path):
    for samples, rate in ((announcer(), 48_000), (announcer() / 256, 48_000), (tune(0), 44_100)):
        result = mastered(tmp_path, samples, "cleanup", rate)
        assert (result.met, names(result)) == (True, [])
        assert np.array_equal(delivered(result), samples)


@pytest.mark.parametrize("name", ["loop_safari", "loop_tabla", "loop_mika", "loop_compus", "guit_em9"])
def test_cleanup_does_not_take_a_loops_own_bed_for_noise(name, tmp_path):
    loop = read_audio(SAMPLES / f"{name}.flac").samples[0]
    assert si_sdr_db(delivered(mastered(tmp_path, loop, "cleanup", 44_100)), loop) > 35


def test_cleanup_barely_touches_a_decent_recording(tmp_path):
    assert si_sdr_db(delivered(mastered(tmp_path, VOICE, "cleanup")), VOICE) > 28


def test_zero_strength_changes_nothing(tmp_path):
    noisy = in_noise(announcer(), 10, rate=48_000).astype(np.float32)
    assert np.array_equal(delivered(mastered(tmp_path, noisy, "cleanup", 48_000, noise_reduction_db=0)), noisy)


def test_more_noise_gets_more_reduction(tmp_path):
    results = [mastered(tmp_path, in_noise(announcer(), snr, rate=48_000), "podcast", 48_000) for snr in (25, 35, 55)]
    amounts = [sum(step.effects[0].reduction_db for step in each.steps if step.name == "noise") for each in results]
    assert amounts[0] > amounts[1] > amounts[2] == 0


def test_all_the_faults_at_once(tmp_path):
    wrecked = (NOISY * 3).clip(-0.8, 0.8) + sine(50, SECONDS, -28, 16_000) + sine(150, SECONDS, -32, 16_000)
    wrecked = (wrecked + sine(23, SECONDS, -25, 16_000) + 0.03).clip(-0.7, 0.7)
    wrecked[20_000::40_000] = -0.69
    result = mastered(tmp_path, wrecked, "podcast")
    out, found = delivered(result), measured(delivered(result), "recording", rate=16_000)
    assert {"clipping", "clicks", "hum", "dc", "rumble", "noise"} <= set(names(result))
    assert (found["hum_hz"], found["clipped_samples"]) == (None, 0)
    assert found["click_count"] <= 1 < result.before["click_count"]
    assert max(tone_db(out, hz, 16_000) for hz in (23, 50)) < -60
    assert abs(out.mean()) < 1e-4
    assert si_sdr_db(out, VOICE) > si_sdr_db(wrecked, VOICE) + 3


def test_an_interview_evens_out_its_speakers(tmp_path):
    guest, host = announcer()[::3] * gain(-18), VOICE[:113_600] - VOICE.mean()
    turns = [host, guest, host, guest]
    joined = np.concatenate(turns)
    result = mastered(tmp_path, joined + noise(len(joined) / 16_000, -75, 16_000), "interview")
    parts = np.split(delivered(result), np.cumsum([len(each) for each in turns])[:-1])
    assert np.ptp([measured(each, "lufs", rate=16_000)["lufs"] for each in parts]) < 2


def test_one_side_goes_to_both_and_opposite_sides_are_put_in_phase(tmp_path):
    for sides in ([0 * NOISY, NOISY], [NOISY, -NOISY]):
        left, right = delivered(mastered(tmp_path, np.array(sides), "podcast"))
        assert np.allclose(left, right, atol=1e-4)


def test_harsh_s_sounds_and_a_boomy_voice_are_tamed(tmp_path):
    harsh = filtered(announcer(), lambda hz: np.where(hz > 5000, 3, 1), 48_000)
    result = mastered(tmp_path, harsh, "vocal", 48_000)
    assert band_db(delivered(result), 5000, 11_000, 48_000) < band_db(harsh, 5000, 11_000, 48_000) - 4
    boomy = filtered(VOICE, lambda hz: np.where((hz > 70) & (hz < 200), 3, 1), 16_000)
    result = mastered(tmp_path, boomy, "podcast")
    assert band_db(delivered(result), 2000, 6000) > band_db(boomy, 2000, 6000) + 2


def test_a_reference_sets_the_tone_and_the_loudness(tmp_path):
    bright = filtered(tune(1, 45), lambda hz: (np.clip(hz, 100, 10_000) / 1000) ** 0.3, 44_100) / 2
    reference = written(tmp_path / "reference.wav", bright, 44_100)
    result = mastered(tmp_path, tune(), "music", 44_100, reference_file=str(reference))
    assert by_ffmpeg(result.path)[0] == pytest.approx(by_ffmpeg(reference)[0], abs=0.2)
    for band in ((80, 250), (500, 1500), (3000, 9000)):
        assert band_db(delivered(result), *band, 44_100) == pytest.approx(band_db(bright, *band, 44_100), abs=2)


def test_lofi_dulls_the_treble(tmp_path):
    out = delivered(mastered(tmp_path, tune(0), "lofi", 44_100))
    assert band_db(out, 10_000, 20_000, 44_100) < band_db(tune(0), 10_000, 20_000, 44_100) - 15


def test_auto_picks_and_says_why(tmp_path):
    music = read_audio(TUNES[2], start_s=40, end_s=55).samples
    for samples, rate, pipeline, word in (
        (NOISY, 16_000, "podcast", "speech"),
        (music, 44_100, "music", "music"),
        (noise(5), 48_000, "cleanup", "noise"),
    ):
        result = mastered(tmp_path, samples, "auto", rate)
        assert (result.pipeline, word in result.why) == (pipeline, True)


def test_a_dry_run_gives_the_real_plan_and_writes_nothing(tmp_path):
    plan = mastered(tmp_path, NOISY, "podcast", dry_run=True, skip=("Rumble",))
    assert (plan.met, plan.path, (tmp_path / "out.wav").exists()) == (None, None, False)
    done = mastered(tmp_path, NOISY, "podcast", skip=("rumble",))
    assert [each.row() for each in plan.steps] == [each.row() for each in done.steps]
    assert "rumble" not in names(done)


def test_samples_that_are_not_finite_do_not_spread(tmp_path):
    samples = NOISY.copy()
    samples[[100, 50_000]] = np.nan, np.inf
    result = mastered(tmp_path, samples, "podcast")
    assert result.met
    assert np.isfinite(delivered(result)).all()
