"""What needs no model."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidechain import speech
from sidechain.server import replies
from sidechain.server.tools.speech import transcribe
from sidechain.speech import Transcript, Word
from sidechain.speech.phrases import PhraseIndex
from sidechain.speech.timing import RATE, fitted
from sidechain.speech.transcript import compounded


def spoken(texts):
    return Transcript(tuple(Word(at * 0.4, at * 0.4 + 0.3, text) for at, text in enumerate(texts)), "en", "none")


@pytest.mark.parametrize(
    ("texts", "phrase", "matches"),
    [
        ([" Well,", " we'll", " dwell"], "well", [(0, 1)]),
        ([" Well,", " we'll"], "WE’LL", [(1, 2)]),
        ([" an", " ill", "-disposed", " man."], "ill disposed man", [(1, 4)]),
        ([" no", " no", " no"], "no no", [(0, 2)]),
        ([" cold-hearted"], "cold", []),
        (["今日", "は", "晴れ"], "今日は", [(0, 2)]),
        ([" Café"], "cafe\u0301", [(0, 1)]),
        ([" की", " का"], "का", [(1, 2)]),
    ],
)
def test_phrases(texts, phrase, matches):
    assert PhraseIndex(spoken(texts).words).find(phrase) == matches


def test_the_parts_of_a_word_are_joined():
    words = compounded(spoken([" a", " well", "-known", " 3", ".5", "%"]).words)
    assert [(word.text, round(word.end_s, 1)) for word in words] == [(" a", 0.3), (" well-known", 1.1), (" 3.5%", 2.3)]


def test_sentences():
    transcript = spoken([" Mr.", " J.", " Smith", " left.", " Why?", ' "Tea."', " So", " did", " I.", " Yes"])
    assert [each.text for each in transcript.segments()] == ["Mr. J. Smith left.", "Why?", '"Tea."', "So did I.", "Yes"]


@given(st.lists(st.sampled_from([" a", " Long,", " words", " End."]), max_size=150))
def test_pieces_keep_every_word_within_their_limits(texts):
    pieces = spoken(texts).pieces(30, 2.0)
    assert " ".join(each.text for each in pieces) == spoken(texts).text
    assert all(len(each.text) <= 30 and each.end_s - each.start_s <= 2.001 for each in pieces)


@given(st.sets(st.integers(0, 19)))
def test_a_transcript_follows_its_cuts(gone):
    after = spoken([f" {at}" for at in range(20)]).without([(at * 0.4, (at + 1) * 0.4) for at in sorted(gone)])
    assert after.text.split() == [str(at) for at in range(20) if at not in gone]
    assert [word.start_s for word in after.words] == pytest.approx([at * 0.4 for at in range(20 - len(gone))])


@pytest.mark.parametrize("lag_s", [-0.1, 0, 0.1])
def test_word_edges_move_onto_the_sound(lag_s):
    spans = [(0.3, 0.6), (0.63, 0.95), (1.6, 1.9), (1.93, 2.2)]
    times = np.arange(round(2.6 * RATE)) / RATE
    gains = 0.002 + sum(0.2 * ((start <= times) & (times < end)) for start, end in spans)
    samples = (gains * np.random.default_rng(0).normal(size=len(times))).astype(np.float32)
    edges = [0.0, *(end + lag_s for _, end in spans)]  # as Whisper gives them: each word swallows the pause before it
    words = fitted([Word(start, end, " word") for start, end in pairwise(edges)], samples)
    assert np.array([(word.start_s, word.end_s) for word in words]) == pytest.approx(np.array(spans), abs=0.025)


@given(st.lists(st.floats(0, 1), min_size=2, max_size=50), st.floats(0.2, 2))
def test_any_times_come_out_in_order(edges, duration_s):
    samples = np.random.default_rng(0).normal(0, 0.1, round(duration_s * RATE)).astype(np.float32)
    words = fitted([Word(start, end, " a") for start, end in pairwise(sorted(edges))], samples)
    times = [0, *(each for word in words for each in (word.start_s, word.end_s)), len(samples) / RATE]
    assert times == sorted(times)


@pytest.mark.parametrize("by", ["sentences", "words"])
def test_a_long_transcript_comes_in_pages_that_fit(monkeypatch, by):
    whole = spoken([" Some", " more", " spoken", " words."] * 600)
    monkeypatch.setattr(speech, "transcribe_file", lambda *_: whole)
    pages = [transcribe(None, path="any", by=by)]
    while "next_offset" in pages[-1]:
        pages.append(transcribe(None, path="any", by=by, offset=pages[-1]["next_offset"]))
    assert " ".join(page["text"] for page in pages) == whole.text
    assert max(len(replies.encode(page)) for page in pages) <= replies.PAGE_CHARACTERS
