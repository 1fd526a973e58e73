"""Nothing is lost: moves, crashes, full disks and second servers."""

import sqlite3
import subprocess
import sys
import time

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sidechain.editor import Project, history
from sidechain.errors import CancelledError, SidechainError
from tests.editor.sounds import RATE, add, heard, noise, write

EDITOR = """
import sys
from sidechain.editor import Project
project = Project.open(sys.argv[1])
while True:
    project.edit([{"op": "invert"}, {"op": "delete", "end_s": 0.001, "smooth_ms": 0}])
    print(project.state.tracks[0].end, flush=True)
"""

FULL_DISK = """
import resource, signal, sys
from sidechain.editor import Project
from sidechain.errors import SidechainError
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
project = Project.open(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, -1))
done = 0
for op in [{"op": "invert"}, *[{"op": "delete", "end_s": 0.001, "smooth_ms": 0}] * 40]:
    try:
        project.edit([op])
        done += 1
    except SidechainError as error:
        print(error, file=sys.stderr)
print(done, project.state.tracks[0].end)
"""


def saved(tmp_path, source):
    with Project.open(write(tmp_path / "a.wav", source)) as project:
        return project.save_as(tmp_path / "Café? #1 100%.sidechain")


def test_a_saved_project_opens_after_a_move_without_its_source(tmp_path):
    with Project.open(saved(tmp_path, source := noise(1))) as project:
        project.edit([{"op": "reverse"}])
        copy = project.save_as(tmp_path / "copy")
        project.edit([{"op": "invert"}])
    (tmp_path / "a.wav").unlink()
    assert not list((tmp_path / "home" / "projects").iterdir())
    with Project.open(copy.rename(tmp_path / "moved.sidechain")) as project:
        assert np.array_equal(heard(project), -source[::-1])
        assert project.undo(2) == ["invert", "reverse"]
        assert np.array_equal(heard(project), source)
    with Project.open(tmp_path / "Café? #1 100%.sidechain") as project:
        assert np.array_equal(heard(project), source[::-1])


def test_kill_9_leaves_the_last_acknowledged_edit_or_the_next(tmp_path):
    folder = saved(tmp_path, source := noise(3))
    for delay_s in (0.0, 0.013, 0.031):
        with subprocess.Popen([sys.executable, "-c", EDITOR, folder], stdout=subprocess.PIPE) as child:
            first = child.stdout.readline()
            if not delay_s:
                with pytest.raises(SidechainError, match="open in another Sidechain"):
                    Project.open(folder)
            time.sleep(delay_s)
            child.kill()
            acknowledged = int([first, *child.stdout][-1])
        with Project.open(folder) as project:
            frames = project.state.tracks[0].end
            assert acknowledged - frames in (0, 48)
            assert np.array_equal(heard(project), source[-frames:] * (-1) ** ((len(source) - frames) // 48))
            assert {each.name for each in folder.glob("media/*")} == project.history.files


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_refuses_edits_and_keeps_the_acknowledged_ones(tmp_path):
    folder = saved(tmp_path, source := noise(3))
    run = subprocess.run([sys.executable, "-c", FULL_DISK, folder], capture_output=True, text=True, check=True)
    done, frames = map(int, run.stdout.split())
    assert 0 < done < 40
    assert "Cannot write in" in run.stderr
    assert "Cannot use the project" in run.stderr
    with Project.open(folder) as project:
        assert frames == len(source) - 48 * done
        assert np.array_equal(heard(project), source[48 * done :])


def test_cancelling_changes_nothing(project, tmp_path):
    add(project, tmp_path, "a", noise(5))
    before = project.state

    def cancel(fraction):
        if fraction > 0.5:
            raise CancelledError

    with pytest.raises(CancelledError):
        project.edit([{"op": "invert"}], cancel)
    assert (project.state, len(list(project.folder.glob("media/*")))) == (before, 1)


def test_history_is_bounded_and_a_reader_keeps_its_audio(project, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MOST_STEPS", 3)
    add(project, tmp_path, "a", source := noise(0.1))
    early = project.snapshot().mix()
    for _ in range(8):
        project.edit([{"op": "invert"}])
    assert np.array_equal(early.samples().T, source)
    del early
    project.edit([{"op": "invert"}])
    assert len(list(project.folder.glob("media/*"))) == 4
    with pytest.raises(SidechainError, match="There are 3 steps to undo"):
        project.undo(4)
    project.undo(3)
    assert project.state.tracks[0].end == RATE // 10


def test_saving_never_replaces_what_is_not_a_closed_project(project, tmp_path):
    other = saved(tmp_path, noise(0.1))
    with pytest.raises(SidechainError, match="exists"):
        project.save_as(other)
    with Project.open(other), pytest.raises(SidechainError, match="is open"):
        project.save_as(other, overwrite=True)
    (other / "notes.txt").write_text("mine")
    with pytest.raises(SidechainError, match="not a project's"):
        project.save_as(other, overwrite=True)
    (other / "notes.txt").unlink()
    assert project.save_as(other, overwrite=True) == other
    assert not list(other.glob("media/*"))


def test_a_newer_format_is_refused_untouched(tmp_path):
    file = saved(tmp_path, noise(0.1)) / "project.db"
    with sqlite3.connect(file) as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    database.close()
    before = file.read_bytes()
    with pytest.raises(SidechainError, match="from a newer Sidechain"):
        Project.open(file.parent)
    assert file.read_bytes() == before


def test_the_migrations_make_the_tables(project):
    with project.history.database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), history.metadata) == []
