"""What Sidechain keeps unasked is bounded, and what a user named, saved or recorded is never removed."""

import os
import time
from pathlib import Path

from sidechain.editor import Project, folders
from sidechain.editor.transport import Transport
from tests.support.client import Server
from tests.support.plugins import noise, write_wav


def test_unnamed_renders_make_room_and_named_ones_stay(tmp_path):
    with Server(tmp_path / "home", env={"SIDECHAIN_RENDERS_MB": "1"}) as server:
        piece = {"code": "play(pluck_tone, 'A4', 0, 1)", "duration": 1}  # 0.37 MB
        named = Path(server.sc_render(**piece, output_file=tmp_path / "home" / "renders" / "mine.wav")["path"])
        unnamed = [Path(server.sc_render(**piece)["path"]) for _ in range(5)]
    assert set(named.parent.iterdir()) == {named, *unnamed[-3:]}


def test_only_old_unsaved_projects_past_the_limit_are_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("SIDECHAIN_AUDIO_BACKEND", "null")
    audio = write_wav(tmp_path / "noise.wav", noise())
    projects = {name: Project.open(audio) for name in ("recent", "old", "open", "recorded", "saved")}
    projects["saved"].save_as(tmp_path / "saved")
    deck = Transport(projects["recorded"])
    deck.record(duration_s=0.05)
    deck.wait(0.05)
    long_ago = time.time() - (folders.UNSAVED_DAYS + 1) * 86_400
    for name, project in projects.items():
        if name != "open":
            project.close()
        for file in project.folder.rglob("*") if name != "recent" else ():
            os.utime(file, (long_ago, long_ago))

    def removed_by_a_new_project():
        Project.open().close()
        return [name for name, project in projects.items() if not project.folder.exists()]

    assert removed_by_a_new_project() == []
    monkeypatch.setattr(folders, "UNSAVED_BYTES", 1)
    assert removed_by_a_new_project() == ["old"]
    projects["open"].close()


def test_a_replaced_chain_leaves_no_input_file(server, tmp_path):
    server.open_project(path=write_wav(tmp_path / "noise.wav", noise()))
    files = [Path(server.set_chain(plugins=[{"plugin": "ZamEQ2"}])["input_file"]) for _ in range(3)]
    assert list(files[-1].parent.iterdir()) == files[-1:]
