"""Songs and patterns by name. Saving under a name again adds a version; none is ever replaced."""

import unicodedata
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
import sqlalchemy as sa

from sidechain.errors import SidechainError, unknown_name
from sidechain.store.database import transaction
from sidechain.store.songs import songs

Kind = Literal["song", "pattern"]

MAX_NAME_LENGTH = 200
MAX_CODE_CHARACTERS = 1_000_000
_LISTED = (songs.c.name, songs.c.kind, songs.c.version, songs.c.saved_at)


class Entry(msgspec.Struct):
    name: str
    kind: Kind
    version: int
    saved_at: str


class Song(Entry):
    code: str
    newest_version: int


def save(name: str, code: str, kind: Kind = "song") -> Entry:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise SidechainError(f"A name takes 1 to {MAX_NAME_LENGTH} printable characters.")
    if not code.strip() or len(code) > MAX_CODE_CHARACTERS:
        raise SidechainError(f"The code must have 1 to {MAX_CODE_CHARACTERS:,} characters.")
    with transaction(writing=True) as store:
        newest = store.execute(sa.select(sa.func.max(songs.c.version)).filter_by(key=_key(name), kind=kind)).scalar()
        entry = Entry(name, kind, (newest or 0) + 1, datetime.now(UTC).isoformat(timespec="seconds"))
        store.execute(songs.insert(), msgspec.structs.asdict(entry) | {"key": _key(name), "code": code})
    return entry


def load(name: str, kind: Kind | None = None, version: int | None = None) -> Song:
    """The newest version, unless one is given. With no `kind`, a song goes before a pattern of the same name."""
    with transaction() as store:
        rows = _versions(store, name, kind)
        rows = [row for row in rows if row.kind == "song"] or rows
        chosen = [row for row in rows if version in (None, row.version)]
        if not chosen:
            raise SidechainError(f"{rows[0].name!r} has versions 1 to {rows[0].version}, and no version {version}.")
        wanted = {"key": _key(name), "kind": chosen[0].kind, "version": chosen[0].version}
        code = store.execute(sa.select(songs.c.code).filter_by(**wanted)).scalar_one()
    return Song(**chosen[0]._asdict(), code=code, newest_version=rows[0].version)


def listed(kind: Kind | None = None, name: str | None = None) -> list[Entry]:
    """The newest version of each, or every version of `name`."""
    with transaction() as store:
        return [
            Entry(**row._asdict()) for row in (_newest(store, kind) if name is None else _versions(store, name, kind))
        ]


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _of_kind(kind: Kind | None) -> sa.Select[Any]:
    return sa.select(*_LISTED).filter_by(kind=kind) if kind else sa.select(*_LISTED)


def _newest(store: sa.Connection, kind: Kind | None) -> list[sa.Row[Any]]:
    latest = sa.select(sa.func.max(songs.c.id)).group_by(songs.c.key, songs.c.kind)
    return list(store.execute(_of_kind(kind).where(songs.c.id.in_(latest)).order_by(songs.c.key, songs.c.kind)))


def _versions(store: sa.Connection, name: str, kind: Kind | None) -> list[sa.Row[Any]]:
    rows = list(store.execute(_of_kind(kind).filter_by(key=_key(name)).order_by(songs.c.version.desc())))
    if not rows:
        raise unknown_name(kind or "song or pattern", name, [row.name for row in _newest(store, kind)])
    return rows
