"""Filters and equalizers, against SciPy and their analogue prototypes."""

import numpy as np
import pytest
import scipy.signal

from tests.analysis.sounds import RATE, filtered, noise, pink, sine
from tests.effects.tools import response_db, rms_db, snr_db, through


@pytest.mark.parametrize("slope_db", [6, 12, 18, 24, 48, 96])
@pytest.mark.parametrize(("name", "hz", "rate"), [("high_pass", 10, 192_000), ("low_pass", 15_000, 44_100)])
def test_cuts_null_against_scipys_butterworth(name, hz, rate, slope_db):
    samples = noise(70_001 / rate, rate=rate)
    expected = scipy.signal.sosfilt(scipy.signal.butter(slope_db // 6, hz, name[:-5], fs=rate, output="sos"), samples)
    assert snr_db(through(name, samples, rate, frequency_hz=hz, slope_db=slope_db), expected) > 120


def test_resonance_is_the_gain_at_the_corner():
    assert response_db("low_pass", [1000], frequency_hz=1000, q=4) == pytest.approx([12.04], abs=0.01)


def test_a_linear_phase_cut_has_the_same_slope_and_keeps_the_wave():
    options = {"frequency_hz": 80, "slope_db": 24, "linear_phase": True}
    at_0, *rest = response_db("high_pass", [0, 40, 80, 160, 5000], **options)
    assert at_0 < -100
    assert rest == pytest.approx([-24.1, -3.01, -0.02, 0], abs=0.3)
    chord = sine(300, 3) + sine(450, 3)
    assert snr_db(through("high_pass", chord, **options)[RATE:-RATE], chord[RATE:-RATE]) > 55


def test_each_kind_of_band():
    def band(at_hz, **arguments):
        return response_db("parametric_eq", at_hz, bands=[{"frequency_hz": 1000, **arguments}])

    # A bell's edges, at half of its gain in dB, lie 1 / q apart.
    assert band([10, 618, 1000, 1618], gain_db=-8, q=1) == pytest.approx([0, -4, -8, -4], abs=0.05)
    assert band([10, 1000, 20_000], type="low_shelf", gain_db=6) == pytest.approx([6, 3, 0], abs=0.01)
    assert band([10, 1000, 20_000], type="high_shelf", gain_db=6) == pytest.approx([0, 3, 6], abs=0.01)
    assert band([618, 1000], type="band_pass", q=1) == pytest.approx([-3.01, 0], abs=0.05)
    assert band([100, 1000], type="high_pass") == pytest.approx([-40, -3.01], abs=0.05)
    assert band([1000], type="low_pass") == pytest.approx([-3.01], abs=0.01)


def test_notch_and_tone_controls():
    centre, edge, far = response_db("notch_filter", [200, 210.25, 2000], frequency_hz=200, q=10)
    assert centre < -80
    assert [edge, far] == pytest.approx([-3.01, 0], abs=0.05)
    tone = response_db("bass_and_treble", [10, 250, 3500, 22_000], bass_db=6, treble_db=-4)
    assert tone == pytest.approx([6, 3, -2, -4], abs=0.02)


def test_a_curve_goes_through_its_points():
    points = [{"frequency_hz": hz, "gain_db": db} for hz, db in ((4000, -6), (100, 6), (1000, 0))]
    assert response_db("curve_eq", [30, 316, 1000, 2000, 9000], points=points) == pytest.approx(
        [6, 3, 0, -3, -6], abs=0.1
    )


def test_matching_takes_on_a_references_tilt():
    reference = filtered(pink(5, seed=1), lambda hz: (np.clip(hz, 100, 10_000) / 1000) ** -0.3)
    out = through("match_eq", pink(5), second=reference)
    gaps_db = [
        rms_db(filtered(out, band)) - rms_db(filtered(reference, band))
        for band in [lambda hz, low=low: (hz > low) & (hz < 2 * low) for low in (100, 400, 1600, 6400)]
    ]
    assert np.ptp(gaps_db) < 1


def test_matching_does_not_raise_a_band_that_is_empty():
    dull = filtered(pink(5), lambda hz: np.where(hz < 4000, 1, 1e-4)) * np.hanning(5 * RATE)
    out = through("match_eq", dull, second=noise(5))
    assert rms_db(filtered(out, lambda hz: hz > 8000)) < rms_db(filtered(dull, lambda hz: hz > 8000)) + 0.5
