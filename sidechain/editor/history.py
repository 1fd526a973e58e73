"""A project's states in SQLite, one for each undo step, and which of them is the present one."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import sqlalchemy as sa

from sidechain.editor.model import State
from sidechain.errors import SidechainError
from sidechain.store.database import MIGRATIONS, Database

FILE_NAME = "project.db"
MOST_STEPS = 500
MOST_UNDO_BYTES = 20 << 30
"""Of files that only earlier steps need. The last `FEWEST_STEPS` are kept whatever their size."""
FEWEST_STEPS = 10

metadata = sa.MetaData()
_steps = sa.Table(
    "steps",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("made_at", sa.Text, nullable=False),  # ISO 8601, UTC
    sa.Column("files", sa.JSON, nullable=False),  # the size of each, by name
    sa.Column("state", sa.LargeBinary, nullable=False),  # MessagePack, deflated
)
_present = sa.Table("present", metadata, sa.Column("number", sa.Integer, primary_key=True))


@dataclass(frozen=True)
class Step:
    number: int
    description: str
    made_at: str
    files: dict[str, int]


class History:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / FILE_NAME, "project", MIGRATIONS / "project_versions")
        self.steps: list[Step] = []
        self.index, self.state = -1, State()
        try:
            self._load()
        except BaseException:
            self.database.close()
            raise

    @property
    def files(self) -> set[str]:
        return set().union(*(step.files for step in self.steps))

    def append(self, state: State, description: str, files: dict[str, int]) -> None:
        """Makes `state` the present, in place of any steps that were undone."""
        number = self.steps[self.index].number + 1 if self.steps else 0
        step = Step(number, description, datetime.now(UTC).isoformat(timespec="seconds"), files)
        steps = _affordable([*self.steps[: self.index + 1], step])
        packed = zlib.compress(msgspec.msgpack.encode(state), 1)
        with self._reloading_on_failure():
            with self.database.transaction(writing=True) as connection:
                if len(steps) <= len(self.steps):
                    connection.execute(_steps.delete().where(~_steps.c.number.between(steps[0].number, number - 1)))
                connection.execute(_steps.insert(), vars(step) | {"state": packed})
                connection.execute(_present.update() if self.steps else _present.insert(), {"number": number})
            self.steps, self.index, self.state = steps, len(steps) - 1, state

    def go_to(self, index: int) -> None:
        with self._reloading_on_failure():
            with self.database.transaction(writing=True) as connection:
                state = self._state(connection, index)
                connection.execute(_present.update(), {"number": self.steps[index].number})
            self.index, self.state = index, state

    @contextmanager
    def _reloading_on_failure(self) -> Iterator[None]:
        """An interrupt can come just after a commit, and what is kept here decides which files are removed."""
        try:
            yield
        except BaseException:
            self._load()
            raise

    def _load(self) -> None:
        with self.database.transaction() as connection:
            query = sa.select(*(column for column in _steps.c if column.name != "state")).order_by(_steps.c.number)
            self.steps = [Step(*row) for row in connection.execute(query)]
            if self.steps:
                self.index = connection.execute(sa.select(_present)).scalar_one() - self.steps[0].number
                self.state = self._state(connection, self.index)

    def _state(self, connection: sa.Connection, index: int) -> State:
        query = sa.select(_steps.c.state).where(_steps.c.number == self.steps[index].number)
        try:
            return msgspec.msgpack.decode(zlib.decompress(connection.execute(query).scalar_one()), type=State)
        except (zlib.error, msgspec.DecodeError) as error:
            raise SidechainError(f"The project is damaged ({error}) and was left untouched.") from error


def _affordable(steps: list[Step]) -> list[Step]:
    seen, size = set(steps[-1].files), 0
    for count, step in enumerate(reversed(steps)):
        if not seen.issuperset(step.files):
            size += sum(each for name, each in step.files.items() if name not in seen)
            seen.update(step.files)
        if count > MOST_STEPS or (count > FEWEST_STEPS and size > MOST_UNDO_BYTES):
            return steps[-count:]
    return steps
