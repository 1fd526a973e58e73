"""The cases of EBU Tech 3341 and 3342, and real music against ffmpeg's meter."""

import re
import subprocess

import numpy as np
import pytest

from sidechain.analysis.analyzer import measure
from sidechain.analysis.report import analyze
from tests.analysis.sounds import RATE, READINGS, SAMPLES, TUNES, audio, measured, noise, silence, sine, times


def steps(*seconds_and_levels, rate=RATE):
    return [np.concatenate([sine(1000, seconds, level, rate) for seconds, level in seconds_and_levels])] * 2


@pytest.mark.parametrize(
    ("parts", "lufs"),
    [
        ([(20, -23)], -23),
        ([(20, -33)], -33),
        ([(10, -36), (60, -23), (10, -36)], -23),
        ([(10, -72), (10, -36), (60, -23), (10, -36), (10, -72)], -23),
        ([(20, -26), (20.1, -20), (20, -26)], -23),
    ],
)
def test_integrated(parts, lufs):
    assert measured(steps(*parts), "lufs")["lufs"] == pytest.approx(lufs, abs=0.1)


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 22_050, 32_000, 44_100, 88_200, 96_000, 192_000])
def test_every_sample_rate(rate):
    found = measured(steps((4, -23), rate=rate), "loudness", rate=rate)
    assert found == pytest.approx(dict.fromkeys(found, -23) | {"lra_lu": 0}, abs=0.1)


def test_mono_is_one_channel():
    assert measured(sine(1000, 2, -20), "lufs")["lufs"] == pytest.approx(-23, abs=0.1)


@pytest.mark.parametrize("lfe", [[], [sine(60, 5, -3)]])
def test_surround(lfe):
    front, centre, rear = (sine(1000, 5, level) for level in (-28, -24, -30))
    assert measured([front, front, centre, *lfe, rear, rear], "lufs")["lufs"] == pytest.approx(-23, abs=0.1)


@pytest.mark.parametrize(
    ("key", "lead_s", "tone_s"), [("max_short_term_lufs", 0.15, 3), ("max_momentary_lufs", 0.02, 0.4)]
)
def test_largest_window_wherever_it_starts(key, lead_s, tone_s):
    for i in range(20):
        signal = np.concatenate([silence(lead_s * i), sine(1000, tone_s, -23), silence(i % 2)])
        assert measured([signal, signal], key)[key] == pytest.approx(-23, abs=0.1)


@pytest.mark.parametrize(
    ("levels", "lu"), [((-20, -30), 10), ((-20, -15), 5), ((-40, -20), 20), ((-50, -35, -20, -35, -50), 15)]
)
def test_range(levels, lu):
    assert measured(steps(*((20, level) for level in levels)), "lra_lu")["lra_lu"] == pytest.approx(lu, abs=0.2)


@pytest.mark.parametrize(
    ("amplitude", "divisor", "degrees"), [(0.5, 4, 0), (0.5, 4, 45), (0.5, 6, 60), (0.5, 8, 67.5), (1.41, 4, 45)]
)
def test_true_peak(amplitude, divisor, degrees):
    peak_db = 20 * np.log10(amplitude)
    fades = np.minimum(1, np.minimum(times(1), times(1)[::-1]) / 0.01)
    tone = sine(RATE / divisor, 1, peak_db, degrees=degrees) * fades
    assert measured([tone, tone], "true_peak_db")["true_peak_db"] == pytest.approx(peak_db, abs=0.05)


@pytest.mark.parametrize("at", [300.25, 32_760.5, 32_767.5, 32_768.75, 40_000.5])
def test_true_peak_between_samples_and_blocks(at):
    distance = np.arange(RATE) - at
    pulse = 0.5 * np.sinc(0.8 * distance) * np.exp(-((distance / 40) ** 2))
    assert measured([silence(1), pulse], "true_peak_db")["true_peak_db"] == pytest.approx(-6.02, abs=0.03)


@pytest.mark.parametrize(
    ("samples", "key", "reason"),
    [
        (silence(5), "lufs", "silent"),
        (sine(1000, 0.39), "lufs", "too short"),
        (sine(1000, 2.9), "lra_lu", "too short"),
        (noise(1, -85), "lufs", "-70 LUFS"),
    ],
)
def test_null_has_its_reason(samples, key, reason):
    analysis = measure(audio(samples), [key])
    assert analysis.measurement[key] is None
    assert reason in analysis.reasons[key]


@pytest.mark.parametrize("file", [TUNES[2], READINGS[0], SAMPLES / "loop_tabla.flac"], ids=lambda file: file.name)
def test_real_recordings_agree_with_ffmpeg(file):
    meter = ["-af", "ebur128=peak=true:metadata=1:framelog=verbose,ametadata=print:file=-", "-f", "null", "-"]
    printed = subprocess.run(["ffmpeg", "-v", "error", "-i", file, *meter], capture_output=True, text=True).stdout
    theirs = {key: float(value) for key, value in re.findall(r"lavfi\.r128\.(\S+)=(\S+)", printed)}
    ours = analyze(file, ["loudness"])
    assert ours.measurement["lufs"] == pytest.approx(theirs["I"], abs=0.1)
    peak = max(value for key, value in theirs.items() if key.startswith("true_peak"))
    assert ours.measurement["true_peak_db"] == pytest.approx(20 * np.log10(peak), abs=0.15)
    if ours.duration_s > 60:
        assert ours.measurement["lra_lu"] == pytest.approx(theirs["LRA"], abs=0.1)
