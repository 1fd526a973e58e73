import numpy as np
import pytest

from sidechain.analysis.report import analyze
from tests.analysis.sounds import (
    READINGS,
    SAMPLES,
    TUNES,
    audio,
    chords,
    drums,
    measured,
    noise,
    pink,
    read_audio,
    saw,
    silence,
    sine,
    speech,
)

RATE = 16_000
SPEECH = speech()
SECONDS = len(SPEECH) / RATE
MUSIC = chords([(48, 4), (53, 4), (55, 4), (48, 4)] * 3, rate=RATE) + 0.3 * drums(120, 12, RATE)


def recording(samples):
    return measured(samples, "recording", rate=RATE)


@pytest.mark.parametrize("level_db", [-50, -43, -36])
@pytest.mark.parametrize("colour", [noise, pink])
def test_noise_floor_of_speech(colour, level_db):
    found = recording(np.pad(SPEECH + colour(SECONDS, level_db, RATE) + 0.02, (0, 2 * RATE)))
    assert found["content_type"] == "speech"
    assert found["noise_floor_db"] == pytest.approx(level_db, abs=1)
    assert found["snr_db"] == pytest.approx(-26 - level_db, abs=2.5)
    assert found["hum_hz"] is None


def test_noise_floor_in_a_real_pause_in_music():
    piece = np.concatenate([MUSIC, silence(1, RATE), MUSIC])
    assert recording(piece + noise(25, -60, RATE))["noise_floor_db"] == pytest.approx(-60, abs=1)


@pytest.mark.parametrize(
    "quiet", [0.02 * MUSIC, 0.03 * saw(147, 6, rate=RATE), sine(1000, 6, -55, RATE), 0.02 * drums(120, 6, RATE)]
)
def test_the_quietest_passage_is_not_noise(quiet):
    assert recording(np.concatenate([MUSIC, quiet, MUSIC]))["noise_floor_db"] is None


@pytest.mark.parametrize("tune", TUNES, ids=lambda tune: tune.name)
def test_real_tunes_are_music_without_noise_or_hum(tune):
    found = analyze(tune, ["recording"], start_s=10, end_s=70).measurement
    assert (found["content_type"], found["noise_floor_db"], found["hum_hz"]) == ("music", None, None)


def test_content_types():
    assert {analyze(file, ["content_type"]).measurement["content_type"] for file in READINGS} == {"speech"}
    assert recording(noise(0.45, rate=RATE) * np.linspace(1, 0, 7200) ** 4)["content_type"] == "sound"
    assert recording(pink(5, rate=RATE))["content_type"] == "noise"
    assert recording(sine(60, 5, rate=RATE) + noise(5, -50, RATE))["content_type"] == "sound"
    assert analyze(SAMPLES / "drum_tom_mid_hard.flac", ["content_type"]).measurement["content_type"] == "sound"
    assert recording(np.concatenate([MUSIC[: 6 * RATE] / 3, *[SPEECH] * 3]))["content_type"] == "speech"


@pytest.mark.parametrize(("hz", "level_db"), [(50, -30), (50.1, -52), (60, -38)])
def test_hum(hz, level_db):
    hum = sine(hz, SECONDS, level_db + 3, RATE) + sine(3 * hz, SECONDS, level_db - 12, RATE)
    found = recording(SPEECH + hum + noise(SECONDS, -65, RATE))
    assert (found["hum_hz"], found["content_type"]) == (round(hz), "speech")
    assert (found["hum_db"], found["noise_floor_db"]) == pytest.approx((level_db, level_db), abs=1.5)


@pytest.mark.parametrize(
    "music", [drums(120, 10, RATE), saw(49, 5, rate=RATE), saw(61.74, 5, rate=RATE), saw(100, 5, rate=RATE)]
)
def test_kicks_and_bass_notes_are_not_hum(music):
    assert recording(music)["hum_hz"] is None


def test_clicks_are_found_where_they_are():
    tune = read_audio(TUNES[1], start_s=40, end_s=60)
    at = np.array([1.5, 8.1915, 8.4, 16.384, 19])
    tune.samples[1, np.rint(at * tune.sample_rate).astype(int)] += 0.15
    assert [event["start_s"] for event in analyze(tune, ["peak_db"], events=["clicks"]).events] == pytest.approx(
        at, abs=0.002
    )


@pytest.mark.parametrize(
    "clean", [MUSIC, drums(120, 6, RATE), saw(41, 2, rate=RATE, harmonics=190), noise(5, rate=RATE)]
)
def test_drums_and_sawtooths_are_not_clicks(clean):
    assert recording(clean)["click_count"] == 0


@pytest.mark.parametrize("ceiling", [1, 0.4])
def test_clipping_is_found_even_when_turned_down(ceiling):
    loud = sine(220, 3, 3, RATE)
    found = recording(ceiling * np.clip(loud, -1, 1))
    assert found["clipped_samples"] == pytest.approx(np.count_nonzero(abs(loud) >= 1), rel=0.02)


@pytest.mark.parametrize(
    "clean", [np.rint(sine(30, 2, -30, RATE) * 32768) / 32768, 0.5 * np.sign(sine(110, 1, rate=RATE)), SPEECH]
)
def test_rounding_and_square_waves_are_not_clipping(clean):
    assert recording(clean)["clipped_samples"] == 0


@pytest.mark.parametrize("floor_db", [-200, -55])
def test_silences(floor_db):
    tone = saw(220, 2, rate=RATE)
    piece = np.concatenate([silence(1, RATE), tone, silence(0.2, RATE), tone, silence(1.5, RATE), tone])
    events = analyze(audio(piece + noise(8.7, floor_db, RATE), RATE), events=["silences"]).events
    assert [event[end] for event in events for end in ("start_s", "end_s")] == pytest.approx([0, 1, 5.2, 6.7], abs=0.03)
