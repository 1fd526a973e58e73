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
_BUSY_TIMEOUT_S = 30

_stores: dict[Path, "Database"] = {}
_migrating = threading.Lock()  # Alembic keeps its context in globals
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
    with _opening:
        if file not in _stores:
            _stores[file] = Database(file, "store", MIGRATIONS / "versions")
    with _stores[file].transaction(writing=writing) as connection:
        yield connection


class Database:
    """A SQLite file at the newest of the revisions in the folder `versions`. `what` names it in errors."""

    def __init__(self, file: Path, what: str, versions: Path) -> None:
        self._file, self._what, self._revisions = file, what, _revisions(versions)
        paths.private_folder(file.parent)
        # Transactions are begun by hand: the driver's own leave out reads and changes of schema.
        arguments = {"timeout": _BUSY_TIMEOUT_S, "isolation_level": None}
        url = sa.URL.create("sqlite", database=str(file))
        self._engine = sa.create_engine(url, connect_args=arguments, max_overflow=-1)
        try:
            with self._explained(), FileLock(file.with_suffix(".lock")), self._engine.connect() as connection:
                revision = self._checked_revision(connection)
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                if revision != self._revisions[-1]:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                    migrate(connection, versions=versions)
                    connection.commit()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection

    def copy_to(self, file: Path) -> None:
        with self._explained(), self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.OperationalError as error:
            raise SidechainError(f"Cannot use the {self._what} {self._file}: {error.orig}.") from error
        except sa.exc.DatabaseError as error:
            if type(error) is not sa.exc.DatabaseError:
                raise
            raise self._damaged(str(error.orig)) from error

    def _damaged(self, reason: str) -> SidechainError:
        return SidechainError(
            f"The {self._what} {self._file} is damaged ({reason}) and was left untouched. Restore a backup, or move "
            "it away to start anew."
        )

    def _checked_revision(self, connection: sa.Connection) -> str | None:
        if (verdict := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
            raise self._damaged(str(verdict).splitlines()[-1])
        tables = sa.inspect(connection).get_table_names()
        if not tables:
            return None
        if "alembic_version" not in tables:
            raise self._damaged("it is another program's database")
        revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if revision not in self._revisions:
            other_way = ", or set SIDECHAIN_HOME to another folder" if self._file.name == FILE_NAME else ""
            raise SidechainError(
                f"The {self._what} {self._file} is from a newer Sidechain (format {revision}; this one reads up to "
                f"{self._revisions[-1]}) and was left untouched. Upgrade Sidechain{other_way}."
            )
        return str(revision)


def _revisions(versions: Path) -> list[str]:
    """Revisions are numbered, so an up-to-date file is recognised without importing Alembic, which is slow."""
    return sorted(file.name.split("_")[0] for file in versions.glob("[0-9]*.py"))


def migrate(connection: sa.Connection, revision: str = "head", versions: Path = MIGRATIONS / "versions") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", str(versions).replace("%", "%%"))
    with _migrating:
        command.upgrade(config, revision)
