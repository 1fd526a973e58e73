import numpy as np
import pytest
from scipy import signal

from tests.analysis.sounds import gain, measured, noise, pink, played, saw, sine, times

RATE = 24_000


def temporal(samples):
    return {key: value for key, value in measured(samples, "temporal", rate=RATE).items() if value is not None}


def lfo(hz, seconds, phase=0.0):
    return np.sin(2 * np.pi * hz * times(seconds, RATE) + phase)


def note(seconds, hz=220, **moving):
    return saw(hz, seconds, rate=RATE, harmonics=12, **moving)


@pytest.mark.parametrize("phase", [0, 2, 4.5])
@pytest.mark.parametrize("hz", [0.5, 1.7, 6, 20])
class TestThreeCycles:
    def test_vibrato(self, hz, phase):
        found = temporal(note(3 / hz, cents=30 * lfo(hz, 3 / hz, phase)))
        assert found == {
            "vibrato_rate_hz": pytest.approx(hz, rel=0.01),
            "vibrato_depth_cents": pytest.approx(30, rel=0.05),
            "vibrato_regularity": pytest.approx(1, abs=0.05),
            "dominant_modulation": "vibrato",
        }

    def test_tremolo(self, hz, phase):
        found = temporal(note(3 / hz) * gain(3 * lfo(hz, 3 / hz, phase)))
        assert found == {
            "tremolo_rate_hz": pytest.approx(hz, rel=0.01),
            "tremolo_depth_db": pytest.approx(6, rel=0.05),
            "tremolo_regularity": pytest.approx(1, abs=0.05),
            "dominant_modulation": "tremolo",
        }

    def test_wobble(self, hz, phase):
        found = temporal(note(3 / hz, cutoff_hz=900 * 2 ** lfo(hz, 3 / hz, phase)))
        ends = [measured(note(1, cutoff_hz=each), "centroid_hz", rate=RATE)["centroid_hz"] for each in (450, 1800)]
        assert found["dominant_modulation"] == "wobble"
        assert found["wobble_rate_hz"] == pytest.approx(hz, rel=0.01)
        assert found["wobble_depth_hz"] == pytest.approx(ends[1] - ends[0], rel=0.07)


@pytest.mark.parametrize("hz", [55, 220, 1760])
def test_all_three_at_once_on_a_released_note(hz):
    tone = note(2, hz, cents=25 * lfo(6, 2), cutoff_hz=3 * hz * 2 ** lfo(2.3, 2)) * played(2, 1.5, RATE)
    found = temporal(tone * gain(4 * lfo(9, 2)))
    rates = [found[f"{kind}_rate_hz"] for kind in ("vibrato", "wobble", "tremolo")]
    assert rates == pytest.approx([6, 2.3, 9], rel=0.02)
    assert (found["vibrato_depth_cents"], found["tremolo_depth_db"]) == pytest.approx((25, 8), rel=0.1)


def test_opposite_phase_tremolo_has_its_true_rate():
    found = temporal([note(2) * (1 + side * 0.5 * lfo(4, 2)) for side in (1, -1)])
    assert (found["tremolo_rate_hz"], found["tremolo_depth_db"]) == pytest.approx((4, 9.54), rel=0.02)


@pytest.mark.parametrize("width", [0.5, 1, "square"])
@pytest.mark.parametrize("carrier", [note(2), noise(2, rate=RATE)], ids=["tone", "noise"])
def test_other_shapes_and_carriers(carrier, width):
    phase = 2 * np.pi * 3 * times(2, RATE)
    found = temporal(carrier * gain(6 * (signal.square(phase) if width == "square" else signal.sawtooth(phase, width))))
    assert found["dominant_modulation"] == "tremolo"
    assert found["tremolo_rate_hz"] == pytest.approx(3, rel=0.02)
    assert found["tremolo_depth_db"] == pytest.approx(12, rel=0.12)


@pytest.mark.parametrize("cents", [5, 100, 400])
def test_vibrato_of_any_depth(cents):
    found = temporal(note(2, cents=cents * lfo(5, 2)))
    assert found["dominant_modulation"] == "vibrato"
    assert found["vibrato_depth_cents"] == pytest.approx(cents, rel=0.05)


def test_vibrato_on_a_plucked_note():
    found = temporal(note(2, cents=20 * lfo(5, 2)) * gain(-40 * times(2, RATE)))
    assert (found["vibrato_rate_hz"], found["vibrato_depth_cents"]) == pytest.approx((5, 20), rel=0.02)


def test_a_deep_sweep_is_a_wobble_though_it_moves_level_and_pitch_too():
    cutoff_hz = 500 * 2 ** (2.5 * lfo(5, 2))
    poles = [1 + 1j * number * 220 / cutoff_hz for number in range(1, 30)]
    tone = sum((np.exp(2j * np.pi * n * 220 * times(2, RATE)) / pole**4).imag / n for n, pole in enumerate(poles, 1))
    found = temporal(0.2 * tone)
    assert {"vibrato_rate_hz", "tremolo_rate_hz"} < found.keys()
    assert (found["dominant_modulation"], found["wobble_rate_hz"]) == ("wobble", pytest.approx(5, rel=0.02))


def test_an_uneven_vibrato_is_less_regular():
    wandering = np.sin(2 * np.pi * 5.5 * times(4, RATE) + 0.8 * lfo(1.1, 4))
    assert 0.5 < temporal(note(4, cents=40 * wandering))["vibrato_regularity"] < 0.9


@pytest.mark.parametrize(
    "steady",
    [
        sine(440, 2, rate=RATE),
        note(2, 41) * played(2, 1.5, RATE),
        note(2, cutoff_hz=300 + 3000 * np.exp(-times(2, RATE) / 0.2)) * played(2, 1, RATE),
        note(2) * np.exp(-4 * np.maximum(times(2, RATE) - 0.3, 0)),
        note(2, cents=400 * times(2, RATE)),
        note(2) * np.exp(-3 * times(2, RATE)),
        0.3 * signal.sawtooth(2 * np.pi * 441.3 * times(2, RATE)),
        *(make(seconds, rate=RATE, seed=seed) for make in (noise, pink) for seconds in (0.5, 2) for seed in range(3)),
    ],
)
def test_steady_sounds_and_single_sweeps_have_none(steady):
    assert temporal(steady) == {}


def test_a_thump_at_the_onset_does_not_hide_vibrato():
    moment = times(2, RATE)
    found = temporal(note(2, cents=10 * lfo(6, 2) - 700 * (moment < 0.025)))
    assert (found["vibrato_rate_hz"], found["vibrato_depth_cents"]) == pytest.approx((6, 10), rel=0.05)
