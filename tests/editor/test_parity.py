"""Runs each row of docs/audacity4mcp.md through MCP."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.editor.sounds import SPEECH
from tests.support.client import Server
from tests.support.hub import hub_environment

PAGE = (Path(__file__).parents[2] / "docs" / "audacity4mcp.md").read_text()
ROWS = {
    name: (tool, {"ops": json.loads(f"[{arguments}]")} if tool == "edit" else json.loads(arguments))
    for name, tool, arguments in re.findall(r"^\| (\w+) \| `(\w+)` \| `(.*)` \|$", PAGE, re.MULTILINE)
}
ON_A_CHAIN = ("edit_chain", "list_params", "set_param", "set_params", "list_states", "load_state")
CHANGING = (
    "edit",
    "import_audio",
    "undo",
    "redo",
    "edit_chain",
    "set_param",
    "set_params",
    "load_state",
    "master_audio",
)
# What a reply must hold, by row or else by tool.
EXPECTED = {
    "transport_play_stop": '"playing"',
    "transport_pause": '"paused"',
    "transport_stop": '"stopped"',
    "transport_rewind_start": '"position_s": 0',
    "transport_record": "Recorded 0.20 s",
    "transport": '"playing"',
    "get_default_export_folder": "audio_folder",
    "get_default_transcription_folder": "text_folder",
    "project_new": '"tracks": []',
    "project_get_metadata": '"artist": "Someone"',
    "project_close": '"closed": true',
    "recent_commands": "import_audio",
    "track_get_info": '"sample_rate_hz": 16000',
    "nearest_zero_crossing": '"time_s": ',
    "analyze_sample_data_export": '"frame": 16099',
    "list_effects": "noise_reduction",
    "suggest_and_add_effect": "For reverb: ",
    "add_realtime_effects": "Ratio = 3",
    "list_realtime_effects": "ZamGate",
    "list_params": "Frequency 1",
    "list_states": "warm",
    "get_project": "Intro",
    "open_project": "Intro",
    "analyze_audio": '"lufs": -',
    "job_status": '"done"',
    "transcribe": "young man",
    "transcribe_selection": '"segments": [{"start_s": 1.',
    "transcribe_to_labels": '"label_track": "Transcript"',
    "transcribe_to_file": "show.srt",
    "transcription_set_model": "whisper-tiny",
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    home = tmp_path_factory.mktemp("user")
    speech, rate = soundfile.read(SPEECH[1])
    hiss = np.random.default_rng(0).normal(0, 0.002, rate)
    soundfile.write(home / "voice.wav", np.concatenate([speech[: 3 * rate], hiss, np.zeros(800), speech]), rate)
    beats = np.arange(9 * rate) % (rate // 2) / rate
    soundfile.write(home / "music.wav", 0.3 * np.exp(-30 * beats) * np.sin(2 * np.pi * 900 * beats), rate)
    (home / "labels.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    environment = {"HOME": str(home), "SIDECHAIN_AUDIO_BACKEND": "null", **hub_environment()}
    with Server(home / "sidechain", env=environment) as server:
        server.edit(
            ops=[
                {"op": "import_audio", "path": "~/voice.wav", "name": "Voice"},
                {"op": "import_audio", "path": "~/music.wav", "name": "Music"},
                {"op": "import_audio", "path": "~/music.wav", "name": "Spare"},
                {"op": "set_track", "tracks": "Spare", "mute": True},
                {"op": "set_clip", "tracks": "Music", "semitones": 1, "speed": 1.1},
                {"op": "split", "tracks": "Voice", "start_s": 5},
                {"op": "copy", "tracks": "Voice", "end_s": 0.5},
                {"op": "add_labels", "labels": [{"start_s": 0.5, "end_s": 1.5, "text": "Intro"}]},
                {"op": "add_labels", "labels": [{"start_s": 4.5, "end_s": 6, "text": "Answer"}]},
                {"op": "set_metadata", "tags": {"artist": "Someone"}},
            ]
        )
        server.save_project(path="~/start.sidechain", close=True)
        yield server, home, {tool.name for tool in server.tools()}


def stored(home):
    with closing(sqlite3.connect(home / "show.sidechain" / "project.db")) as database:
        return database.execute("SELECT state FROM steps JOIN present USING (number)").fetchone()


def test_the_page_has_every_tool():
    assert len(ROWS) == 159


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    """Has made one job."""
    with Server(tmp_path_factory.mktemp("home"), env={"SIDECHAIN_JOB_AFTER_S": "0"}) as server:
        server.list_operations()
        yield server


@pytest.mark.parametrize("name", ROWS)
def test_row(desk, impatient, name):
    (server, home, tools), (tool, arguments) = desk, ROWS[name]
    if tool not in tools:
        pytest.skip(f"the server has no {tool}")
    if tool == "job_status":
        assert EXPECTED[tool] in json.dumps(impatient.start(tool, **arguments))
        return
    shutil.rmtree(home / "show.sidechain", ignore_errors=True)
    shutil.copytree(home / "start.sidechain", home / "show.sidechain")
    server.open_project(path="~/show.sidechain")
    try:
        if tool in ON_A_CHAIN or name == "list_realtime_effects":
            server.set_chain(track="Voice", plugins=[{"plugin": "ZamEQ2"}, {"plugin": "ZamGate"}])
            server.save_state(name="warm")
            server.set_param(id="Boost/Cut 1", real=2)
        elif tool == "transport" and name not in ("transport_play_stop", "transport_play", "transport_play_region"):
            server.transport(action="play", start_s=3)
        elif tool == "redo":
            server.undo()
        before = stored(home)
        reply = server.call(tool, **arguments)
        if tool in CHANGING:
            assert stored(home) != before
        elif tool in ("export_audio", "export_labels", "save_project") and name not in EXPECTED:
            assert all(Path(each["path"]).stat().st_size for each in reply.get("files", [reply]))
        else:
            assert EXPECTED.get(name, EXPECTED.get(tool)) in json.dumps(reply)
    finally:
        server.open_project(path="~/start.sidechain")
