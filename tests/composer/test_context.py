"""Notes, chords, scales and step patterns."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidechain.composer.context import steps
from sidechain.composer.context.theory import chord, h2m, m2h, midi, pitches, scale
from sidechain.errors import SidechainError


def test_notes():
    assert (m2h(69), m2h("a5"), midi("B♭3"), midi(60.5)) == (440, 880, 58, 60.5)
    assert h2m(m2h(61)) == pytest.approx(61)
    assert pitches("C4, E4  G4") == pitches(["C4", 64, 67.0]) == [60, 64, 67]


@pytest.mark.parametrize(
    ("names", "notes"),
    [
        (["C", "Cmaj", "C major", "CM"], "C4 E4 G4"),
        (["Am7", "Amin7", "A-7", "a minor 7"], "A4 C5 E5 G5"),
        (["Bbmaj7", "B♭M7", "BbΔ7"], "Bb4 D5 F5 A5"),
        (["Bm7b5", "Bø", "Bm7(♭5)"], "B4 D5 F5 A5"),
        (["Cdim7", "C°7"], "C4 Eb4 Gb4 A4"),
        (["D/F#"], "F#3 D4 F#4 A4"),
        (["C6/9"], "C4 E4 G4 A4 D5"),
    ],
)
def test_chords_as_people_spell_them(names, notes):
    assert [chord(name) for name in names] == [pitches(notes)] * len(names)


def test_inversions_and_scales():
    assert chord("C", 3, inversion=1) == pitches("E3 G3 C4")
    assert chord("C", inversion=-1) == pitches("G3 C4 E4")
    assert scale("D4", "Dorian") == pitches("D4 E4 F4 G4 A4 B4 C5")
    assert scale("A2", "minor pentatonic", 2)[4:7] == pitches("G3 A3 C4")


@given(st.text("ABCHabm#79/(susdj ", max_size=8))
def test_any_text_is_a_chord_or_a_clear_error(name):
    try:
        notes = chord(name)
    except SidechainError:
        return
    assert notes == sorted(notes)
    assert len(notes) > 1


@given(st.text("xXo5._", min_size=1, max_size=20), st.floats(0, 0.9), st.floats(0, 20), st.integers(1, 3))
def test_hits_fall_on_their_steps(pattern, swing, jitter_ms, rounds):
    hits = list(
        steps.hits(" |".join(pattern), 1, 1 + 0.1 * rounds * len(pattern), 0.1, swing=swing, jitter_ms=jitter_ms)
    )
    places = [index for index, step in enumerate(pattern * rounds) if step not in "._"]
    expected = [1 + 0.1 * (place + swing * (place % 2)) for place in places]
    assert [hit.start_s for hit in hits] == pytest.approx(expected, abs=jitter_ms / 1000 + 1e-9)
    assert all(hit.length_s > 0 for hit in hits)


def test_jitter_spreads_hits_and_leaves_the_others_when_one_changes():
    full, thinned = ([hit.start_s for hit in steps.hits(each, 1, 9, 0.1, jitter_ms=10)] for each in ("xx", "x."))
    assert full[::2] == thinned
    late_ms = [1000 * (time_s - 1 - 0.1 * index) for index, time_s in enumerate(full)]
    assert min(late_ms) < -8
    assert max(late_ms) > 8


@given(st.integers(1, 32), st.integers(0, 32))
def test_euclid_spreads_evenly(count, spare):
    pattern = steps.euclid(count, count + spare)
    gaps = [len(gap) for gap in pattern.split("x")[1:]]
    assert (pattern[0], len(pattern), len(gaps)) == ("x", count + spare, count)
    assert max(gaps) - min(gaps) <= 1
