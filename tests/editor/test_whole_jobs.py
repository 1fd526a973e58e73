"""As an agent would, through MCP."""

import base64
import json
import subprocess
from io import BytesIO
from pathlib import Path

import mido
import numpy as np
import psutil
import pytest
import soundfile
from matplotlib.image import imread
from scipy import signal

from sidechain.server.tools import editor, projects
from tests.editor.sounds import RATE, interview, noise, pitch_hz, read, sine, write
from tests.support.client import ToolError


@pytest.fixture(autouse=True)
def _new_project(server):
    server.open_project()


def exported(server, folder):
    return read(server.export_audio(output_file=folder / "out.wav", bit_depth=32, overwrite=True)["path"])


def test_the_editor_keeps_to_its_budget(server):
    names = {tool.name for tool in (*editor.tools, *projects.tools)}
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in server.tools() if tool.name in names]
    assert len(listed) <= 12
    assert len(json.dumps(listed, separators=(",", ":"))) < 9000


def test_every_operation_is_listed_and_described(server):
    overview = server.list_operations()
    assert len(overview["ops"]) == overview["total"] > 80
    for row in overview["ops"]:
        (described,) = server.list_operations(names=[row["op"]])["ops"]
        assert described["does"] == row["does"] != ""
    (delete,) = server.list_operations(names=["delete"])["ops"]
    assert "ranges" in delete["selection"]


def test_split_an_interview_at_its_silences_and_export_each_answer(server, tmp_path):
    answers = interview(source := tmp_path / "interview.wav")
    server.import_audio(path=source)
    server.edit(ops=[{"op": "label_sounds", "min_silence_s": 1.5, "text": "Réponse"}])
    files = server.export_audio(output_file=tmp_path / "out" / "{name}.wav", split="labels")["files"]
    assert [Path(each["path"]).name for each in files] == [f"Réponse {n}.wav" for n in range(1, len(answers) + 1)]
    whole = read(source)
    for file, label, (start_s, end_s) in zip(files, server.get_project(show="labels")["labels"], answers, strict=True):
        part = read(file["path"])
        assert np.array_equal(part, whole[round(label["start_s"] * 16_000) : round(label["end_s"] * 16_000)])
        assert start_s - 0.2 < label["start_s"] < label["end_s"] < end_s + 0.2
        assert np.sum(part**2) > 0.995 * np.sum(whole[round(start_s * 16_000) : round(end_s * 16_000)] ** 2)


def test_a_low_cut_a_dip_and_an_air_shelf_on_a_real_eq(server, tmp_path):
    server.import_audio(path=write(tmp_path / "a.wav", source := noise(6, 2) / 4, subtype="FLOAT"))
    settings = {"Filter type 0": "Hi-pass", "Filter mode 0": "BWC (BT)", "Frequency 0": "80 Hz"}
    settings |= {"Filter type 1": "Bell", "Frequency 1": 400, "Gain 1": "-3 dB", "Quality factor 1": 1}
    settings |= {"Filter type 2": "Hi-shelf", "Frequency 2": "10 kHz", "Gain 2": "+3 dB"}
    plugins = [{"plugin": "LSP Parametric Equalizer x16 Stereo", "params": settings}]
    server.set_chain(track="a", plugins=plugins)
    adjustable = exported(server, tmp_path)
    hz, cross = signal.csd(source[:, 0], adjustable[: len(source), 0], RATE, nperseg=RATE // 2)
    gains = 20 * np.log10(np.abs(cross) / signal.welch(source[:, 0], RATE, nperseg=RATE // 2)[1])
    assert np.interp(30, hz, gains) < -15
    assert np.interp([80, 400, 2000, 10_000, 20_000], hz, gains) == pytest.approx([-3, -3, 0, 1.5, 3], abs=0.4)
    server.undo()
    server.edit(ops=[{"op": "apply_plugins", "plugins": plugins}])
    assert exported(server, tmp_path) == pytest.approx(adjustable, abs=1e-5)


def test_a_chain_is_tuned_undone_and_outlives_its_host_and_the_project(server, tmp_path):
    server.import_audio(path=write(tmp_path / "a.wav", source := sine(500, 2, level=0.1), subtype="FLOAT"))
    nearly_flat = {"Boost/Cut 1": 0.01, "Boost/Cut 2": 0.01}  # its release 4.2 gives NaN for a band at 0 dB
    chain = server.set_chain(plugins=[{"plugin": "ZamEQ2", "params": {"Frequency 1": 500, **nearly_flat}}])
    tuned = server.tune_param(id="Boost/Cut 1", measure="rms_db", target=-17, input_file=chain["input_file"])
    assert tuned["reached"]
    assert server.analyze_audio(measures=["rms_db"])["measurement"]["rms_db"] == pytest.approx(-17, abs=0.15)
    server.undo()
    assert server.get_param(id="Boost/Cut 1")["real"] == pytest.approx(0.01, abs=1e-4)
    assert exported(server, tmp_path) == pytest.approx(source, abs=1e-3)
    server.redo()
    psutil.Process(server.edit_chain()["pid"]).kill()
    folder = server.save_project(path=tmp_path / "a.sidechain", close=True)["path"]
    assert server.open_project(path=folder)["master_chain"] == "ZamEQ2"
    assert 20 * np.log10(exported(server, tmp_path).std()) == pytest.approx(-17, abs=0.15)


def test_a_plugin_with_latency_leaves_the_audio_where_it_was(server, tmp_path):
    server.import_audio(path=write(tmp_path / "a.wav", source := noise(1, 2) / 8, subtype="FLOAT"))
    server.load_plugin(plugin="ZaMaximX2", instance="limiter")
    assert server.render_and_measure(input="noise")["latency_ms"] > 1
    server.edit(ops=[{"op": "apply_plugins", "instance": "limiter"}])
    output = exported(server, tmp_path)
    assert output.shape == source.shape
    assert np.corrcoef(output[:, 0], source[:, 0])[0, 1] > 0.99


def test_a_midi_file_is_played_by_the_bundled_synth(server, tmp_path):
    notes = [mido.Message("note_on", note=69, time=480), mido.Message("note_off", note=69, time=960)]
    mido.MidiFile(tracks=[mido.MidiTrack(notes)]).save(tmp_path / "tune.mid")
    assert server.import_audio(path=tmp_path / "tune.mid", start_s=1)["track"] == "tune"
    output = exported(server, tmp_path)
    assert not output[: RATE * 3 // 2].any()
    assert pitch_hz(output[RATE * 3 // 2 :][:RATE]) == pytest.approx(440, abs=1)


def test_the_ears_hear_the_project_a_track_and_a_range(server, tmp_path):
    server.import_audio(path=write(tmp_path / "a.wav", sine(1000, 2, level=0.1)))
    server.import_audio(path=write(tmp_path / "b.wav", sine(300, 2, level=0.5)), start_s=2)

    def peak_db(**where):
        return server.analyze_audio(measures=["peak_db"], **where)["measurement"]["peak_db"]

    assert [peak_db(), peak_db(tracks=["a"]), peak_db(end_s=2)] == pytest.approx([-6, -20, -20], abs=0.1)
    server.edit(ops=[{"op": "set_track", "tracks": ["b"], "color": "#ff00ff"}])
    image = imread(BytesIO(base64.b64decode(server.raw("view_audio").content[1].data)))
    rows, columns = np.nonzero((image[..., :3] == [1, 0, 1]).all(axis=2))
    assert rows.max() < 220
    assert (columns.min() / 1200, columns.max() / 1200) == pytest.approx((0.49, 0.91), abs=0.01)


def test_a_compressed_source_keeps_its_tags_and_gets_chapters(server, tmp_path):
    tune = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=440:d=4:r=22050", "-metadata", "artist=Zoë"]
    subprocess.run([*tune, tmp_path / "in.mp3"], check=True)
    server.import_audio(path=tmp_path / "in.mp3")
    marks = [{"start_s": 0, "text": "One"}, {"start_s": 3, "text": "Two"}]
    server.edit(ops=[{"op": "add_labels", "labels": marks}, {"op": "delete", "start_s": 1, "end_s": 2}])
    for suffix in (".mp3", ".m4a"):
        file = server.export_audio(output_file=tmp_path / f"out{suffix}", chapters=True)["path"]
        probe = ["ffprobe", "-v", "error", "-of", "json", "-show_chapters", "-show_format", "-show_streams", file]
        found = json.loads(subprocess.run(probe, check=True, capture_output=True).stdout)
        assert [(float(each["start_time"]), each["tags"]["title"]) for each in found["chapters"]] == [
            (0, "One"),
            (2, "Two"),
        ]
        assert (found["format"]["tags"]["artist"], found["streams"][0]["sample_rate"]) == ("Zoë", "22050")
    assert soundfile.info(server.export_audio(output_file=tmp_path / "out.flac")["path"]).frames == 3 * 22_050
    with pytest.raises(ToolError, match="sources are never changed"):
        server.export_audio(output_file=tmp_path / "in.mp3", overwrite=True)
