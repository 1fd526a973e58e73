"""Echo, reverb, modulation and distortion, against theory."""

import numpy as np
import pytest
import scipy.signal

from sidechain.effects import apply, build_effect
from tests.analysis.sounds import RATE, filtered, gain, noise, sine, times
from tests.effects.tools import impulse, response_db, rms_db, signal, snr_db, through, tone_db


def decay_s(answer, low_hz, high_hz):
    band = scipy.signal.sosfilt(scipy.signal.butter(4, (low_hz, high_hz), "band", fs=RATE, output="sos"), answer)
    left_db = 10 * np.log10(np.cumsum(band[::-1] ** 2)[::-1] / np.sum(band**2) + 1e-30)
    return 2 * (np.argmax(left_db < -35) - np.argmax(left_db < -5)) / RATE


def test_echoes_come_on_time_and_their_tail_is_whole():
    effect = build_effect("echo", {"delay_ms": 250, "feedback": 0.5, "level_db": -6})
    result = apply(effect, signal(impulse(0.01)), tail=True)
    out = result.output.samples()[0]
    assert result.tail_frames == len(out) - 480
    assert np.flatnonzero(out).tolist() == list(range(0, len(out), 12_000))
    assert out[::12_000] == pytest.approx([1, *gain(-6) * 0.5 ** np.arange(13)], rel=1e-5)


@pytest.mark.parametrize(("asked_s", "size"), [(0.4, 0.1), (1.6, 0.5), (5, 1)])
def test_reverb_decays_as_asked_at_about_the_level_of_its_input(asked_s, size):
    options = {"decay_s": asked_s, "size": size, "mix": 1, "tail": True}
    answer = through("reverb", impulse(0.01), damping=0.5, **options)
    assert decay_s(answer, 200, 600) == pytest.approx(asked_s, rel=0.1)
    assert decay_s(answer, 4700, 5300) == pytest.approx(asked_s / 2, rel=0.15)
    assert rms_db(answer[-480:]) < rms_db(answer[: RATE // 5]) - 65
    assert 10 * np.log10(np.sum(through("reverb", impulse(0.01), damping=0, **options) ** 2)) == pytest.approx(
        0, abs=1.5
    )


def test_reverb_is_dense_wide_and_balanced_and_waits_for_its_pre_delay():
    left, right = through("reverb", np.array([impulse(1)] * 2), mix=1, pre_delay_ms=50)
    assert np.abs(left[: RATE // 20]).max() < 1e-12
    assert abs(np.corrcoef(left, right)[0, 1]) < 0.1
    assert rms_db(left) == pytest.approx(rms_db(right), abs=1)
    late = left[RATE // 4 : RATE // 4 + 2400]
    assert np.mean(np.abs(late) > late.std()) == pytest.approx(0.317, abs=0.04)  # as for Gaussian noise
    assert np.allclose(*through("reverb", np.array([impulse(1)] * 2), mix=1, width=0), atol=1e-7)


def test_tremolo():
    expected = 1 - 0.8 * np.sin(np.pi * 4 * times(2)) ** 2
    assert np.allclose(through("tremolo", np.ones(2 * RATE), rate_hz=4, depth=0.8), expected, atol=1e-4)
    square = through("tremolo", np.ones(RATE), waveform="square", depth=1)
    assert np.mean(square == 0) == pytest.approx(0.485, abs=0.01)
    assert np.abs(np.diff(square)).max() < 0.01


def test_vibrato_swings_by_its_depth_at_its_rate():
    phases = np.unwrap(np.angle(scipy.signal.hilbert(through("vibrato", sine(1000, 3), rate_hz=6, depth_cents=40))))
    cents = 1200 * np.log2(np.diff(phases)[RATE : 2 * RATE] * RATE / (2 * np.pi * 1000))
    assert gain(tone_db(cents, 6)) == pytest.approx(40, abs=0.2)


def test_a_chorus_voice_is_the_input_on_a_moving_delay():
    out = through("chorus", sine(700, 2), voices=1, rate_hz=1, depth_ms=3, delay_ms=20, mix=0.4)
    delayed = 0.1 * np.sin(2 * np.pi * 700 * (times(2) - 0.02 + 0.003 * np.sin(2 * np.pi * times(2))))
    assert snr_db(out[RATE:], (0.6 * sine(700, 2) + 0.4 * delayed)[RATE:]) > 75


def test_a_phasers_notches_lie_where_its_stages_turn_half_a_circle():
    still = {"low_hz": 500, "high_hz": 500, "feedback": 0, "stages": 4}
    notches_hz = RATE / np.pi * np.arctan(np.tan(np.pi * 500 / RATE) * np.tan([np.pi / 8, 3 * np.pi / 8]))
    assert max(response_db("phaser", notches_hz, **still)) < -50
    assert response_db("phaser", [500], **still) == pytest.approx([0], abs=0.01)


@pytest.mark.parametrize(("name", "extreme"), [("wah", np.argmax), ("phaser", np.argmin)])
def test_sweeps_pass_a_tone_when_their_wave_says(name, extreme):
    options = {"stages": 2, "feedback": 0} if name == "phaser" else {"q": 9, "mix": 1}
    out = through(name, sine(2000, 1), rate_hz=0.25, low_hz=250, high_hz=4000, **options)
    levels = [rms_db(each) for each in out.reshape(100, -1)]
    assert extreme(levels) == pytest.approx(33, abs=1)  # an octave of two above the middle: a twelfth of a cycle


def test_a_still_wah_is_a_band_pass():
    peak, edge = response_db("wah", [1000, 1132.75], low_hz=1000, high_hz=1000, q=4, mix=1)
    assert [peak, edge] == pytest.approx([6.02, 3.01], abs=0.05)


@pytest.mark.parametrize(("shape", "curve"), [("soft", np.tanh), ("fold", np.sin), ("hard", lambda x: x.clip(-1, 1))])
def test_distortion_follows_its_curve_with_no_delay(shape, curve):
    out = through("distortion", sine(100, 1, -6), drive_db=18, output_db=-3, shape=shape)
    assert snr_db(out[99:-99], gain(-3) * curve(sine(100, 1, 12))[99:-99]) > 55


def test_distortion_hardly_aliases_and_only_the_tube_has_even_harmonics():
    soft, tube = (through("distortion", sine(5000, 1, -6), drive_db=18, shape=each) for each in ("soft", "tube"))
    assert tone_db(soft, 13_000) < tone_db(np.tanh(sine(5000, 1, 12)) / 2, 13_000) - 35
    assert tone_db(soft, 10_000) < -90 < -40 < tone_db(tube, 10_000)
    assert abs(tube[RATE // 2 :].mean()) < 1e-4


def test_gentle_distortion_keeps_the_treble():
    quiet = filtered(noise(1, -60), lambda hz: hz < 18_000)
    assert snr_db(through("distortion", quiet, drive_db=0, output_db=0)[99:-99], quiet[99:-99]) > 50


def test_bitcrush():
    out = through("bitcrush", noise(1), bits=6, hold=3)
    assert np.array_equal(out, np.repeat(np.rint(noise(1)[::3].astype(np.float32) * 32) / 32, 3))
