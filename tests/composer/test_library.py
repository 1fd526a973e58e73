import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from sidechain.composer import library
from sidechain.store.database import FILE_NAME, migrate
from tests.support.client import Server, ToolError


def test_every_version_is_kept_across_servers(tmp_path):
    first, second = "# Étude\r\nplay(harp)\t \n\n", "play(bell, \"C5\") # a|b, 'c'\n" * 900
    with Server(tmp_path) as server:
        assert server.save_song(name="../Étude'; --", code=first)["version"] == 1
        assert server.save_song(name=" ../étude'; -- ", code=second)["version"] == 2
        assert server.save_song(name="../Étude'; --", code="x...", kind="pattern")["version"] == 1
    with Server(tmp_path, env={"SIDECHAIN_MCP_FORMAT": "gcf"}) as server:
        name = "../ÉTUDE'; --"
        assert server.load_song(name=name, version=1)["code"] == first
        start = server.load_song(name=name)
        assert start["code"] + server.load_song(name=name, offset=start["next_offset"])["code"] == second
        assert server.load_song(name=name, kind="pattern")["code"] == "x..."
        assert [(row["kind"], row["version"]) for row in server.list_songs()["songs"]] == [("pattern", 1), ("song", 2)]
        assert [row["version"] for row in server.list_songs(name=name, kind="song")["songs"]] == [2, 1]
        with pytest.raises(ToolError, match="versions 1 to 2"):
            server.load_song(name=name, version=3)
        with pytest.raises(ToolError, match=r"Choose from: .*tude"):
            server.load_song(name="study")
        with pytest.raises(ToolError, match="printable"):
            server.save_song(name=" ", code="pass")


def test_saves_at_once_each_get_a_version():
    with ThreadPoolExecutor(4) as workers:
        saved = list(workers.map(lambda number: (library.save("tune", str(number)).version, str(number)), range(12)))
    assert sorted(saved) == [(version, library.load("tune", version=version).code) for version in range(1, 13)]


def test_a_store_from_before_songs_gains_them_and_loses_nothing(tmp_path):
    (tmp_path / "home").mkdir()
    file = tmp_path / "home" / FILE_NAME
    with sa.create_engine(f"sqlite:///{file}").begin() as connection:
        migrate(connection, "0001")
        connection.exec_driver_sql("INSERT INTO influences VALUES ('uid', 'cutoff', 'lufs', 1.5)")
    assert library.save("tune", "pass").version == 1
    assert sqlite3.connect(file).execute("SELECT change FROM influences").fetchall() == [(1.5,)]
