import numpy as np
import pytest

from sidechain.analysis.report import analyze
from tests.analysis.sounds import SAMPLES, audio, chords, drums, measured, noise, placed, read_audio, saw, sine, times

RATE = 22_050
TICK = sine(1000, 0.03, -6, RATE) * np.exp(-times(0.03, RATE) / 0.005)
NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")


def starts(report):
    return np.array([event["start_s"] for event in report.events])


@pytest.mark.parametrize("bpm", [50, 60, 72.5, 90, 120, 133.3, 160, 174, 200])
def test_a_metronome(bpm):
    found = measured(placed(TICK, np.arange(0.1, 12, 60 / bpm), 12, RATE), "music", rate=RATE)
    assert found["tempo_bpm"] == pytest.approx(bpm, abs=0.1)
    assert found["tempo_confidence"] > 0.8


@pytest.mark.parametrize("bpm", [75, 85, 100, 128, 140, 174])
def test_tempo_and_beats_of_drums_in_opposite_phase(bpm):
    kit = drums(bpm, 12, RATE)
    report = analyze(audio([kit, -kit], RATE), ["tempo_bpm"], events=["beats"])
    assert report.measurement["tempo_bpm"] == pytest.approx(bpm, abs=0.1)
    assert starts(report) == pytest.approx(np.arange(0, 11.99, 60 / bpm), abs=0.015)


@pytest.mark.parametrize(
    ("name", "beats"), [("amen", 4), ("breakbeat", 4), ("compus", 16), ("garzul", 16), ("mika", 16), ("tabla", 16)]
)
def test_a_real_loop_lasts_whole_beats(name, beats):
    loop = read_audio(SAMPLES / f"loop_{name}.flac")
    found = measured(np.tile(loop.samples, 32 // beats), "tempo_bpm", "content_type", rate=loop.sample_rate)
    assert found == {"tempo_bpm": pytest.approx(60 * beats / loop.duration_s, abs=0.2), "content_type": "music"}


def test_random_hits_have_onsets_but_no_tempo():
    at = np.cumsum(np.random.default_rng(1).uniform(0.12, 0.9, 40))
    report = analyze(audio(placed(TICK, at, at[-1] + 1, RATE), RATE), ["music"], events=["onsets"])
    assert starts(report) == pytest.approx(at, abs=0.012)
    assert (report.measurement["tempo_bpm"], report.measurement["transient_count"]) == (None, 40)


@pytest.mark.parametrize("steady", [noise(6, rate=RATE), sine(440, 6, rate=RATE), saw(55, 6, rate=RATE)])
def test_a_steady_sound_begins_once(steady):
    assert measured(np.pad(steady, RATE), "onset_count", "tempo_bpm", rate=RATE) == {
        "onset_count": 1,
        "tempo_bpm": None,
    }


@pytest.mark.parametrize("tonic", range(12))
def test_key(tonic):
    for mode, third in (("major", 4), ("minor", 3)):
        cadence = [(48 + tonic + up, each) for up, each in ((0, third), (5, third), (7, 4), (0, third))]
        found = measured(chords(cadence, 0.8, 432 + tonic, RATE), "key", "key_confidence", rate=RATE)
        assert found["key"] == f"{NAMES[tonic]} {mode}"
        assert found["key_confidence"] > 0.7


@pytest.mark.parametrize("keyless", [noise(5, rate=RATE), sine(440, 5, rate=RATE), drums(120, 5, RATE)])
def test_no_key(keyless):
    assert measured(keyless, "key", rate=RATE)["key"] is None


def test_windows_follow_a_change():
    piece = np.concatenate([drums(100, 10, RATE), 0.1 * drums(130, 10, RATE)])
    first, second = analyze(audio(piece, RATE), window_s=10).windows
    assert (first["tempo_bpm"], second["tempo_bpm"]) == pytest.approx((100, 130), abs=0.2)
    assert (second["start_s"], second["end_s"], second["peak_db"]) == pytest.approx(
        (10, 20, first["peak_db"] - 20), abs=0.1
    )
