"""The ears through a real MCP client and the command line."""

import base64
import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from matplotlib.image import imread

from sidechain.analysis.picture import view
from sidechain.analysis.report import analyze
from sidechain.audio.writer import open_writer
from sidechain.errors import CancelledError
from tests.analysis.sounds import READINGS, SAMPLES, audio, drums, saved, silence, sine
from tests.support.client import ToolError


def sidechain(*arguments, cwd):
    return subprocess.run([sys.executable, "-m", "sidechain", *arguments], cwd=cwd, capture_output=True, text=True)


def test_analyze_gives_what_is_asked(server, tmp_path):
    file = saved(tmp_path / "tone.wav", [np.concatenate([silence(1), sine(1000, 2, -23)])] * 2)
    reply = server.analyze_audio(path=file, measures=["lufs", "lra_lu", "pitch_hz"], start_s=1)
    assert reply["measurement"] == {"lufs": pytest.approx(-23, abs=0.05), "lra_lu": None, "pitch_hz": 1000}
    assert reply["reasons"] == [{"measures": "lra_lu", "reason": "The audio is too short: this needs 3 s."}]


def test_the_default_suits_the_content(server):
    voice, loop = (server.analyze_audio(path=file) for file in (READINGS[0], SAMPLES / "loop_amen_full.flac"))
    assert [voice["measurement"][key] for key in ("content_type", "tempo_bpm", "key")] == ["speech", None, None]
    assert loop["measurement"]["tempo_bpm"] == pytest.approx(140, abs=0.5)
    assert loop["findings"][0]["measure"] == "clipped"
    assert server.analyze_audio(path=READINGS[0], content_type="Music")["measurement"]["content_type"] == "music"


def test_lists_page(server, tmp_path):
    file = saved(tmp_path / "kit.wav", drums(120, 10))
    reply = server.analyze_audio(path=file, events=["beats"], offset=4, limit=2)
    assert (reply["total"], reply["next_offset"]) == (20, 6)
    assert [event["start_s"] for event in reply["events"]] == pytest.approx([2, 2.5], abs=0.015)
    reply = server.analyze_audio(path=file, window_s=0.05, limit=1000)
    assert reply["total"] == 200 > reply["next_offset"] == len(reply["windows"])


def test_a_truncated_file_is_a_finding(server, tmp_path):
    file = saved(tmp_path / "cut.wav", sine(440, 2))
    file.write_bytes(file.read_bytes()[:200_000])
    assert "truncated" in server.analyze_audio(path=file)["findings"][0]["problem"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"measures": ["lufz"]}, "Nearest: lufs"),
        ({"genre": "polka"}, "techno"),
        ({"content_type": "dog"}, "speech"),
        ({"events": ["bars"]}, "beats"),
        ({"start_s": 99}, "lasts 7.10 s"),
        ({"start_s": 2, "end_s": 1}, "less than end_s"),
        ({"window_s": 1e-6}, "at least 0.05"),
        ({"path": "tone.wav"}, "absolute"),
    ],
)
def test_bad_arguments(server, arguments, words):
    with pytest.raises(ToolError, match=words):
        server.analyze_audio(**{"path": READINGS[0]} | arguments)


def test_compare_and_make_genre(server):
    amen, tabla = SAMPLES / "loop_amen_full.flac", SAMPLES / "loop_tabla.flac"
    assert server.compare_audio(path=amen, reference=amen)["similarity"] == 1
    assert server.compare_audio(path=amen, reference=tabla)["similarity"] < 0.5
    assert server.make_genre(name="breaks", references=[amen])["ranges"][0]["measure"] == "lufs"
    assert "Quiet for breaks" in str(server.analyze_audio(path=tabla, genre="breaks")["findings"])


def test_the_spectrogram_shows_a_tone_at_its_time_and_frequency(server, tmp_path):
    file = saved(tmp_path / "$\\frac$ 音.wav", np.concatenate([silence(3), sine(693, 1), silence(1)]))
    png = base64.b64decode(server.raw("view_audio", path=file, start_s=1).content[1].data)
    panel = imread(io.BytesIO(png))[272:556, 86:1090, :3].sum(axis=2)
    rows, columns = np.nonzero(panel > 0.95 * panel.max())
    # 693 Hz is halfway up a logarithmic axis from 20 Hz to 24 kHz.
    assert rows.mean() / len(panel) == pytest.approx(0.5, abs=0.02)
    assert np.array([columns.min(), columns.max()]) / panel.shape[1] == pytest.approx([0.5, 0.75], abs=0.02)


@pytest.mark.filterwarnings("error")
def test_pictures_of_odd_sounds():
    picture = view(audio(silence(1)), audio([sine(440, 0.001, 6, 8000)] * 6, 8000))
    assert imread(io.BytesIO(picture.png)).shape[:2] == (900, 1200)
    assert [summary.split(";")[0] for summary in picture.summaries] == ["silent", "CLIPPED"]


def test_memory_and_progress_over_a_long_file(tmp_path):
    def peak_bytes(minutes):
        with open_writer(tmp_path / "long.wav", 16_000, 1, overwrite=True) as writer:
            for _ in range(minutes):
                writer.write(minute)
        tracemalloc.start()
        analyze(writer.path, progress=fractions.append)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    def cancel(fraction):
        raise CancelledError

    minute, fractions = audio(drums(120, 60, 16_000)).samples, []
    assert peak_bytes(1) + 9 * minute.nbytes / 3 > peak_bytes(10)
    assert fractions[-200:] == sorted(set(fractions[-200:-3])) + fractions[-3:]
    assert fractions[-1] > 0.98
    with pytest.raises(CancelledError):
        analyze(tmp_path / "long.wav", progress=cancel)


def test_command_line(tmp_path):
    saved(tmp_path / "a.wav", sine(1000, 1, -20))
    found = json.loads(sidechain("analyze", "a.wav", "--measures", "lufs,peak_db", "--json", cwd=tmp_path).stdout)
    assert found["measurement"] == pytest.approx({"lufs": -23, "peak_db": -20}, abs=0.02)
    assert "Quiet for rock" in sidechain("analyze", "a.wav", "--genre", "rock", cwd=tmp_path).stdout
    assert "Similarity 1.00" in sidechain("compare", "a.wav", "a.wav", cwd=tmp_path).stdout
    assert "lufs" in sidechain("make-genre", "tone", "a.wav", cwd=tmp_path).stdout
    assert sidechain("view", "a.wav", "a.png", cwd=tmp_path).returncode == 0
    assert imread(tmp_path / "a.png").shape[:2] == (900, 1200)
    assert "exists" in sidechain("view", "a.wav", "a.png", cwd=tmp_path).stderr
