"""Mastering as users reach it: through MCP, the command line and the report."""

import base64
import html
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from sidechain.audio.reader import read_audio
from sidechain.audio.tags import Chapter, Metadata, read_metadata
from sidechain.errors import CancelledError
from sidechain.mastering import Options, master_file
from tests.effects.tools import by_ffmpeg
from tests.mastering.tools import NOISY, VOICE, tune, written
from tests.support.client import Server, ToolError

COVER = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture
def episode(tmp_path):
    metadata = Metadata({"title": "Épisode 1"}, COVER, (Chapter(0, 10, "Intro"), Chapter(10, 24, "Talk")))
    return written(tmp_path / "episode.flac", NOISY, bits=16, metadata=metadata)


def test_one_call_keeps_the_format_the_tags_and_the_input(server, episode):
    original = episode.read_bytes()
    reply = server.master_audio(path=episode)
    out = episode.with_name("episode mastered.flac")
    assert (reply["met"], reply["pipeline"], reply["path"]) == (True, "podcast", str(out))
    assert [each["check"] for each in reply["checks"]] == ["lufs", "true_peak_db"]
    assert reply["after"]["snr_db"] > reply["before"]["snr_db"] + 15
    assert by_ffmpeg(out)[0] == pytest.approx(-16, abs=0.2)
    assert read_metadata(out) == read_metadata(episode)
    assert (soundfile.info(out).frames, soundfile.info(out).samplerate) == (len(NOISY), 16_000)
    assert episode.read_bytes() == original


def test_an_audiobooks_chapters_follow_its_room_tone(server, episode):
    reply = server.master_audio(path=episode, pipeline="audiobook")
    assert reply["met"]
    assert [each.start_s for each in read_metadata(reply["path"]).chapters] == pytest.approx([0, 11.5], abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"output_file": "{input}", "overwrite": True}, "never changed"),
        ({"output_file": "{folder}/out.txt"}, "must end in"),
        ({"output_file": "/etc/out.wav"}, "system folder"),
        ({"pipeline": "radio"}, "podcast"),
        ({"genre": "polka"}, "techno"),
        ({"genre": "pop", "pipeline": "cleanup"}, "These do"),
        ({"target_lufs": 14}, "target_lufs"),
        ({"skip": ["nois"]}, "noise"),
        ({"album": True}, "folder"),
        ({"report_file": "{folder}/report.txt"}, ".html"),
        ({"bit_depth": 12}, "16 or 24"),
        ({"path": "{folder}/missing.wav"}, "does not exist"),
    ],
)
def test_bad_requests_say_why_and_leave_nothing(server, episode, arguments, message):
    filled = {
        k: v.format(input=episode, folder=episode.parent) if isinstance(v, str) else v for k, v in arguments.items()
    }
    with pytest.raises(ToolError, match=message):
        server.master_audio(**({"path": episode} | filled))
    assert list(episode.parent.iterdir()) == [episode]


def test_a_truncated_input_is_not_met(server, tmp_path):
    cut = written(tmp_path / "cut.wav", NOISY, bits=16)
    cut.write_bytes(cut.read_bytes()[:400_000])
    reply = server.master_audio(path=cut, pipeline="podcast")
    assert reply["met"] is False
    assert "truncated" in reply["checks"][-1]["why"]


def test_a_folder_and_an_album(server, tmp_path):
    for name, samples in (("a.wav", tune()), ("b.flac", tune(1, 50) / 2)):
        written(tmp_path / "in" / name, samples, 44_100)
    (tmp_path / "in" / "cover.jpg").write_bytes(b"")
    each = server.master_audio(path=tmp_path / "in", output_file=tmp_path / "each" / "{name}.mp3")
    album = server.master_audio(path=tmp_path / "in", album=True)
    assert each["met"] is album["met"] is True
    assert [by_ffmpeg(tmp_path / "each" / name)[0] for name in ("a.mp3", "b.mp3")] == pytest.approx([-14, -14], abs=0.2)
    gains = [
        by_ffmpeg(tmp_path / "in" / "mastered" / n)[0] - by_ffmpeg(tmp_path / "in" / n)[0] for n in ("a.wav", "b.flac")
    ]
    assert gains[0] == pytest.approx(gains[1], abs=0.2)
    whole = np.concatenate([read_audio(row["path"]).samples for row in album["files"]], axis=1)
    assert by_ffmpeg(written(tmp_path / "whole.wav", whole, 44_100))[0] == pytest.approx(-14, abs=0.2)


def test_one_bad_file_stops_a_folder_with_nothing_written(server, tmp_path):
    written(tmp_path / "a.wav", NOISY)
    (tmp_path / "b.wav").write_text("not audio")
    with pytest.raises(ToolError, match=r"b\.wav"):
        server.master_audio(path=tmp_path)
    assert sorted(each.name for each in tmp_path.rglob("*") if each.is_file()) == ["a.wav", "b.wav"]


def test_the_project_is_mastered_as_one_undo_step(server, episode, tmp_path):
    server.open_project()
    server.import_audio(path=episode)
    server.import_audio(path=written(tmp_path / "bed.wav", tune(seconds=4) / 20, 44_100))
    server.export_audio(output_file=tmp_path / "before.wav", bit_depth=32)
    assert server.master_audio(pipeline="podcast", dry_run=True)["met"] is None
    reply = server.master_audio(pipeline="podcast", output_file=tmp_path / "direct.mp3")
    server.export_audio(output_file=tmp_path / "after.wav")
    assert reply["met"]
    for name in ("direct.mp3", "after.wav"):
        lufs, peak_db = by_ffmpeg(tmp_path / name)
        assert (lufs, peak_db <= -1) == (pytest.approx(-16, abs=0.2), True)
    server.undo()
    server.export_audio(output_file=tmp_path / "undone.wav", bit_depth=32)
    assert (tmp_path / "undone.wav").read_bytes() == (tmp_path / "before.wav").read_bytes()


def test_a_projects_labels_follow_an_audiobooks_ends(server, tmp_path):
    server.open_project()
    server.import_audio(path=written(tmp_path / "late.wav", np.pad(VOICE, 160_000)))
    server.edit(ops=[{"op": "add_labels", "labels": [{"start_s": 15, "text": "x"}]}])
    reply = server.master_audio(pipeline="audiobook")
    exported = server.export_audio(output_file=tmp_path / "out.wav")
    server.export_labels(output_file=tmp_path / "labels.txt")
    assert reply["met"]
    assert soundfile.info(exported["path"]).duration == pytest.approx(reply["after"]["duration_s"], abs=0.01)
    assert float((tmp_path / "labels.txt").read_text().split()[0]) == pytest.approx(6.5, abs=0.3)


def test_cancelling_at_any_point_leaves_nothing_and_progress_only_rises(episode):
    seen, options = [], Options(pipeline="podcast")
    master_file(episode, episode.with_suffix(".mp3"), options, seen.append).path.unlink()
    assert (seen, seen[-1]) == (sorted(seen), 1)
    for stop in (0, 0.3, 0.6, 0.9, 1):

        def progress(fraction, stop=stop):
            if fraction >= stop:
                raise CancelledError

        with pytest.raises(CancelledError):
            master_file(episode, episode.with_suffix(".mp3"), options, progress)
        assert [each for each in episode.parent.rglob("*") if each.is_file()] == [episode]


def test_long_work_becomes_a_job_that_can_be_cancelled(tmp_path):
    source = written(tmp_path / "in" / "long.wav", np.tile(NOISY, 20), bits=16)
    with Server(tmp_path / "home", env={"SIDECHAIN_JOB_AFTER_S": "0.2"}) as server:
        job = server.start("master_audio", path=source, pipeline="audiobook")
        assert server.job_status(job_id=job["job_id"], cancel=True, wait_s=20)["state"] == "cancelled"
    assert list(source.parent.iterdir()) == [source]


def test_the_command_line(episode):
    def run(*words):
        command = [sys.executable, "-m", "sidechain", "master", "episode.flac", *words]
        return subprocess.run(command, cwd=episode.parent, capture_output=True, text=True, check=False)

    assert json.loads(run("out.m4a", "--pipeline", "podcast", "--json").stdout)["met"] is True
    missed = run("loud.wav", "--pipeline", "podcast", "--target-lufs", "-5")
    assert (missed.returncode, "does not meet" in missed.stdout, "wreck" in missed.stdout) == (3, True, True)
    refused = run("out.m4a")
    assert (refused.returncode, "exists" in refused.stderr) == (1, True)


PROBE = """<script>
(async () => {
  const [before, after] = document.querySelectorAll("audio");
  const ready = (each) => new Promise((done) => each.readyState > 0 ? done() : each.onloadedmetadata = done);
  await Promise.all([ready(before), ready(after), document.images[0].decode()]);
  before.currentTime = 7;
  await before.play();
  await after.play();
  console.log("PROBE " + JSON.stringify({
    lengths: [before.duration, after.duration], paused: [before.paused, after.paused], at: after.currentTime,
    width: document.images[0].naturalWidth, heading: document.querySelector("h2").textContent,
    fetched: performance.getEntriesByType("resource").length,
  }) + " END");
})();
</script>"""


def test_the_report_plays_level_matched_in_a_browser(server, tmp_path):
    source = written(tmp_path / "<b onclick=x>&$name.wav", NOISY / 4)
    page = tmp_path / "report.html"
    assert server.master_audio(path=source, pipeline="podcast", report_file=page)["report_file"] == str(page)
    text, levels = page.read_text("utf-8"), []
    for encoded in re.findall(r"audio/mpeg;base64,([^\"]+)", text):
        (tmp_path / "player.mp3").write_bytes(base64.b64decode(encoded))
        levels.append(by_ffmpeg(tmp_path / "player.mp3")[0])
    assert levels[0] == pytest.approx(levels[1], abs=0.1)
    assert html.escape(source.name) in text
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    page.write_text(text + PROBE, "utf-8")
    flags = ["--headless", "--no-sandbox", "--enable-logging=stderr", "--autoplay-policy=no-user-gesture-required"]
    flags += ["--disable-background-networking", f"--user-data-dir={tmp_path / 'browser'}"]
    with subprocess.Popen(["chromium", *flags, page.as_uri()], stderr=subprocess.PIPE, text=True) as browser:
        try:
            seen = json.loads(next(found[1] for line in browser.stderr if (found := re.search("PROBE (.*) END", line))))
        finally:
            browser.terminate()
    assert seen["lengths"] == pytest.approx([len(NOISY) / 16_000] * 2, abs=0.1)
    assert (seen["paused"], seen["width"], seen["fetched"]) == ([True, False], 1200, 0)
    assert 7 <= seen["at"] < 12
    assert seen["heading"] == f"{source.name} Meets its spec"
