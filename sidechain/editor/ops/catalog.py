"""Operations by name: built from plain data, and described as plain data. Every effect and generator is one too."""

import inspect
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from sidechain import effects
from sidechain.editor.ops import clips, imports, labels, listening, plugins, processing, ranges, tracks
from sidechain.editor.ops.delete_runs import DeleteRun
from sidechain.editor.ops.operation import Operation
from sidechain.editor.ops.processing import ApplyEffects, Generate, Placement, Target
from sidechain.editor.selection import Selection
from sidechain.errors import SidechainError, unknown_name

Kind = TypeVar("Kind", bound=msgspec.Struct)
MOST_OPS = 10_000

OPERATIONS: dict[str, Any] = {
    re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower(): kind
    for module in (ranges, listening, tracks, clips, labels, imports, processing, plugins)
    for name, kind in vars(module).items()
    if isinstance(kind, msgspec.StructMeta) and kind.__module__ == module.__name__ and hasattr(kind, "run")
}


def names() -> list[str]:
    return list(dict.fromkeys([*OPERATIONS, *effects.EFFECTS, *effects.GENERATORS]))


def build(ops: Sequence[Mapping[str, Any] | Operation]) -> list[tuple[str, Operation]]:
    """Each operation with words that say which it is. Neighbours that can share a pass become one."""
    if not 0 < len(ops) <= MOST_OPS:
        raise SidechainError(f"Give 1 to {MOST_OPS} operations. One delete takes any number of `ranges`.")
    built: list[tuple[str, Operation]] = []
    for number, op in enumerate(ops, 1):
        name = str(op.get("op"))[:60] if isinstance(op, Mapping) else type(op).__name__
        try:
            operation = _one(op) if isinstance(op, Mapping) else op
        except SidechainError as error:
            raise SidechainError(f"Op {number} ({name}): {error}") from error
        if built and (both := _combined(built[-1][1], operation)):
            built[-1] = f"{built[-1][0].split(' to ')[0]} to {number} ({name})", both
        else:
            built.append((f"Op {number} ({name})", operation))
    return built


def _one(op: Mapping[str, Any]) -> Operation:
    if not isinstance(op.get("op"), str):
        raise SidechainError('Each operation needs a name, as in {"op": "delete", "start_s": 1, "end_s": 2}.')
    name = _known(op["op"])
    arguments = {key: value for key, value in op.items() if key != "op" and value is not None}
    if name in OPERATIONS:
        return _converted(name, OPERATIONS[name], arguments)  # type: ignore[no-any-return]
    is_effect = name in effects.EFFECTS
    own = (effects.EFFECTS[name] if is_effect else effects.GENERATORS[name]).__struct_fields__
    shared = set((Target if is_effect else Placement).__struct_fields__) - set(own)
    for key in arguments:
        if key not in (*own, *shared, "preset"):
            raise unknown_name(f"argument of {name} is named", str(key), [*own, "preset", "tracks", "start_s", "end_s"])
    where = {key: arguments.pop(key) for key in shared & arguments.keys()}
    if is_effect:
        return ApplyEffects([effects.build_effect(name, arguments)], _converted(name, Target, where))
    return Generate(effects.build_generator(name, arguments), name, _converted(name, Placement, where))


def _known(name: str) -> str:
    if name in OPERATIONS:
        return name
    folded = re.sub(r"[\s_-]", "", name).casefold()
    for each in names():
        if each.replace("_", "") == folded:
            return each
    raise SidechainError(f"{unknown_name('operation', name, names())} list_operations shows them all.")


def _converted(name: str, kind: type[Kind], arguments: dict[str, Any]) -> Kind:
    fields = kind.__struct_fields__
    if "track" in arguments and "tracks" in fields and "tracks" not in arguments:
        arguments["tracks"] = arguments.pop("track")
    for key in arguments:
        if key not in fields:
            raise unknown_name(f"argument of {name} is named", str(key), fields)
    try:
        converted = msgspec.convert(arguments, kind)
    except msgspec.ValidationError as error:
        raise SidechainError(f"{str(error).replace('$.', '')[:300]}.") from error
    if any(isinstance(value, float) and not math.isfinite(value) for value in arguments.values()):
        raise SidechainError("Numbers must be finite.")
    return converted


def _combined(first: Operation, second: Operation) -> Operation | None:
    if isinstance(first, ApplyEffects) and isinstance(second, ApplyEffects) and first.target == second.target:
        chain = [*first.chain, *second.chain]
        if not any(each.changes_length or each.second or each.surroundings_s or each.tail_s() for each in chain):
            return ApplyEffects(chain, first.target)
    run = DeleteRun(first) if DeleteRun.suits(first) else first
    return run if isinstance(run, DeleteRun) and run.take(second) else None


def overview() -> list[dict[str, str]]:
    rows = [{"op": name, "kind": "edit", "does": _summary(kind)} for name, kind in OPERATIONS.items()]
    described = [effects.describe(name) for name in names() if name not in OPERATIONS]
    return rows + [{"op": each["name"], "kind": each["kind"], "does": each["description"]} for each in described]


def describe(name: str) -> dict[str, Any]:
    """Its own arguments as rows, and the names of those that it shares with others. "selection" describes these."""
    if name.strip().lower() == "selection":
        rows = {row["name"]: row for kind in (Target, Placement) for row in _rows(kind, ())}
        return {"op": "selection", "does": "Arguments that operations share.", "arguments": list(rows.values())}
    name = _known(name)
    if name in OPERATIONS:
        kind = OPERATIONS[name]
        shared = Selection.__struct_fields__ if issubclass(kind, Selection) else ()
        own = {"op": name, "does": _summary(kind), "arguments": list(_rows(kind, shared))}
    else:
        found = effects.describe(name)
        presets = [{"preset": each, "sets": _in_words(sets)} for each, sets in found["presets"].items()]
        own = {"op": name, "does": found["description"], "arguments": found["arguments"], "presets": presets}
        needs = {"control": ["control_track"], "reference": ["reference_file"]}.get(found.get("second") or "", [])
        shared = (*Selection.__struct_fields__, *needs, *["tail"] * found.get("has_tail", False))
        shared = shared if found["kind"] == "effect" else Placement.__struct_fields__
    return own | ({"selection": " ".join(shared)} if shared else {})


def _in_words(arguments: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in arguments.items())


def _summary(kind: type) -> str:
    return " ".join(inspect.cleandoc(kind.__doc__ or "").split())


def _rows(kind: type[msgspec.Struct], shared: Sequence[str]) -> Iterator[dict[str, Any]]:
    described = types.type_info(kind)
    assert isinstance(described, types.StructType)
    for field in described.fields:
        if field.name not in shared:
            parts = list(_parts(field.type))
            notes = [
                (part.extra_json_schema or {}).get("description") for part in parts if isinstance(part, types.Metadata)
            ]
            number = next((part for part in parts if isinstance(part, types.FloatType | types.IntType)), None)
            choices = [str(value) for part in parts if isinstance(part, types.LiteralType) for value in part.values]
            yield {
                "name": field.name,
                "default": "required"
                if field.required
                else None
                if field.default is msgspec.NODEFAULT
                else field.default,
                "min": number and number.ge,
                "max": number and number.le,
                "choices": "|".join(choices) or None,
                "description": next(filter(None, notes), None),
            }


def _parts(kind: types.Type) -> Iterator[types.Type]:
    yield kind
    for inner in (
        kind.types if isinstance(kind, types.UnionType) else [kind.type] if isinstance(kind, types.Metadata) else []
    ):
        yield from _parts(inner)
