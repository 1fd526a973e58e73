import numpy as np
import pytest
from scipy import signal

from sidechain.analysis.response import frequency_response
from tests.analysis.sounds import (
    RATE,
    SAMPLES,
    audio,
    filtered,
    gain,
    measured,
    noise,
    played,
    read_audio,
    saw,
    silence,
    sine,
    times,
)

BANDS = ("low_db", "mid_db", "high_db")


@pytest.mark.parametrize("rate", [16_000, 44_100, 192_000])
@pytest.mark.parametrize(("hz", "band"), [(40, 0), (150, 0), (260, 1), (1900, 1), (2100, 2), (7000, 2)])
def test_a_sine_reads_its_level_in_its_band_and_its_frequency(hz, band, rate):
    found = measured(sine(hz, 1, -10, rate, degrees=70), *BANDS, "centroid_hz", "rolloff_hz", rate=rate)
    levels = [found[key] for key in BANDS]
    assert levels.pop(band) == pytest.approx(-13.01, abs=0.06)
    assert max(levels) < -35
    assert found["centroid_hz"] == pytest.approx(hz, rel=0.01, abs=3)
    assert found["rolloff_hz"] == pytest.approx(hz, abs=20)


@pytest.mark.parametrize("at", [0, 1000, 30_000, RATE - 1])
def test_every_moment_counts_the_same(at):
    found = measured(0.5 * (np.arange(RATE) == at), *BANDS, "rms_db", "centroid_hz")
    assert sum(gain(found[key]) ** 2 for key in BANDS) == pytest.approx(gain(found["rms_db"]) ** 2, rel=0.01)
    assert found["centroid_hz"] == pytest.approx(RATE / 4, rel=0.01)


def test_white_noise():
    found = measured(noise(10), "timbre")
    assert [found[key] for key in BANDS] == pytest.approx(-20 + 10 * np.log10([200, 1800, 22_000]) - 43.8, abs=0.3)
    assert (found["centroid_hz"], found["rolloff_hz"]) == pytest.approx((12_000, 20_400), rel=0.01)
    assert found["flatness"] > 0.98 > 0.001 > measured(sine(440, 1), "flatness")["flatness"]


def test_dc_and_dither_do_not_move_the_centroid():
    tone = np.rint(sine(1000, 2, -20) * 32768 + noise(2, -6)) / 32768 + 0.05
    assert measured(tone, "centroid_hz")["centroid_hz"] == pytest.approx(1000, rel=0.02)


def test_the_centroid_follows_a_cutoff_smoothly():
    cutoffs = np.geomspace(1000, 1100, 12)
    slopes = np.diff(
        [measured(saw(110, 1, cutoff_hz=hz) * played(1, 0.7), "centroid_hz")["centroid_hz"] for hz in cutoffs]
    )
    assert slopes.min() > 0.9 * slopes.max() > 0


@pytest.mark.parametrize(
    ("right", "width", "correlation", "loss_db"),
    [(noise(4), 0, 1, 0), (noise(4, seed=1), 0.5, 0, 3), (-noise(4), 1, -1, 60)],
)
def test_stereo(right, width, correlation, loss_db):
    found = measured([noise(4), right], "stereo", "silent", "rms_db", "centroid_hz")
    expected = {"stereo_width": width, "bass_width": width, "correlation": correlation, "mono_loss_db": loss_db}
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=0.04)
    assert not found["silent"]
    assert (found["rms_db"], found["centroid_hz"]) == pytest.approx((-20, 12_000), rel=0.01)


def test_mono_bass_under_wide_highs():
    highs = filtered(noise(2), lambda hz: hz > 400)
    found = measured([sine(60, 2) + highs, sine(60, 2) - highs], "stereo")
    assert found["bass_width"] < 0.01 < 0.5 < found["stereo_width"]


@pytest.mark.parametrize("rate", [16_000, 44_100, 96_000])
@pytest.mark.parametrize("hz", [40, 61.7, 110, 440, 1234, 2637, 4000])
def test_pitch(hz, rate):
    bright = saw(hz, 0.5, rate=rate, harmonics=60)
    for tone in (sine(hz, 0.5, rate=rate), bright + noise(0.5, -40, rate), [bright, -bright]):
        assert 1200 * np.log2(measured(tone, "pitch_hz", rate=rate)["pitch_hz"] / hz) == pytest.approx(0, abs=1)


@pytest.mark.parametrize(
    "tone",
    [
        sine(220, 1) + sine(330, 1) + sine(440, 1),
        sine(110, 1, -34) + sine(220, 1, -14),
        filtered(saw(110, 1), lambda hz: 1 / np.abs(1 - (hz / 880) ** 2 + 1j * hz / 880 / 25)),
        np.concatenate([silence(1.5), saw(110, 0.3) * played(0.3, 0.1), silence(1)]),
    ],
    ids=["no fundamental", "weak fundamental", "resonant filter", "short and late"],
)
def test_hard_pitches(tone):
    assert measured(tone, "pitch_hz", "pitch_note") == {"pitch_hz": pytest.approx(110, rel=0.002), "pitch_note": "A2"}


@pytest.mark.parametrize("name", ["bass_hard_c", "bass_thick_c", "bass_voxy_c", "bass_woodsy_c", "bass_dnb_f"])
def test_real_notes_are_those_in_their_names(name):
    sample = read_audio(SAMPLES / f"{name}.flac")
    assert (
        measured(sample.samples, "pitch_note", rate=sample.sample_rate)["pitch_note"][:2].rstrip("123")
        == name[-1].upper()
    )


def test_noise_has_no_pitch():
    assert measured(noise(1), "pitch_hz", "thd_percent") == {"pitch_hz": None, "thd_percent": None}


@pytest.mark.parametrize("hz", [50, 997, 5000])
def test_harmonic_distortion(hz):
    assert measured(sine(hz, 1), "thd_percent")["thd_percent"] < 0.001
    distorted = sine(hz, 1, -20) + 0.03 * sine(2 * hz, 1, -20) + 0.04 * sine(3 * hz, 1, -20)
    assert measured(distorted, "thd_percent")["thd_percent"] == pytest.approx(5, rel=0.01)


@pytest.mark.parametrize("attack_s", [0.02, 0.1, 0.8])
@pytest.mark.parametrize(("carrier", "tolerance"), [(sine(440, 2), 0.02), (saw(110, 2), 0.1), (noise(2), 0.15)])
def test_attack_and_decay(carrier, tolerance, attack_s):
    envelope = np.minimum(1, times(2) / attack_s) * np.exp(-np.maximum(times(2) - 1, 0) / 0.1)
    found = measured(np.concatenate([silence(0.3), carrier * envelope]), "attack_ms", "decay_ms")
    assert found == pytest.approx(
        {"attack_ms": 800 * attack_s, "decay_ms": 100 * np.log(9)}, rel=tolerance, abs=40 * tolerance
    )


@pytest.mark.parametrize("rt60_s", [0.25, 0.8, 4])
@pytest.mark.parametrize("held_s", [0, 0.5])
def test_reverb_time_of_an_impulse_or_an_interrupted_noise(rt60_s, held_s):
    tail = noise(2.5) * gain(-60 * np.maximum(times(2.5) - held_s, 0) / rt60_s) + noise(2.5, -75, seed=1)
    tail[0] += not held_s
    assert measured(tail, "rt60_s")["rt60_s"] == pytest.approx(rt60_s, rel=0.05)


def test_a_held_tone_has_no_decay():
    assert measured(sine(440, 1), "decay_ms", "rt60_s") == {"decay_ms": None, "rt60_s": None}


@pytest.mark.parametrize(
    "dry", [noise(2), 1.0 * (times(2) == 0), signal.chirp(times(2), 15, 2, 23_000, "logarithmic", phi=-90)]
)
def test_frequency_response(dry):
    b, a = signal.butter(2, 1000, fs=RATE)
    rows = frequency_response(audio(dry), audio([signal.lfilter(b, a, dry)] * 2))
    hz = [row["frequency_hz"] for row in rows]
    assert (hz[0], hz[-1]) == (19.7, 20_200)
    expected = 20 * np.log10(np.abs(signal.freqz(b, a, hz, fs=RATE)[1]))
    assert [row["gain_db"] for row in rows[:-1]] == pytest.approx(expected[:-1], abs=0.3)


def test_no_response_where_there_was_no_input():
    rows = frequency_response(audio(sine(1000, 2)), audio(sine(1000, 2, -26)))
    gains = {row["frequency_hz"]: row["gain_db"] for row in rows}
    assert (gains[1000], gains[8000]) == (pytest.approx(-6), None)
