"""On a JACK server with the dummy driver, which these tests start."""

import os
import subprocess
import time

import numpy as np
import pytest

from sidechain.editor.transport import Transport
from tests.editor.sounds import RATE, heard, noise, read, write
from tests.support.client import Server, ToolError
from tests.support.jack import Jack


@pytest.fixture
def jack():
    with Jack() as running:
        yield running.env | {"SIDECHAIN_AUDIO_BACKEND": "jack"}


def test_what_is_played_is_what_is_recorded(jack, tmp_path):
    source = np.vstack([np.zeros((RATE, 1)), noise(2)])
    with Server(tmp_path / "a", env=jack) as player, Server(tmp_path / "b", env=jack) as recorder:
        player.import_audio(path=write(tmp_path / "a.wav", source))
        assert recorder.transport(action="record")["state"] == "recording"
        player.transport(action="play", end_s=1.5)
        ports = ["sidechain-play:playback0", "sidechain-record:capture0"]
        subprocess.run(["jack_connect", *ports], env=os.environ | jack, check=True)
        while (status := player.transport())["state"] == "playing":
            time.sleep(0.05)
        assert status == {"state": "stopped", "position_s": 1.5}
        assert "to the track 'Recording'" in recorder.transport(action="stop")["notes"][0]
        take = read(recorder.export_audio(output_file=tmp_path / "take.wav", bit_depth=32)["path"])
        assert np.array_equal(np.trim_zeros(take[:, 0]), source[RATE : RATE * 3 // 2, 0])

        player.transport(action="play", start_s=0.2)
        time.sleep(0.3)
        paused = player.transport(action="pause")
        time.sleep(0.1)
        assert player.transport() == paused
        assert (paused["state"], paused["position_s"] > 0.2) == ("paused", True)
        assert player.transport(action="play")["position_s"] >= paused["position_s"]
        assert 2 <= player.transport(action="seek", start_s=2)["position_s"] < 2.9


def test_no_device_is_a_clear_error(tmp_path):
    nowhere = {"SIDECHAIN_AUDIO_BACKEND": "jack", "JACK_DEFAULT_SERVER": "sidechain-none", "JACK_NO_START_SERVER": "1"}
    with Server(tmp_path, env=nowhere) as server:
        server.edit(ops=[{"op": "tone", "duration_s": 1}])
        for action in ("play", "record"):
            with pytest.raises(ToolError, match=f"no audio device to {action}"):
                server.transport(action=action)
        assert server.get_project()["track_count"] == 1


def test_a_take_that_a_crash_interrupted_is_recovered(project):
    take = noise(0.5, 2).astype(np.float32)
    (project.folder / f"take-{RATE}-2-0.f32").write_bytes(take.tobytes() + b"\1")
    assert "Recorded 0.50 s" in Transport(project).status()["notes"][0]
    assert np.array_equal(heard(project), take)
