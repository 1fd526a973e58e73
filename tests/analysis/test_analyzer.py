import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidechain.analysis import frames
from sidechain.analysis.analyzer import Analyzer, measure, rounded, summarize
from sidechain.analysis.catalog import MEASURES, RENDER_MEASURES, expand, numeric_measure
from sidechain.analysis.loudness import Loudness
from sidechain.errors import SidechainError
from tests.analysis.sounds import RATE, audio, drums, measured, noise, saw, silence, sine

MIX = audio([drums(120, 3) + saw(220, 3), drums(120, 3) + noise(3, -40)])
WHOLE = measure(MIX, ["all"]).measurement


@settings(max_examples=8)
@given(st.lists(st.integers(0, MIX.frames), max_size=30))
def test_block_sizes_change_nothing(cuts):
    analyzer, samples = Analyzer(RATE, 2, ["all"]), MIX.samples.copy()
    for block in np.split(samples, sorted(cuts), axis=1):
        before = block.copy()
        analyzer.feed(block)
        assert np.array_equal(block, before)
        block[:] = 9  # it must not be kept
    assert analyzer.finish().measurement == WHOLE


def test_each_measure_is_the_same_alone():
    assert {key: measure(MIX, [key]).measurement[key] for key in MEASURES} == WHOLE


def test_only_what_is_asked_runs():
    with pytest.raises(LookupError):
        measure(MIX, ["centroid_hz"]).meter(Loudness)


@settings(max_examples=120)
@given(
    st.sampled_from([1000, 8000, 11_025, 44_100, 192_000]),
    st.sampled_from([1, 2, 3, 6]),
    st.sampled_from([0, 1, 2, 23, 100, 700, 2048, 5000, 20_000, 40_000]),
    st.sampled_from(["noise", "offset", "first", "last", "nyquist", "tone", "burst", "one channel", "not finite"]),
    st.sampled_from([0, 1e-40, 1e-4, 0.5, 1, 1e30]),
)
@pytest.mark.filterwarnings("error")
def test_any_input_gives_plain_finite_values_or_reasons(rate, channels, length, kind, size):
    at = np.arange(length)
    random = np.random.default_rng(length).uniform(-1, 1, (channels, length))
    shapes = {"noise": random, "offset": 1, "first": at == 0, "last": at == length - 1, "nyquist": (-1) ** at}
    shapes |= {"tone": np.sin(at / 9), "burst": random * (abs(at - length / 2) < 50)}
    shapes |= {"one channel": random * (np.arange(channels) == channels - 1)[:, None]}
    shapes |= {"not finite": np.where(random > 0.9, np.nan, random)}
    analysis = measure(audio(np.broadcast_to(shapes[kind], random.shape) * size, rate), ["all"])
    for key, value in analysis.measurement.items():
        assert type(value) in (float, int, bool, str, type(None))
        assert (value is None) == (key in analysis.reasons)
        if isinstance(value, float):
            assert math.isfinite(value), key
            assert value > 0 or MEASURES[key].scale == "linear", key
    assert summarize(rounded(analysis.measurement))


def test_levels_of_a_sine():
    found = measured(sine(1000, 1, -6) + 0.01, "peak_db", "crest_db", "dc_offset")
    assert found["dc_offset"] == pytest.approx(0.01, abs=1e-5)
    assert measured(sine(1000, 1, -6), "peak_db", "rms_db", "crest_db") == pytest.approx(
        {"peak_db": -6, "rms_db": -9.01, "crest_db": 3.01}, abs=0.01
    )


def test_silence_has_no_figures():
    found = measured([silence(1)] * 2, *RENDER_MEASURES)
    assert found == dict.fromkeys(RENDER_MEASURES) | {"silent": True, "clipped": False}
    assert summarize(found) == "silent"


def test_samples_that_are_not_finite_are_counted_and_left_out():
    tone = sine(1000, 2)
    tone[[0, 48, 96]] = np.nan, np.inf, -np.inf
    found = measured(tone, "rms_db", "lufs", "centroid_hz")
    assert found == pytest.approx(measured(sine(1000, 2), "rms_db", "lufs", "centroid_hz") | {"non_finite_samples": 3})
    assert "NOT FINITE" in summarize(found)


@pytest.mark.parametrize(
    ("samples", "clipped"),
    [(sine(100, 1, 0), False), (sine(100, 1, 0.1), True), (np.clip(sine(440, 1, 3), -1, 32767 / 32768), True)],
)
def test_touching_full_scale_is_not_clipping(samples, clipped):
    assert measured(samples, "clipped")["clipped"] is clipped


@pytest.mark.parametrize("size", [16, 32, 1024, 2048])
@pytest.mark.parametrize("channels", [1, 2, 3])
def test_our_fft_is_numpys(size, channels):
    samples = np.random.default_rng(0).standard_normal((channels, 3 * size)).astype(np.float32)
    stretches = np.lib.stride_tricks.sliding_window_view(samples, size, axis=1)[:, :: size // 4] * frames.hann(size)
    expected = (np.abs(np.fft.rfft(stretches.astype(float)) / size) ** 2).sum(axis=0)
    assert frames.powers(samples, frames.hann(size), size // 4) == pytest.approx(expected, rel=1e-3)


def test_names():
    assert expand(["LUFS ", "loudness"])[:2] == ("lufs", "true_peak_db")
    assert [numeric_measure(key).scale for key in ("centroid_hz", "attack_ms", "lufs")] == ["log", "log", "linear"]
    with pytest.raises(SidechainError, match=r"Nearest: centroid_hz.*Groups: level"):
        expand(["centroid"])
    with pytest.raises(SidechainError, match="No numeric measure 'key'"):
        numeric_measure("key")


def test_measuring_imports_numpy_alone():
    program = """
import sys
import sidechain.server.tools.ears
assert "numpy" not in sys.modules
from sidechain.analysis.analyzer import Analyzer
Analyzer(48000, 2, ["all"]).finish()
assert not {"scipy", "matplotlib", "av", "soundfile"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
