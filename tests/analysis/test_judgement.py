import json

import numpy as np
import pytest

from sidechain import paths
from sidechain.analysis.catalog import GROUPS
from sidechain.analysis.comparison import compare
from sidechain.analysis.genres import genre_named, genre_names, make_genre
from sidechain.analysis.report import analyze
from sidechain.errors import SidechainError
from tests.analysis.sounds import TUNES, audio, filtered, gain, noise, pink, read_audio, saw, silence, sine, speech

BLUES = read_audio(TUNES[1], start_s=100, end_s=200)
RATE = BLUES.sample_rate
PART = BLUES.samples[:, 60 * RATE : 70 * RATE]


def flagged(samples, rate=RATE, **options):
    return {finding.measure: finding for finding in analyze(audio(samples, rate), **options).findings}


def test_clean_music_has_no_findings():
    assert flagged(PART) == {}


@pytest.mark.parametrize(
    ("samples", "measure", "words"),
    [
        (np.clip(PART * 4, -1, 1), "clipped", "Clipping"),
        (PART * 4, "clipped", "will clip"),
        (PART + 0.03, "dc_offset", "+3."),
        (PART * 0.03, "lufs", "Very quiet"),
        ([PART[0], -PART[0]], "correlation", "out of phase"),
        (PART * [[1], [0]], "balance_db", "right channel is silent"),
        (PART * [[0.5], [1]], "balance_db", "left channel"),
        (PART * 0, "silent", "silent"),
        (np.pad(PART, ((0, 0), (6 * RATE, 0))), "silence_s", "from 0.00 s"),
        (np.where(np.arange(10 * RATE) == 9, np.nan, PART), "non_finite_samples", "2 samples"),
    ],
)
def test_faults(samples, measure, words):
    assert words in flagged(samples)[measure].problem


def test_a_poor_voice_recording():
    voice = speech()
    seconds = len(voice) / 16_000
    found = flagged(0.5 * (voice + noise(seconds, -42, 16_000) + sine(50, seconds, -38, 16_000)), 16_000)
    assert {"hum_hz", "noise_floor_db", "lufs"} <= found.keys()
    assert "for speech" in found["lufs"].problem


def test_a_quiet_wide_trailer_is_not_judged_as_techno():
    wide = [pink(8, -26, RATE, seed) for seed in (1, 2)]
    assert {"lufs", "stereo_width", "bass_width"} <= flagged(wide, genre="techno").keys()
    assert not {"lufs", "stereo_width", "bass_width"} & flagged(wide, genre="trailer").keys()


def test_built_in_profiles_can_be_met():
    assert len(genre_names()) >= 12
    for name in genre_names():
        lows, highs = zip(*(genre_named(name).ranges[band] for band in GROUPS["bands"]), strict=True)
        assert sum(gain(lows) ** 2) < 1 < sum(gain(highs) ** 2), "the bands' shares must be able to add up to the whole"
    assert genre_named("Dub_Techno") == genre_named("dub techno")
    assert genre_named("Lo-Fi").name == "lofi"
    with pytest.raises(SidechainError, match="Choose from: techno"):
        genre_named("polka")


def test_a_profile_from_references():
    make_genre("../My Blues", [audio(PART, RATE), audio(PART * 0.7, RATE)])
    assert [file.name for file in paths.home().rglob("*.json")] == ["myblues.json"]
    assert flagged(PART * 0.8, genre="my blues") == {}
    dull = filtered(PART, lambda hz: np.where(hz > 6000, 0.2, 1), RATE)
    assert flagged(dull, genre="my blues").keys() == {"air_db"}
    for name, references, words in (("my blues", PART, "exists"), ("pop", PART, "exists"), ("x", PART * 0, "silent")):
        with pytest.raises(SidechainError, match=words):
            make_genre(name, [audio(references, RATE)])


def test_a_profile_edited_by_hand():
    file = paths.private_folder(paths.home() / "genres") / "quiet.json"
    file.write_text(
        json.dumps({"name": "quiet", "ranges": {"lufs": [-40, -30]}}, indent=2), "utf-8-sig", newline="\r\n"
    )
    assert "Loud for quiet" in flagged(PART, genre="quiet")["lufs"].problem
    file.write_text('{"name": "quiet", "ranges": {"luffs": [-40, -30]}}')
    with pytest.raises(SidechainError, match=r"quiet\.json.*luffs"):
        genre_named("quiet")


def test_level_alone_is_no_difference():
    found = compare(audio(PART * gain(-12), RATE), audio(PART, RATE))
    assert (found.similarity, found.differences, found.level_difference_db) == (1, [], -12)


def test_a_bass_boost_reads_as_that():
    scores = []
    for boost_db in (4, 10):
        heavy = filtered(PART, lambda hz, db=boost_db: np.where(hz < 200, gain(db), 1), RATE)
        found = compare(audio(heavy, RATE), audio(PART, RATE))
        largest = {each.measure: each.difference for each in found.differences[:2]}
        assert largest["bass_db"] == pytest.approx(boost_db, abs=0.3)
        assert "dB heavier" in found.differences[0].text
        scores.append(found.similarity)
    assert 0.95 > scores[0] > scores[1] > compare(audio(noise(10)), audio(PART, RATE)).similarity


def test_the_matching_excerpt_of_a_long_reference_is_used():
    found = compare(audio(PART, RATE), BLUES)
    assert (found.excerpt.of, found.excerpt.start_s) == ("reference", pytest.approx(60, abs=0.1))
    assert found.similarity > 0.97


def test_notes_differ_in_pitch():
    found = compare(audio(saw(233.08, 1)), audio(saw(220, 1, rate=RATE), RATE))
    assert "pitch 100 cents higher" in [each.text for each in found.differences]


def test_silence_cannot_be_compared():
    with pytest.raises(SidechainError, match="`reference` is silent"):
        compare(audio(noise(1)), audio(silence(1)))
