import numpy as np
import pytest

from sidechain.effects import build_effect, stretched
from tests.analysis.sounds import RATE, measured, noise, placed, saw, sine, times
from tests.effects.tools import reading, rms_db, signal, snr_db, strongest_hz, through, tone_db


def middle(samples):
    return samples[len(samples) // 4 : -len(samples) // 4]


def test_speed_changes_pitch_and_length_together():
    assert snr_db(middle(through("change_speed", sine(1000, 2), speed=1.25)), middle(sine(1250, 1.6))) > 90


@pytest.mark.parametrize("material", ["music", "voice"])
@pytest.mark.parametrize(("speed", "semitones"), [(0.25, 0), (0.8, 0), (1.5, 0), (6, 0), (1, 7), (1, -12), (0.7, -2.5)])
def test_tempo_and_pitch_leave_each_other_alone_and_a_tone_stays_pure(speed, semitones, material):
    out = stretched(signal(sine(330, 3)), speed=speed, semitones=semitones, material=material).samples()[0]
    hz = 330 * 2 ** (semitones / 12)
    assert len(out) == round(3 * RATE / speed)
    assert strongest_hz(middle(out)) == pytest.approx(hz, rel=1e-3)
    assert [tone_db(middle(out)[: RATE // 2], hz), rms_db(middle(out)) + 3.01] == pytest.approx([-20, -20], abs=0.15)


def test_no_change_is_no_change():
    assert np.array_equal(stretched(signal(noise(1))).samples()[0], noise(1).astype(np.float32))


def test_a_chord_keeps_its_notes_and_its_stereo_image():
    notes_hz = (110, 164.8, 277.2, 1319)
    left, right = (sum(sine(hz, 3, degrees=degrees) for hz in notes_hz) for degrees in (0, 60))
    out = through("change_tempo", np.array([left, right / 2]), speed=0.75)
    assert [tone_db(middle(out[0]), hz) for hz in notes_hz] == pytest.approx([-20] * 4, abs=0.3)
    assert np.corrcoef(middle(out[0]), middle(out[1]))[0, 1] == pytest.approx(0.5, abs=0.02)
    assert rms_db(out[0]) - rms_db(out[1]) == pytest.approx(6.02, abs=0.05)


@pytest.mark.parametrize("speed", [0.5, 0.8, 1.3])
def test_drum_hits_land_on_time_once_and_stay_sharp(speed):
    hit, starts_s = noise(0.08, -10) * np.exp(-times(0.08) / 0.01), np.arange(0.25, 3.7, 0.37)
    out = through("change_tempo", placed(hit, starts_s, 4), speed=speed, material="music")
    for due in np.rint(starts_s / speed * RATE).astype(int):
        near = out[due - 4800 : due + 4800]
        at = np.correlate(near, hit, "valid").argmax()
        assert abs(at - 4800) < 0.006 * RATE
        assert np.corrcoef(near[at : at + len(hit)], hit)[0, 1] > 0.95
        assert np.sum(near[:at] ** 2) < 0.01 * np.sum(hit**2)


def test_speech_is_spliced_and_keeps_its_level_and_timing():
    voice = reading()
    out = through("change_tempo", voice, 16_000, speed=1.25)
    assert np.array_equal(out, through("change_tempo", voice, 16_000, speed=1.25, material="voice"))
    assert rms_db(out) == pytest.approx(rms_db(voice), abs=0.3)
    levels = [
        np.sqrt(np.mean(each[: 240 * n].reshape(240, n) ** 2, axis=1)) for each, n in ((voice, 1600), (out, 1280))
    ]
    assert np.corrcoef(*levels)[0, 1] > 0.98


def test_change_pitch_transposes_a_note():
    out = through("change_pitch", saw(220, 2), semitones=5)
    assert measured(out, "pitch_hz")["pitch_hz"] == pytest.approx(293.66, abs=0.3)


def test_a_sliding_stretch_glides_and_says_where_things_went():
    options = {"start_speed": 1, "end_speed": 2, "start_semitones": -3, "end_semitones": 9}
    wave = sine(440, 6) * (np.abs(times(6) - 4.5) > 0.05)
    out = through("sliding_stretch", wave, **options)
    assert len(out) == pytest.approx(6 * RATE * np.log(2), abs=2)
    for along in (0.25, 0.5, 0.9):
        at = round(6 * RATE * np.log(1 + along))
        assert strongest_hz(out[at - 2400 : at + 2400]) == pytest.approx(440 * 2 ** (along - 0.25), rel=0.004)
    gap = round(build_effect("sliding_stretch", options).moved(0.75) * len(out))
    assert rms_db(out[gap - 200 : gap + 200]) < -45


def test_paulstretch_keeps_the_level_and_the_order_of_notes():
    out = through("paulstretch", np.concatenate([sine(400, 1), sine(900, 1)]), stretch=10)
    assert len(out) == 20 * RATE
    assert [strongest_hz(middle(half)) for half in out.reshape(2, -1)] == pytest.approx([400, 900], abs=5)
    assert rms_db(middle(through("paulstretch", noise(2), stretch=3))) == pytest.approx(-20, abs=0.3)
