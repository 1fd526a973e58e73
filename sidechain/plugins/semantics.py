"""What is remembered about each plugin's parameters.

Probed meanings last while the plugin's files are unchanged. Annotations belong to the plugin, whatever its version.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from sidechain.errors import SidechainError
from sidechain.plugins.link.wire import Names
from sidechain.plugins.patch import ControlName, Learned, ParamKey, PluginInfo
from sidechain.plugins.requests import Annotation
from sidechain.plugins.results import ParamSemantics
from sidechain.plugins.roles import folded, suggest_role
from sidechain.plugins.units.meaning import Meaning
from sidechain.store.database import in_background, semantic_folder, transaction
from sidechain.store.tables import annotations, influences, meanings, plugins

_BLANK: dict[str, Any] = {"role": "", "aliases": [], "polarity": "", "notes": ""}


def recall(plugin: PluginInfo) -> Learned | None:
    """The stored parameters of `plugin`, with their meanings unless it has changed since."""
    with transaction(semantic_folder()) as store:
        row = store.execute(sa.select(plugins).where(plugins.c.uid == plugin.uid)).first()
        if row is None:
            return None
        stored = (
            store.execute(sa.select(meanings).where(meanings.c.uid == plugin.uid)) if row.stamp == plugin.stamp else ()
        )
        known = {each.param_id: msgspec.json.decode(each.meaning, type=Meaning) for each in stored}
    return Learned(plugin, row.fingerprint, known, msgspec.json.decode(row.controls, type=list[ControlName]))


def remember(news: list[Learned]) -> None:
    folder = semantic_folder()

    def write() -> None:
        with transaction(folder, writing=True) as store:
            for learned in news:
                _remember(store, learned)

    in_background(write)


def _remember(store: sa.Connection, learned: Learned) -> None:
    uid, version = learned.plugin.uid, (learned.plugin.stamp, learned.fingerprint)
    stored = store.execute(sa.select(plugins.c.stamp, plugins.c.fingerprint).where(plugins.c.uid == uid)).first()
    if stored is None or tuple(stored) != version:
        if learned.controls is None:  # from an instance that was loaded before an update
            return
        store.execute(meanings.delete().where(meanings.c.uid == uid))
        store.execute(influences.delete().where(influences.c.uid == uid))
        row = {
            "uid": uid,
            "stamp": version[0],
            "fingerprint": version[1],
            "controls": msgspec.json.encode(learned.controls),
        }
        store.execute(plugins.insert().prefix_with("OR REPLACE"), row)
    if learned.meanings:
        rows = [
            {"uid": uid, "param_id": key, "meaning": msgspec.json.encode(each)}
            for key, each in learned.meanings.items()
        ]
        store.execute(meanings.insert().prefix_with("OR REPLACE"), rows)


def remember_influences(measure: str, changes: Sequence[tuple[ParamKey, float]]) -> None:
    """What rank_params found: how much turning each parameter up changed `measure`."""
    rows = [{"uid": key.uid, "param_id": key.param_id, "measure": measure, "change": change} for key, change in changes]
    if rows:
        with transaction(semantic_folder(), writing=True) as store:
            store.execute(influences.insert().prefix_with("OR REPLACE"), rows)


def names_of(uids: list[str]) -> Names:
    with transaction(semantic_folder()) as store:
        return {
            uid: {
                key: [row.role, *row.aliases] if row.role else row.aliases
                for key, row in _annotated(store, uid).items()
            }
            for uid in uids
        }


def _annotated(store: sa.Connection, uid: str, controls: Sequence[ControlName] | None = None) -> dict[str, sa.Row[Any]]:
    """Each annotation by the id that its parameter has now. After an update, a label counts for more than an id."""
    rows = store.execute(sa.select(annotations).where(annotations.c.uid == uid)).all()
    if controls is None:
        stored = store.execute(sa.select(plugins.c.controls).where(plugins.c.uid == uid)).scalar() if rows else None
        controls = msgspec.json.decode(stored or b"[]", type=list[ControlName])
    labels = {control.id: control.label for control in controls}
    counts = Counter(labels.values())
    ids = {label: key for key, label in labels.items() if counts[label] == 1}
    found = {row.param_id: row for row in rows if labels.get(row.param_id) == row.label}
    moved = [row for row in rows if labels.get(row.param_id) != row.label]
    found = {ids[row.label]: row for row in moved if row.label in ids} | found
    return {row.param_id: row for row in moved if row.label not in ids and row.param_id in labels} | found


def annotate(changes: Sequence[tuple[ParamKey, Annotation]], everything: Sequence[ParamKey]) -> None:
    """All of `changes` or none. `everything` is the instance's parameters, whose ids and labels no name may hide."""
    owners = {folded(name): key for key in everything for name in (key.id, key.label)}
    with transaction(semantic_folder(), writing=True) as store:
        present = {
            uid: _annotated(
                store, uid, [ControlName(key.param_id, key.label, "") for key in everything if key.uid == uid]
            )
            for uid in {key.uid for key, _ in changes}
        }
        updated: dict[ParamKey, dict[str, Any]] = {}
        for key, annotation in changes:
            for name in (annotation.role, *(annotation.aliases or ())):
                owner = owners.get(folded(name), key) if name else key
                if (owner.uid, owner.param_id) != (key.uid, key.param_id):  # a chain may hold a plugin twice
                    raise SidechainError(
                        f"{name!r} already means {owner.label} (id {owner.id}). Choose another name for {key.label}."
                    )
            given = {field: value for field in _BLANK if (value := getattr(annotation, field)) is not None}
            old = present[key.uid].get(key.param_id)
            updated[key] = updated.get(key, _BLANK if old is None else old._asdict()) | given
            if old is not None:
                store.execute(annotations.delete().filter_by(uid=old.uid, param_id=old.param_id, label=old.label))
        for key, fields in updated.items():
            aliases = list(dict.fromkeys(filter(None, map(str.strip, fields["aliases"]))))
            row = fields | {
                "uid": key.uid,
                "param_id": key.param_id,
                "label": key.label,
                "aliases": aliases,
                "role": fields["role"].strip(),
            }
            if any(row[field] for field in _BLANK):
                store.execute(annotations.insert().prefix_with("OR REPLACE"), row)


def forget(uids: Sequence[str], *, annotations_too: bool) -> None:
    with transaction(semantic_folder(), writing=True) as store:
        for table in (meanings, influences, *[annotations] * annotations_too):
            store.execute(table.delete().where(table.c.uid.in_(uids)))


def semantics_of(learned: Learned, prefix: str = "") -> list[ParamSemantics]:
    """Every parameter of one plugin, with all that the store adds to `learned`."""
    uid, controls = learned.plugin.uid, learned.controls or []
    with transaction(semantic_folder()) as store:
        annotated = _annotated(store, uid, controls)
        measured: dict[str, list[str]] = {}
        for row in store.execute(sa.select(influences).where(influences.c.uid == uid, influences.c.change != 0)):
            measured.setdefault(row.param_id, []).append(f"{row.measure} {row.change:+g}")
    params = []
    for control in controls:
        meaning = learned.meanings.get(control.id)
        given = annotated[control.id]._asdict() if control.id in annotated else _BLANK
        unit = meaning.unit if meaning else ""
        params.append(
            ParamSemantics(
                id=prefix + control.id,
                label=control.label,
                unit=unit or None,
                min=meaning.min if meaning else None,
                max=meaning.max if meaning else None,
                behavior_class=meaning.behavior_class if meaning else None,
                role=given["role"] or None,
                suggested_role=None if given["role"] else suggest_role(control.label, control.section, unit),
                aliases=given["aliases"],
                polarity=given["polarity"] or None,
                notes=given["notes"] or None,
                measured=", ".join(measured.get(control.id, ())) or None,
            )
        )
    return params
