"""Transcription through MCP, beside faster-whisper in this process with the same model and threads."""

import os
import shutil
from unittest.mock import patch

import soundfile
from faster_whisper import WhisperModel

from benchmarks.timing import Row, side_by_side
from sidechain.speech.models import model_folder
from tests.speech.recordings import CLIPS, error_rate, talk
from tests.support.client import Server
from tests.support.hub import hub_environment


def run(folder):
    with patch.dict(os.environ, SIDECHAIN_HOME=str(folder)):
        peer = WhisperModel(str(model_folder("tiny")), "cpu", compute_type="int8", cpu_threads=min(os.cpu_count(), 8))
    clips = [shutil.copyfile(file, folder / file.name) for file in CLIPS]
    talk(folder / "talk.wav", [0, 1, 2, 3, 4, 3, 0, 2, 4, 1], 1)
    with Server(folder, env=hub_environment()) as server:

        def ours(files):
            for file in files:
                file.touch()  # or the last transcript would be given again
            return [server.transcribe(path=file, model="tiny")["text"] for file in files]

        def theirs(files):
            for file in files:
                samples = soundfile.read(file, dtype="float32")[0]
                list(peer.transcribe(samples, word_timestamps=True, vad_filter=True)[0])

        rate = 100 * error_rate(list(CLIPS.values()), ours(clips))
        yield Row("Word error rate, LibriVox clips, tiny", rate, "limit", 10, 1, "%")
        for work, files in (("the five clips", clips), ("a minute of speech", [folder / "talk.wav"])):
            mine, peers = side_by_side(lambda files=files: ours(files), lambda files=files: theirs(files), repeats=1)
            yield Row(f"Transcribe {work} with word times, MCP", mine, "faster-whisper", peers, 1 / 1.1)
