"""Gains, fades and dynamics, against theory."""

import numpy as np
import pyloudnorm
import pytest
import soxr

from sidechain.audio.reader import read_audio
from sidechain.errors import SidechainError
from tests.analysis.sounds import RATE, SAMPLES, filtered, gain, noise, saved, silence, sine
from tests.effects.tools import by_ffmpeg, peak_db, reading, rms_db, snr_db, through, tone_db

PAIR = np.array([noise(2), noise(2, -30, seed=1)])


def test_amplify_invert_and_reverse():
    assert np.allclose(through("amplify", PAIR, gain_db=-6), PAIR * gain(-6), atol=1e-7)
    assert np.array_equal(through("invert", PAIR), -PAIR.astype(np.float32))
    assert np.array_equal(through("reverse", PAIR), PAIR.astype(np.float32)[:, ::-1])


def test_channels_are_copied_swapped_and_flipped():
    left, right = PAIR.astype(np.float32)
    for use, expected in (("right", [right, right]), ("swapped", [right, left]), ("inverted_right", [left, -right])):
        assert np.array_equal(through("fix_channels", PAIR, use=use), expected)
    with pytest.raises(SidechainError, match="two channels"):
        through("fix_channels", left, use="left")


def test_dc_offset_goes_from_each_channel():
    assert np.abs(through("remove_dc_offset", PAIR + np.array([[0.1], [-0.2]])).mean(axis=1)).max() < 1e-6


def test_normalize_keeps_the_balance_unless_told_not_to():
    linked, apart = (through("normalize", PAIR, peak_db=-3, linked=each) for each in (True, False))
    assert peak_db(linked) == pytest.approx(-3, abs=1e-4)
    assert rms_db(linked[0]) - rms_db(linked[1]) == pytest.approx(10, abs=0.1)
    assert [peak_db(each) for each in apart] == pytest.approx([-3, -3], abs=1e-4)
    between = sine(RATE / 4, 1, degrees=45) * np.hanning(RATE)
    assert peak_db(through("normalize", between, peak_db=-1, true_peak=True)) == pytest.approx(-4.01, abs=0.05)


@pytest.mark.parametrize("linked", [True, False])
def test_loudness_normalize_agrees_with_pyloudnorm(linked):
    out = through("loudness_normalize", PAIR, preset="broadcast", linked=linked)
    assert pyloudnorm.Meter(RATE).integrated_loudness(out.T) == pytest.approx(-23, abs=0.1)


def test_loudness_of_a_moment_is_refused_but_its_rms_is_not():
    with pytest.raises(SidechainError, match="too short"):
        through("loudness_normalize", noise(0.1))
    assert rms_db(through("loudness_normalize", noise(0.1), preset="audiobook")) == pytest.approx(-20, abs=0.01)


@pytest.mark.parametrize(
    ("curve", "middle"), [("linear", 0.5), ("equal_power", 0.7071), ("s_curve", 0.5), ("exponential", 0.0307)]
)
def test_fades_run_from_silence_to_full_level(curve, middle):
    rising = through("fade_in", np.ones(100_001), curve=curve)
    assert rising[[0, 50_000, -1]] == pytest.approx([0, middle, 1], abs=1e-4)
    assert np.diff(rising).min() > -1e-6
    assert np.allclose(through("fade_out", np.ones(100_001), curve=curve), rising[::-1], atol=1e-6)


def test_adjustable_fade():
    out = through("adjustable_fade", np.ones(1001), start_db=-6, end_db=-26, curve="exponential")
    assert 20 * np.log10(out[[0, 500, -1]]) == pytest.approx([-6, -16, -26], abs=0.01)
    assert through("adjustable_fade", np.ones(1001), curve="linear", bend=0.5)[[0, 500, -1]] == pytest.approx(
        [1, 0.7071, 0], abs=1e-4
    )


def test_studio_fade_out_loses_its_treble_first():
    both = sine(200, 4) + sine(8000, 4)
    out = through("studio_fade_out", both)
    middle = out[2 * RATE - 2400 : 2 * RATE + 2400]
    assert tone_db(middle, 200) == pytest.approx(-26, abs=0.2)
    assert tone_db(middle, 8000) < -50
    assert np.allclose(out[:20], both[:20], atol=1e-3)
    assert out[-1] == 0


@pytest.mark.parametrize(("level_db", "expected_db"), [(-40, -40), (-20, -20.5625), (-8, -17), (0, -15)])
@pytest.mark.parametrize("detector", ["peak", "rms"])
def test_the_compressor_follows_its_curve(level_db, expected_db, detector):
    crest_db = 3.01 * (detector == "rms")
    out = through("compressor", sine(997, 1, level_db + crest_db), threshold_db=-20, ratio=4, detector=detector)
    assert tone_db(out[RATE // 2 :], 997) - crest_db == pytest.approx(expected_db, abs=0.06)


def test_the_compressor_keeps_its_times_and_the_balance():
    steps = np.repeat([0.01, 1, 0.01], RATE) * np.array([[1], [0.1]])
    out = through("compressor", steps, threshold_db=-20, ratio=2, attack_ms=20, release_ms=300, makeup_db=3)
    gains_db = 20 * np.log10(out / steps) - 3
    assert gains_db[0, RATE + 960] == pytest.approx(-10 * (1 - 1 / np.e), abs=0.15)
    assert gains_db[0, 2 * RATE + 15_360] == pytest.approx(-10 / np.e, abs=0.1)
    assert np.allclose(gains_db[0], gains_db[1], atol=1e-4)


HARD_TO_LIMIT = {
    "between samples": lambda: sine(RATE / 4, 1, 3, degrees=45),
    "bass": lambda: sine(35, 1, 12),
    "noise": lambda: filtered(noise(3, -3), lambda hz: hz < 20_000),
    "white noise": lambda: noise(3, -3),
    "square": lambda: np.sign(sine(1234, 1)),
    "spikes": lambda: 8.0 * (np.arange(RATE) % 9001 == 0),
    "drums": lambda: 4 * read_audio(SAMPLES / "loop_amen.flac", RATE).samples,
}


@pytest.mark.parametrize("preset", [{}, {"preset": "loud"}])
@pytest.mark.parametrize("name", HARD_TO_LIMIT)
def test_the_limiter_holds_the_true_peak_by_two_other_meters(name, preset, tmp_path):
    out = np.pad(
        np.atleast_2d(through("limiter", HARD_TO_LIMIT[name](), ceiling_db=-1, **preset)), ((0, 0), (99, 9999))
    )
    assert -1.8 < by_ffmpeg(saved(tmp_path / "out.wav", out))[1] <= -0.99
    assert peak_db(soxr.resample(out.T, RATE, 16 * RATE)) <= -0.99 or name in ("white noise", "square")


def test_the_limiter_leaves_quieter_audio_bit_for_bit():
    quiet = sine(440, 4, -1.1).astype(np.float32)
    assert np.array_equal(through("limiter", quiet), quiet)
    quiet[RATE] = 3
    out = through("limiter", quiet)
    assert np.array_equal(out[: RATE - 480], quiet[: RATE - 480])
    assert np.array_equal(out[3 * RATE :], quiet[3 * RATE :])


def test_the_limiter_does_not_distort_a_bass_note():
    out = through("limiter", sine(60, 2, 6))[RATE // 2 : -RATE // 2]
    assert tone_db(out, 60) == pytest.approx(-1, abs=0.05)
    assert tone_db(out, 180) < -80


def test_the_gate_is_open_for_the_whole_sound_and_shut_around_it():
    burst = np.concatenate([silence(1), sine(440, 0.5, -10), silence(1)]) + noise(2.5, -70)
    out = through("gate", burst, threshold_db=-40, reduction_db=30)
    assert snr_db(out[RATE + 16 : RATE * 3 // 2], burst[RATE + 16 : RATE * 3 // 2]) > 100
    assert [rms_db(out[: RATE // 2]), rms_db(out[2 * RATE :])] == pytest.approx([-100, -100], abs=0.2)


def test_ducking_is_down_before_the_voice_stays_down_between_words_and_comes_back():
    voice = np.concatenate([silence(2), noise(1, -40), silence(0.4), noise(1, -40)])
    gains_db = 20 * np.log10(through("duck", np.ones((2, 7 * RATE)), second=voice, reduction_db=15)[1])
    assert gains_db[2 * RATE + 100 : int(4.4 * RATE)] == pytest.approx(-15, abs=0.01)
    assert not gains_db[: int(1.7 * RATE)].any()
    assert not gains_db[6 * RATE :].any()
    with pytest.raises(SidechainError, match="control"):
        through("duck", PAIR)


def test_the_de_esser_turns_down_only_loud_treble():
    vowel, hiss = sine(300, 3, -15), np.concatenate([sine(8000, 1, -45), sine(8000, 1, -12), sine(8000, 1, -45)])
    out = through("de_esser", vowel + hiss, threshold_db=-27, ratio=3)
    during = out[int(1.2 * RATE) : int(1.8 * RATE)]
    assert tone_db(during, 8000) == pytest.approx(-12 - 12 * 2 / 3, abs=0.3)
    assert tone_db(during, 300) == pytest.approx(-15, abs=0.03)
    assert np.array_equal(out[: RATE // 2], (vowel + hiss).astype(np.float32)[: RATE // 2])


def test_the_leveller_evens_out_two_speakers_and_leaves_one_nearly_alone():
    voice, turn = reading(), 6 * 16_000
    is_quiet = np.arange(len(voice)) // turn % 2 == 1
    out = through("leveller", voice * np.where(is_quiet, gain(-14), 1), 16_000)
    changes_db = [rms_db(out[each]) - rms_db(voice[each]) for each in (is_quiet, ~is_quiet)]
    assert abs(changes_db[0] - changes_db[1]) < 3.5  # the turns change in mid-word
    assert snr_db(through("leveller", voice, 16_000), voice) > 16
