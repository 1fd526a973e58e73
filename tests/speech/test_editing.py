from itertools import pairwise

import numpy as np
import pytest
import soundfile

from sidechain import speech
from sidechain.editor import Project
from sidechain.speech import recognition
from tests.speech.recordings import CLIPS, FILES, RATE, errors, talk, terms
from tests.support.client import ToolError

SAID = [CLIPS[FILES[number]] for number in (1, 2, 4)]


@pytest.fixture(scope="module")
def show(server, tmp_path_factory):
    """The samples, and where the three sentences lie."""
    path = tmp_path_factory.mktemp("show") / "show.wav"
    spans = talk(path, [1, 2, 4], 2)
    server.open_project(path=path)
    return soundfile.read(path)[0], spans


def exported(server, path):
    """And undone, for the next test."""
    server.export_audio(output_file=path)
    server.undo()
    return soundfile.read(path)[0]


def test_a_sentence_is_cut_in_the_pauses_around_it(server, show, tmp_path):
    samples, spans = show
    reply = server.edit_by_text(cut=["unless to be ... be ill disposed"])
    (cut,) = reply["cuts"]
    assert spans[0][1] < cut["start_s"] < spans[1][0] + 0.2
    assert spans[1][1] - 0.25 < cut["end_s"] < spans[2][0]
    after = exported(server, tmp_path / "after.wav")
    assert (len(samples) - len(after)) / RATE == pytest.approx(reply["removed_s"], abs=0.001)
    head, tail = round(spans[0][1] * RATE), len(samples) - round(spans[2][0] * RATE)
    assert np.array_equal(after[:head], samples[:head])
    assert np.array_equal(after[-tail:], samples[-tail:])


def test_a_phrase_inside_a_sentence_is_cut_and_its_neighbours_stay(server, show, tmp_path):
    (cut,) = server.edit_by_text(cut=["Cold-hearted and rather"])["cuts"]
    exported(server, tmp_path / "after.wav")
    heard = server.transcribe(path=tmp_path / "after.wav")["text"]
    assert "to be rather selfish is" in " ".join(terms(heard))
    assert errors(" ".join(SAID).replace("cold hearted and rather ", ""), heard) <= 2
    # Where PocketSphinx's forced alignment has these words begin and end in their clip.
    assert np.array([cut["start_s"], cut["end_s"]]) - show[1][1][0] == pytest.approx([1.22, 2.78], abs=0.08)


def test_a_phrase_must_be_there_and_be_the_only_one(server, show):
    with pytest.raises(ToolError, match=r"said 2 times"):
        server.edit_by_text(cut=["rather"])
    with pytest.raises(ToolError, match=r"not heard\. Nearest: 'young man"):
        server.edit_by_text(cut=["young men"])
    both = server.edit_by_text(cut=["rather", "um"], every=True, dry_run=True)
    assert both["duration_s"] == pytest.approx(len(show[0]) / RATE)
    first, second = both["cuts"]
    assert server.edit_by_text(cut=["rather"], start_s=first["end_s"], dry_run=True)["cuts"] == [second]


def test_pauses_are_shortened_and_no_speech_is_lost(server, show, tmp_path):
    samples, spans = show
    cuts = server.edit_by_text(max_pause_s=0.6)["cuts"]
    assert len(cuts) == 2
    for cut, before, following in zip(cuts, spans, spans[1:], strict=False):
        assert before[1] - 0.15 < cut["start_s"] < cut["end_s"] < following[0] + 0.15
        assert cut["end_s"] - cut["start_s"] > 1.5
    after = exported(server, tmp_path / "after.wav")
    assert np.sum(after**2) == pytest.approx(np.sum(samples**2), rel=0.005)


def test_the_pause_that_a_cut_leaves_is_shortened_too(server, show):
    reply = server.edit_by_text(cut=[SAID[1]], max_pause_s=0.6)
    words = server.transcribe(by="words")["segments"]
    server.undo()
    assert reply["removed_s"] > 8.5
    assert max(b["start_s"] - a["end_s"] for a, b in pairwise(words)) == pytest.approx(0.6, abs=0.01)


def test_labels_by_sentence_and_by_word(server, show):
    for unit, track in (("sentences", "Transcript"), ("words", "Words")):
        reply = server.transcribe(labels=unit, by=unit)
        labels = server.get_project(show="labels")["labels"]
        server.undo()
        assert reply["label_track"] == track
        assert [(each["start_s"], each["text"]) for each in labels] == [
            (each["start_s"], each["text"]) for each in reply["segments"]
        ]


def test_other_tracks_stay_in_step_and_cuts_need_no_second_hearing(tmp_path, monkeypatch):
    spans = talk(tmp_path / "host.wav", [1, 4], 4)
    with Project.open(tmp_path / "host.wav") as project:
        project.edit([{"op": "import_audio", "path": str(FILES[4]), "name": "Guest", "start_s": spans[0][1] + 0.3}])
        speech.transcribe_project(project.snapshot(), ["host"], speech.Options(model="tiny"))
        monkeypatch.setattr(recognition, "recognize", None)
        guest_s = project.state.tracks[1].start_s
        (cut,) = speech.edit_by_text(project, ["young man"], tracks=["host"])
        assert project.state.tracks[1].start_s == pytest.approx(guest_s - (cut.end_s - cut.start_s))
        # The host's long pause is where the guest speaks.
        pauses = speech.edit_by_text(project, max_pause_s=0.5, tracks=["host"])
        assert sum(each.end_s - each.start_s for each in pauses) < 1
        assert "young" not in speech.transcribe_project(project.snapshot(), ["host"], speech.Options("tiny")).text
