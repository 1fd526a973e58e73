"""What Sidechain keeps unasked is bounded, and what a user named, saved or recorded is never removed."""

from pathlib import Path

from tests.support.client import Server
from tests.support.plugins import noise, write_wav


def test_unnamed_renders_make_room_and_named_ones_stay(tmp_path):
    with Server(tmp_path / "home", env={"SIDECHAIN_RENDERS_MB": "1"}) as server:
        piece = {"code": "play(pluck_tone, 'A4', 0, 1)", "duration": 1}  # 0.37 MB
        named = Path(server.sc_render(**piece, output_file=tmp_path / "home" / "renders" / "mine.wav")["path"])
        unnamed = [Path(server.sc_render(**piece)["path"]) for _ in range(5)]
    assert set(named.parent.iterdir()) == {named, *unnamed[-3:]}


def test_a_replaced_chain_leaves_no_input_file(server, tmp_path):
    server.open_project(path=write_wav(tmp_path / "noise.wav", noise()))
    files = [Path(server.set_chain(plugins=[{"plugin": "ZamEQ2"}])["input_file"]) for _ in range(3)]
    assert list(files[-1].parent.iterdir()) == files[-1:]
