"""Three jobs from start to end, with the calls that an agent would make and the default replies."""

import json
import os
import re
import subprocess

import numpy as np
import pyloudnorm
import pytest
import soundfile

from tests.speech.recordings import CLIPS, FILES, errors, talk
from tests.support.client import Server, ToolError
from tests.support.hub import hub_environment

LOFI_LOOP = """
tempo(80)
drums, keys = part("drums"), part("keys", reverb=0.2)
drums.sequence(kick_drum, "x......x..x.....")
drums.sequence(snare_drum, "....x.......x...")
drums.sequence(closed_hat, "x.", swing=0.2)
keys.sequence(electric_piano, "x_______________", [chord("Dm9", 3), chord("G7", 3)])
keys.effect("tape")
sequence(finger_bass, "x___....x_......", "D2 D2 G1 G1")
"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home"), env={"SIDECHAIN_MCP_FORMAT": "gcf", **hub_environment()}) as server:
        yield server


def loudness(file):
    samples, rate = soundfile.read(file)
    return pyloudnorm.Meter(rate).integrated_loudness(samples)


def test_a_darker_wider_pad_on_a_real_synth(agent, tmp_path):
    agent.load_plugin(plugin=agent.list_plugins(filter="monosynth")["plugins"][0]["id"])
    agent.set_params(params=[{"id": "EG1 Attack", "text": "400 ms"}])
    before = agent.render_and_measure()["measurement"]
    assert "edit_chain" in agent.rank_params(measure="stereo_width", duration_ms=200)["notes"][0]
    agent.edit_chain(edits=[{"op": "add", "plugin": "Calf Multi Chorus"}])
    darker = {"measure": "centroid_hz", "target": 0.8 * before["centroid_hz"]}
    tuned = agent.tune_params(ids=["Cutoff", "Amount"], objectives=[darker, {"measure": "stereo_width", "target": 0.2}])
    after = agent.render_and_measure()["measurement"]
    assert after["centroid_hz"] < 0.9 * before["centroid_hz"]
    assert after["stereo_width"] > before["stereo_width"] + 0.1

    with pytest.raises(ToolError, match=r"as \.lv2"):
        agent.save_state(path=tmp_path / "pad.vstpreset", slot="calf-monosynth")
    agent.save_state(path=tmp_path / 'Zoë\'s "dark" pad.lv2', slot="calf-monosynth")
    uri, env = "http://calf.sourceforge.net/plugins/Monosynth", {**os.environ, "LV2_PATH": f"{tmp_path}:/usr/lib/lv2"}
    assert 'Zoë\'s "dark" pad' in subprocess.check_output(["lv2info", uri], env=env, text=True)
    (manifest,) = tmp_path.glob("*.lv2/*")
    cutoff = re.search(r'"cutoff" ;\s+pset:value (\S+)', manifest.read_text())[1]
    assert float(cutoff) == pytest.approx(tuned["params"][0]["real"], rel=1e-4)
    manifest.with_name("plugin.so").touch()
    with pytest.raises(ToolError, match="other files"):
        agent.save_state(path=manifest.parent, slot="calf-monosynth", overwrite=True)


def test_a_noisy_interview_becomes_a_chaptered_podcast_with_a_transcript(agent, tmp_path):
    raw, episode, subtitles = tmp_path / "raw.wav", tmp_path / "episode.mp3", tmp_path / "episode.srt"
    talk(raw, [1, 2], pause_s=2.5)
    speech, rate = soundfile.read(raw)
    hum = 0.004 * np.sin(2 * np.pi * 50 * np.arange(len(speech)) / rate)
    soundfile.write(raw, 0.5 * speech + hum + np.random.default_rng(0).normal(0, 0.003, len(speech)), rate)

    agent.open_project(path=raw)
    assert "hum_hz" in [each["measure"] for each in agent.analyze_audio()["findings"]]
    mastered = agent.master_audio(pipeline="interview")
    assert mastered["after"]["snr_db"] > mastered["before"]["snr_db"] + 10
    assert agent.edit_by_text(max_pause_s=0.8, model="tiny")["removed_s"] > 1.5
    heard = agent.transcribe(model="tiny", labels="sentences", output_file=subtitles)
    assert errors(f"{CLIPS[FILES[1]]} {CLIPS[FILES[2]]}", heard["text"]) <= 4
    assert heard["segments"][-1]["text"].split()[-1] in subtitles.read_text()
    chapters = [{"start_s": 0, "text": "One"}, {"start_s": heard["segments"][-1]["start_s"], "text": "Two"}]
    agent.edit(ops=[{"op": "add_labels", "labels": chapters}])
    assert agent.export_audio(output_file=episode, chapters=True, sample_rate_hz=44_100)["sample_rate_hz"] == 44_100

    found = json.loads(subprocess.check_output(["ffprobe", "-v", "error", "-show_chapters", "-of", "json", episode]))
    assert [each["tags"]["title"] for each in found["chapters"]] == ["One", "Two"]
    assert loudness(episode) == pytest.approx(-16, abs=1)


def test_a_lofi_loop_is_compared_with_a_reference_and_mastered(agent, tmp_path):
    reference = "/usr/share/sonic-pi/samples/loop_breakbeat.flac"
    loop = agent.sc_render(code=LOFI_LOOP, duration=6, genre="lofi", output_file=tmp_path / "loop.wav")["path"]
    before = agent.compare_audio(path=loop, reference=reference)
    mastered = agent.master_audio(path=loop, pipeline="music", reference_file=reference)
    assert mastered["met"]
    assert loudness(mastered["path"]) == pytest.approx(loudness(reference), abs=0.5)
    assert agent.compare_audio(path=mastered["path"], reference=reference)["similarity"] > before["similarity"]


def test_a_limiter_is_advised_only_where_none_follows(agent):
    agent.open_project()
    agent.edit(ops=[{"op": "tone", "duration_s": 1, "frequency_hz": 100}])
    louder = {"op": "loudness_normalize", "target_lufs": -1}
    assert "add a limiter" in str(agent.edit(ops=[louder])["notes"])
    assert "add a limiter" not in str(agent.edit(ops=[louder, {"op": "limiter"}])["notes"])
