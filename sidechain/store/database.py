"""Opens the store, migrating it if it is older. Any number of threads and processes may use it at once."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from sidechain import paths
from sidechain.errors import SidechainError

FILE_NAME = "sidechain.db"
MIGRATIONS = paths.packaged("store/migrations")
# Revisions are numbered, so an up-to-date store is recognised without importing Alembic, which is slow.
REVISIONS = sorted(file.name.split("_")[0] for file in (MIGRATIONS / "versions").glob("[0-9]*.py"))
_BUSY_TIMEOUT_S = 30

_engines: dict[Path, sa.Engine] = {}
_opening = threading.Lock()
_WRITER = "store-writer"
_writer = ThreadPoolExecutor(1, thread_name_prefix=_WRITER)
_pending: set[Future[None]] = set()


def semantic_folder() -> Path:
    chosen = os.environ.get("SIDECHAIN_SEMANTIC_DIR")
    return Path(chosen).expanduser().absolute() if chosen else paths.home()


def in_background(write: Callable[[], None]) -> None:
    """For what can be found out again, and so is not worth a caller's wait. Later transactions see it."""

    def done(future: Future[None]) -> None:
        _pending.discard(future)
        if error := future.exception():
            logging.warning("Could not update the store: %s", error)

    future = _writer.submit(write)
    _pending.add(future)
    future.add_done_callback(done)


@contextmanager
def transaction(folder: Path | None = None, *, writing: bool = False) -> Iterator[sa.Connection]:
    """One transaction on the store in `folder`, by default the home. A writing one has the store to itself."""
    file = (folder or paths.home()) / FILE_NAME
    if not threading.current_thread().name.startswith(_WRITER):
        wait(list(_pending))
    try:
        with _opening:
            if file not in _engines:
                _engines[file] = _open(file)
        with _engines[file].begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection
    except sa.exc.OperationalError as error:
        raise SidechainError(f"Cannot use the store {file}: {error.orig}.") from error
    except sa.exc.DatabaseError as error:
        if type(error) is not sa.exc.DatabaseError:
            raise
        raise _damaged(file, str(error.orig)) from error


def _damaged(file: Path, reason: str) -> SidechainError:
    return SidechainError(
        f"The store {file} is damaged ({reason}) and was left untouched. Restore a backup, or move it away to start anew."
    )


def _open(file: Path) -> sa.Engine:
    paths.private_folder(file.parent)
    # Transactions are begun by hand: the driver's own leave out reads and changes of schema.
    arguments = {"timeout": _BUSY_TIMEOUT_S, "isolation_level": None}
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(file)), connect_args=arguments, max_overflow=-1)
    with FileLock(file.with_suffix(".lock")), engine.connect() as connection:
        if _checked_revision(file, connection) != REVISIONS[-1]:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            migrate(connection)
            connection.commit()
    return engine


def _checked_revision(file: Path, connection: sa.Connection) -> str | None:
    if (verdict := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
        raise _damaged(file, str(verdict).splitlines()[-1])
    tables = sa.inspect(connection).get_table_names()
    if not tables:
        return None
    if "alembic_version" not in tables:
        raise _damaged(file, "it is another program's database")
    revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision not in REVISIONS:
        raise SidechainError(
            f"The store {file} is from a newer Sidechain (format {revision}; this one reads up to {REVISIONS[-1]}) and "
            "was left untouched. Upgrade Sidechain, or set SIDECHAIN_HOME to another folder."
        )
    return str(revision)


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
