import json
import shutil
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr

from sidechain import speech
from sidechain.editor.label_files import read_labels
from sidechain.errors import CancelledError, SidechainError
from sidechain.speech import recognition
from sidechain.speech.models import model_folder
from tests.speech.recordings import CLIPS, FILES, RATE, error_rate, errors, talk, terms
from tests.support.client import Server, ToolError

TINY = speech.Options(model="tiny")


@pytest.fixture(scope="module")
def long_talk(tmp_path_factory):
    """Longer than Whisper's window."""
    path = tmp_path_factory.mktemp("talk") / "talk.wav"
    return path, talk(path, range(5), 3)


def test_word_error_rate(server):
    heard = [server.transcribe(path=file, model="tiny")["text"] for file in FILES]
    assert error_rate(list(CLIPS.values()), heard) <= 0.1


def test_the_default_model(server):
    reply = server.transcribe(path=FILES[1])
    assert (reply["model"], reply["language"]) == ("openai/whisper-base", "en")
    assert errors(CLIPS[FILES[1]], reply["text"]) <= 1


def test_words_lie_in_their_clips_and_not_in_the_pauses(server, long_talk):
    words = server.transcribe(path=long_talk[0], model="tiny", by="words")["segments"]
    assert all(a["start_s"] < a["end_s"] <= b["start_s"] for a, b in pairwise(words))
    within = [
        [w for w in words if start - 0.1 <= w["start_s"] and w["end_s"] <= end + 0.1] for start, end in long_talk[1]
    ]
    assert sum(map(len, within)) == len(words)
    assert error_rate(list(CLIPS.values()), [" ".join(w["text"] for w in each) for each in within]) <= 0.1


def test_hiss_does_not_move_the_words(server, tmp_path):
    spans = talk(tmp_path / "clean.wav", [0, 4], 2)
    samples = soundfile.read(tmp_path / "clean.wav")[0]
    hiss = np.random.default_rng(3).normal(0, samples.std() / 4, len(samples))
    soundfile.write(tmp_path / "noisy.wav", samples + hiss, RATE)
    words = server.transcribe(path=tmp_path / "noisy.wav", model="tiny", by="words")["segments"]
    before, after = max(pairwise(words), key=lambda pair: pair[1]["start_s"] - pair[0]["end_s"])
    # By PocketSphinx's forced alignment of the clean clips.
    assert before["end_s"] == pytest.approx(spans[0][0] + 6.79, abs=0.15)
    assert after["start_s"] == pytest.approx(spans[1][0] + 0.21, abs=0.1)


def test_pages_join_up_and_a_phrase_is_found(server, long_talk):
    asked = {"path": long_talk[0], "model": "tiny", "by": "words"}
    first = server.transcribe(**asked, limit=25)
    rest = server.transcribe(path=long_talk[0], by="words", offset=first["next_offset"])
    assert first["segments"] + rest["segments"] == server.transcribe(**asked)["segments"]
    found = server.transcribe(**asked, find="RATHER,")["segments"]
    assert [long_talk[1][2][0] < each["start_s"] < long_talk[1][2][1] for each in found] == [True, True]


def test_a_file_is_heard_once_until_it_changes(tmp_path, monkeypatch):
    calls, recognize = [], recognition.recognize
    monkeypatch.setattr(recognition, "recognize", lambda *given: calls.append(1) or recognize(*given))
    file = shutil.copyfile(FILES[1], tmp_path / "take.wav")
    assert speech.transcribe_file(file, TINY) == speech.transcribe_file(file, TINY)
    assert len(calls) == 1
    shutil.copyfile(FILES[4], file)
    assert "himself" in speech.transcribe_file(file, TINY).text


def test_a_range_keeps_the_times_of_the_file(server, tmp_path):
    _, (start_s, end_s), _ = talk(tmp_path / "talk.wav", [1, 4, 2], 1)
    reply = server.transcribe(path=tmp_path / "talk.wav", model="tiny", language="en-GB", start_s=start_s, end_s=end_s)
    assert errors(CLIPS[FILES[4]], reply["text"]) <= 1
    assert start_s <= reply["segments"][0]["start_s"] < start_s + 0.4


@pytest.mark.parametrize("suffix", [".srt", ".vtt"])
def test_ffmpeg_reads_the_subtitles(server, long_talk, tmp_path, suffix):
    file = tmp_path / f"talk{suffix}"
    reply = server.transcribe(path=long_talk[0], model="tiny", output_file=file)
    subprocess.run(["ffmpeg", "-v", "error", "-i", file, tmp_path / "again.srt"], check=True)
    cues = read_labels(tmp_path / "again.srt")
    assert terms(" ".join(text for *_, text in cues)) == terms(reply["text"])
    assert cues[0][0] == pytest.approx(reply["segments"][0]["start_s"], abs=0.001)
    assert all(a[1] <= b[0] for a, b in pairwise(cues))
    assert max(map(len, file.read_text().splitlines())) <= 42
    with pytest.raises(ToolError, match="exists"):
        server.transcribe(path=long_talk[0], model="tiny", output_file=file)


@pytest.mark.parametrize("kind", ["silence", "hiss", "tone", "one frame"])
def test_no_speech_gives_no_words(server, tmp_path, kind):
    count = 35 * RATE
    samples = {
        "silence": np.zeros(count),
        "hiss": np.random.default_rng(1).normal(0, 0.05, count),
        "tone": 0.3 * np.sin(np.arange(count) * 0.1),
        "one frame": np.array([0.5]),
    }[kind]
    soundfile.write(tmp_path / "quiet.wav", samples, RATE)
    reply = server.transcribe(path=tmp_path / "quiet.wav", model="tiny")
    assert (reply["text"], reply["segments"], reply["language"]) == ("", [], None)


@pytest.mark.parametrize(("gains", "rate"), [([0.001], 8000), ([1, -1], 44_100), ([0, 0, 1, 0, 0, 0], 48_000)])
def test_quiet_reversed_and_surround_recordings(server, tmp_path, gains, rate):
    voice = soxr.resample(soundfile.read(FILES[4])[0], RATE, rate)
    soundfile.write(tmp_path / "odd.wav", voice[:, None] * gains, rate, "FLOAT")
    assert errors(CLIPS[FILES[4]], server.transcribe(path=tmp_path / "odd.wav", model="tiny")["text"]) <= 2


def test_models_from_folders(server, tmp_path):
    from huggingface_hub import try_to_load_from_cache

    converted = model_folder("tiny")
    published = try_to_load_from_cache("openai/whisper-tiny", "config.json").removesuffix("config.json")
    for folder in (converted, published):
        assert "himself" in server.transcribe(path=FILES[4], model=folder)["text"]
    with pytest.raises(ToolError, match=r"lacks config\.json"):
        server.transcribe(path=FILES[4], model=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "huge"}, "No model 'huge'.*tiny"),
        ({"model": "tiny", "language": "klingon"}, "No language 'klingon'"),
        ({"model": "tiny", "start_s": 99}, "no audio after 99"),
        ({"start_s": 2, "end_s": 1}, "less than end_s"),
        ({"output_file": "~/words.doc"}, r"must end in \.srt"),
        ({"labels": "words"}, "for the project"),
    ],
)
def test_bad_arguments(server, arguments, message):
    with pytest.raises(ToolError, match=message):
        server.transcribe(path=FILES[1], **arguments)


def test_a_model_that_cannot_be_downloaded(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    with Server(tmp_path, env=offline) as server, pytest.raises(ToolError, match=r"Cannot download.*as a folder"):
        server.transcribe(path=FILES[1])


def test_without_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    with pytest.raises(SidechainError, match=r"pip install .*\[transcribe\]"):
        speech.transcribe_file(shutil.copyfile(FILES[1], tmp_path / "take.wav"))


def test_cancelling_stops_after_a_passage(long_talk):
    seen = []

    def progress(fraction):
        seen.append(fraction)
        if fraction > 0:
            raise CancelledError

    with pytest.raises(CancelledError):
        speech.transcribe_file(long_talk[0], TINY, progress)
    assert 0 < seen[-1] < 0.8


def test_the_command_line(tmp_path):
    command = [sys.executable, "-m", "sidechain", "transcribe", FILES[4], "--model", "tiny", "--json"]
    command += ["--output-file", "take.txt", "--output-file", "take.json"]
    reply = json.loads(subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout)
    assert errors(CLIPS[FILES[4]], reply["text"]) <= 1
    assert (tmp_path / "take.txt").read_text() == reply["text"] + "\n"
    assert json.loads((tmp_path / "take.json").read_text())["words"] == reply["words"]
