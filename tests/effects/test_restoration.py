"""Damage is added to real recordings, so that the right answer is known."""

import numpy as np
import pytest

from sidechain.audio.reader import read_audio
from sidechain.effects import apply, build_effect
from sidechain.errors import SidechainError
from tests.analysis.sounds import RATE, SAMPLES, TUNES, gain, noise, sine, times
from tests.effects.tools import in_noise, reading, rms_db, si_sdr_db, signal, snr_db, through, tone_db

VOICE = reading()


@pytest.mark.parametrize(("slope", "rate"), [(0, 16_000), (0.5, 16_000), (1, 16_000), (0.5, 44_100)])
def test_speech_in_noise_gains_3_db_from_its_own_pauses(slope, rate):
    voice = reading(rate)
    assert si_sdr_db(through("noise_reduction", in_noise(voice, 10, slope, rate), rate), voice) > 13.5


def test_noise_falls_by_what_was_asked_without_warbling():
    out = through("noise_reduction", noise(5), second=noise(0.7, seed=3), reduction_db=12)
    assert rms_db(out) == pytest.approx(-32, abs=0.3)
    powers = np.abs(np.fft.rfft(out.reshape(-1, 2000) * np.hanning(2000))) ** 2
    assert np.mean(powers**2) / np.mean(powers) ** 2 < 2.2  # 2 for Gaussian noise


def test_zero_strength_continuous_music_and_clean_speech_are_unharmed():
    noisy, tune = in_noise(VOICE, 10).astype(np.float32), read_audio(TUNES[0], RATE, start_s=20, end_s=35).samples
    assert np.array_equal(through("noise_reduction", noisy, 16_000, reduction_db=0), noisy)
    result = apply(build_effect("noise_reduction"), signal(tune))
    assert np.array_equal(result.output.samples(), tune)
    assert "no pauses" in result.notes[0]
    assert si_sdr_db(through("noise_reduction", VOICE, 16_000), VOICE) > 23


def test_too_little_noise_is_refused():
    with pytest.raises(SidechainError, match="at least"):
        through("noise_reduction", noise(1), second=noise(0.02))


@pytest.mark.parametrize(("hz", "wander_hz"), [(50, 0), (49.85, 0.04)])
def test_hum_goes_from_the_first_moment_and_the_voice_stays(hz, wander_hz):
    time_s = times(len(VOICE) / 16_000, 16_000)
    cycles = hz * time_s + wander_hz * np.sin(0.3 * time_s) / 0.3
    hum = sum(0.03 / number * np.sin(2 * np.pi * number * cycles + number) for number in (1, 2, 3, 5, 9, 21))
    left = through("hum_removal", np.pad(VOICE + hum, (20_000, 0)), 16_000)
    assert not left[:19_990].any()
    assert rms_db(left[20_000:] - VOICE) < rms_db(hum) - 23
    assert rms_db(left[20_000:24_000] - VOICE[:4000]) < rms_db(hum) - 15


def test_a_short_note_on_a_harmonic_of_the_hum_survives():
    note = np.pad(sine(120, 0.4) * np.hanning(19_200), 2 * RATE)
    out = through("hum_removal", note + sine(60, 4.4, -40) + sine(120, 4.4, -40) + noise(4.4, -70))
    assert snr_db(out, note) > 30
    assert tone_db(out[:RATE], 120) < -80


@pytest.mark.parametrize("width", [1, 3, 20])
@pytest.mark.parametrize("name", ["guit_em9", "ambi_piano"])
def test_clicks_go_and_nothing_else_changes(name, width):
    clean = read_audio(SAMPLES / f"{name}.flac", RATE).samples[0, : 2 * RATE]
    damaged, near = clean.copy(), np.zeros(len(clean), bool)
    places = [*range(9000, 60_000, 7001), 65_530]
    for number, at in enumerate(places):
        damaged[at : at + width] += 0.4 * (-1) ** number * np.exp(-3 * np.arange(width) / width)
        near[at - 20 : at + 80] = True
    out = through("click_removal", damaged)
    left = np.sort([np.abs(out - clean)[at - 20 : at + 80].max() for at in places])
    assert left[-2] < (0.12 if width > 3 else 0.004)  # a long click on a pluck is taken for part of it
    assert np.array_equal(out[~near], clean[~near])


@pytest.mark.parametrize("name", ["loop_amen_full", "loop_tabla", "loop_mika", "speech"])
def test_drums_and_consonants_are_not_taken_for_clicks(name):
    sound = read_audio(SAMPLES / f"{name}.flac") if name != "speech" else None
    clean, rate = (sound.samples, sound.sample_rate) if sound else (VOICE, 16_000)
    assert snr_db(through("click_removal", clean, rate), clean) > 45


@pytest.mark.parametrize(("over_db", "gain_db"), [(6, 12), (12, 7)])
def test_clipped_speech_is_rebuilt_even_after_it_was_turned_down(over_db, gain_db):
    ceiling = np.abs(VOICE).max() * gain(-over_db)
    clipped = VOICE.clip(-ceiling, 0.9 * ceiling).astype(np.float32)
    out = through("clip_fix", clipped, 16_000)
    assert snr_db(out, VOICE) > snr_db(clipped, VOICE) + gain_db
    whole = np.abs(VOICE) < 0.89 * ceiling
    assert np.array_equal(out[whole], clipped[whole])


def test_round_peaks_are_not_taken_for_clipping():
    bass = np.rint(sine(40, 1, -12) * 32_768) / 32_768
    assert np.array_equal(through("clip_fix", bass), bass)
    assert np.array_equal(through("clip_fix", VOICE, 16_000), VOICE)


@pytest.mark.parametrize(("frames", "least_db"), [(20, 40), (128, 30), (1000, 12)])
def test_repair_redraws_a_dropout(frames, least_db):
    chord = sine(220, 1) + sine(331, 1) + sine(1234, 1, -30)
    before, after = signal(chord[:20_000]), signal(chord[20_000 + frames :])
    out = apply(build_effect("repair"), signal(np.ones(frames)), before=before, after=after).output.samples()[0]
    assert snr_db(out, chord[20_000 : 20_000 + frames]) > least_db


def test_repair_says_what_it_needs():
    with pytest.raises(SidechainError, match="Narrow it"):
        through("repair", noise(1))
    with pytest.raises(SidechainError, match="around the range"):
        through("repair", noise(0.01))
