import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sidechain.store.database import FILE_NAME, transaction
from sidechain.store.tables import metadata
from tests.support.client import Server, ToolError

WRITER = """
import sys
from sidechain.plugins import saved
for _ in range(20):
    saved.save("shared", ())
"""


def test_the_migrations_make_the_tables(tmp_path):
    with transaction(tmp_path) as store:
        differences = compare_metadata(MigrationContext.configure(store), metadata)
    # Other packages keep tables of their own in the store.
    assert [each for each in differences if each[0] not in ("remove_table", "remove_index")] == []


def test_several_processes_write_from_the_first_start(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    with closing(sqlite3.connect(tmp_path / "home" / FILE_NAME)) as store:
        assert [version for (version,) in store.execute("SELECT version FROM patches ORDER BY 1")] == list(range(1, 81))


def newer(file):
    with closing(sqlite3.connect(file)) as store, store:
        store.execute("UPDATE alembic_version SET version_num = '9999'")


def overwritten(file):
    file.write_bytes(b"not a database" * 100)


def holed(file):
    with file.open("r+b") as opened:
        opened.seek(8192)
        opened.write(b"\xff" * 8192)


@pytest.mark.parametrize(
    ("spoil", "message"), [(newer, "newer Sidechain"), (overwritten, "damaged"), (holed, "damaged")]
)
def test_a_store_that_cannot_be_used_is_left_untouched(tmp_path, spoil, message):
    subprocess.run([sys.executable, "-c", WRITER], check=True)
    with closing(sqlite3.connect(tmp_path / "home" / FILE_NAME)) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    (tmp_path / "copy").mkdir()
    file = shutil.copy(tmp_path / "home" / FILE_NAME, tmp_path / "copy" / FILE_NAME)
    spoil(file)
    before = file.read_bytes()
    with Server(tmp_path / "copy") as server, pytest.raises(ToolError, match=f"{message}.*left untouched"):
        server.load_plugin(plugin="Sidechain Synth")
    assert file.read_bytes() == before
