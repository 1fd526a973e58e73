"""Named patches in the store. Saving under a name again adds a version; none is ever replaced."""

from datetime import UTC, datetime

import msgspec
import sqlalchemy as sa

from sidechain.errors import SidechainError, unknown_name
from sidechain.plugins.patch import Patch
from sidechain.plugins.results import SavedState
from sidechain.store.database import transaction
from sidechain.store.tables import patches

MAX_NAME_LENGTH = 200
_LISTED = (patches.c.id, patches.c.name, patches.c.version, patches.c.saved_at, patches.c.plugins)


def save(name: str, patch: Patch) -> SavedState:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise SidechainError(f"A patch's name takes 1 to {MAX_NAME_LENGTH} printable characters.")
    plugins = [{"uid": slot.plugin.uid, "name": slot.plugin.name} for slot in patch]
    saved_at = datetime.now(UTC).isoformat(timespec="seconds")
    with transaction(writing=True) as store:
        version = (store.execute(sa.select(sa.func.max(patches.c.version)).filter_by(name=name)).scalar() or 0) + 1
        row = {"name": name, "version": version, "saved_at": saved_at, "plugins": plugins}
        store.execute(patches.insert(), row | {"patch": msgspec.msgpack.encode(patch)})
    return SavedState(name, "patch", _chain(plugins), version, saved_at)


def listed(uids: list[str] | None) -> list[SavedState]:
    """The newest version of each patch that has one of these plugins; with None, of every patch."""
    with transaction() as store:
        rows = store.execute(sa.select(*_LISTED).order_by(patches.c.name, patches.c.version)).all()
    newest = {(row.name, _chain(row.plugins)): row for row in rows if uids is None or _fits(row.plugins, uids)}
    return [SavedState(name, "patch", chain, row.version, row.saved_at) for (name, chain), row in newest.items()]


def fetch(name: str, uids: list[str], version: int | None = None) -> Patch:
    """The newest patch of this name that has one of these plugins, or that version of it."""
    name = name.strip()
    with transaction() as store:
        rows = store.execute(sa.select(*_LISTED).order_by(patches.c.version)).all()
        named = [row for row in rows if row.name == name] or [
            row for row in rows if row.name.casefold() == name.casefold()
        ]
        if not named:
            raise unknown_name("saved patch", name, [row.name for row in rows if _fits(row.plugins, uids)])
        fitting = [row for row in named if _fits(row.plugins, uids)]
        if not fitting:
            raise SidechainError(f"{name!r} is a patch for another plugin: {_chain(named[-1].plugins)}.")
        chosen = [row for row in fitting if version in (None, row.version)]
        if not chosen:
            raise unknown_name(f"version of {name!r} numbered", str(version), [str(row.version) for row in fitting])
        stored = store.execute(sa.select(patches.c.patch).filter_by(id=chosen[-1].id)).scalar_one()
    patch: Patch = msgspec.msgpack.decode(stored, type=Patch)
    return patch


def _fits(plugins: list[dict[str, str]], uids: list[str]) -> bool:
    return any(plugin["uid"] in uids for plugin in plugins)


def _chain(plugins: list[dict[str, str]]) -> str:
    return " > ".join(plugin["name"] for plugin in plugins)
