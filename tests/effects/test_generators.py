import numpy as np
import pytest
import scipy.signal

from sidechain.effects import build_generator, generate
from sidechain.errors import SidechainError
from tests.analysis.sounds import RATE, filtered, gain, sine, times
from tests.effects.tools import made, peak_db, rms_db, snr_db, tone_db


def test_a_tone_is_pure_even_after_ten_hours():
    assert snr_db(made("tone", 2, frequency_hz=997, peak_db=-3), sine(997, 2, -3)) > 125
    start = 36_000 * RATE
    late = generate(build_generator("tone", {"frequency_hz": 997}), start + RATE, RATE, 2).samples(start)
    assert snr_db(late, np.array([sine(997, 1, -12)] * 2)) > 120


@pytest.mark.parametrize("hz", [100, 3001])
@pytest.mark.parametrize(
    ("waveform", "size"),
    [
        ("sawtooth", lambda n: 2 / np.pi / n * (-1) ** (n + 1)),
        ("square", lambda n: 4 / np.pi / n * (n % 2)),
        ("triangle", lambda n: 8 / np.pi**2 / n**2 * (n % 2) * (-1) ** (n // 2)),
    ],
)
def test_waves_are_their_fourier_series_with_no_aliases(waveform, size, hz):
    expected = sum(size(n) * sine(n * hz, 1, -12) for n in range(1, 17_000 // hz + 1))
    out = filtered(made("tone", 1, frequency_hz=hz, waveform=waveform), lambda at: at <= 17_000)
    assert snr_db(out, expected) > 65


@pytest.mark.parametrize("sweep", ["linear", "logarithmic"])
def test_a_chirp_nulls_against_scipys(sweep):
    expected = scipy.signal.chirp(times(3), 20, 3, 20_000, sweep, phi=-90) * np.interp(
        times(3), (0, 3), gain([-6, -20])
    )
    assert (
        snr_db(made("chirp", 3, start_hz=20, end_hz=20_000, sweep=sweep, peak_db=-6, end_peak_db=-20), expected) > 110
    )


@pytest.mark.parametrize("rate", [8000, 44_100, 96_000])
@pytest.mark.parametrize(("color", "slope_db"), [("white", 0), ("pink", -3.01), ("brown", -6.02)])
def test_noise_has_its_level_and_slope(color, slope_db, rate):
    out = made("noise", 30, rate, color=color, rms_db=-18)
    assert rms_db(out) == pytest.approx(-18, abs=0.3)
    hz, density = scipy.signal.welch(out, rate, nperseg=rate // 4)
    lows_hz = 40 * 2 ** np.arange(int(np.log2(0.4 * rate / 40)))
    levels_db = [
        10 * np.log10(np.mean((density / (hz + 1e-9) ** (slope_db / 3.01))[(hz >= low) & (hz < 2 * low)]))
        for low in lows_hz
    ]
    assert np.ptp(levels_db) < 1


def test_noise_differs_by_channel_and_seed_and_repeats():
    first, again, other = (generate(build_generator("noise", {"seed": n}), RATE, RATE, 2).samples() for n in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.abs(np.corrcoef(np.concatenate([first, other])) - np.eye(4)).max() < 0.02


def test_dtmf_dials_its_digits():
    slots = np.pad(made("dtmf", 0.7, digits="1-k #D", duty=0.5), (0, 4800)).reshape(4, 2, -1)
    for (tone, gap), pair_hz in zip(slots, [(697, 1209), (770, 1336), (941, 1477), (941, 1633)], strict=True):
        assert [tone_db(tone, hz) for hz in pair_hz] == pytest.approx([-18.02] * 2, abs=0.05)
        assert not gap.any()
    with pytest.raises(SidechainError, match="0-9"):
        made("dtmf", 1, digits="12?")
    with pytest.raises(SidechainError, match="do not fit"):
        made("dtmf", 0.01, digits="123")


def test_a_rhythm_track_is_exact_to_the_frame_and_marks_its_bars():
    out = made("rhythm_track", 20, tempo_bpm=133, beats_per_bar=3, swing=0.5)
    sounding = np.flatnonzero(out)
    onsets = sounding[np.diff(sounding, prepend=-9999) > 999] - 1
    beats = np.arange(len(onsets))
    assert np.array_equal(onsets, np.rint((beats + beats % 2 / 6) * 60 / 133 * RATE))
    assert [peak_db(out[at : at + 2000]) for at in onsets[:4]] == pytest.approx([-6, -12.02, -12.02, -6], abs=0.01)


def test_silence():
    assert np.array_equal(made("silence", 1), np.zeros(RATE))
