"""Makes a request struct's fields a command's options, so that they are declared once for every front."""

import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter
from msgspec import inspect as types

from sidechain.errors import SidechainError

_KEYWORD, _EITHER = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD


def with_struct_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces each parameter whose type is a struct by its fields. A list of structs is given as JSON."""
    parameters = inspect.signature(command).parameters
    structs = {
        name: each.annotation for name, each in parameters.items() if isinstance(each.annotation, msgspec.StructMeta)
    }
    options = [each for name, each in parameters.items() if name not in structs]
    options += [_option(field) for struct in structs.values() for field in _fields(struct)]
    signature = inspect.Signature(sorted(options, key=lambda each: (each.kind, each.default is not each.empty)))

    def run(*positional: object, **keywords: object) -> None:
        given = signature.bind(*positional, **keywords).arguments
        for name, struct in structs.items():
            given[name] = _built(
                struct, {field: given.pop(field.name) for field in _fields(struct) if field.name in given}
            )
        command(**given)

    run.__name__, run.__doc__, run.__module__ = command.__name__, command.__doc__, command.__module__
    run.__annotations__ = {each.name: each.annotation for each in options}
    typing.cast(Any, run).__signature__ = signature
    return run


class _Field(typing.NamedTuple):
    name: str
    kind: type
    help: str
    required: bool


def _fields(struct: type) -> list[_Field]:
    info = types.type_info(struct)
    assert isinstance(info, types.StructType)
    fields = []
    for field in info.fields:
        kind = field.type.types[0] if isinstance(field.type, types.UnionType) else field.type
        help = (kind.extra_json_schema or {}).get("description", "") if isinstance(kind, types.Metadata) else ""
        kind = kind.type if isinstance(kind, types.Metadata) else kind
        if isinstance(kind, types.LiteralType):
            help = f"{help} One of {', '.join(map(str, kind.values))}.".strip()
        if isinstance(kind, types.VarTupleType) and isinstance(kind.item_type, types.StructType):
            names = ", ".join(each.name for each in kind.item_type.fields)
            fields.append(
                _Field(field.name, list, f"{help} A JSON list of objects with {names}.".strip(), field.required)
            )
        else:
            simple = (
                bool if isinstance(kind, types.BoolType) else tuple if isinstance(kind, types.VarTupleType) else str
            )
            fields.append(_Field(field.name, simple, help, field.required))
    return fields


def _option(field: _Field) -> inspect.Parameter:
    kind: Any = {bool: bool, tuple: tuple[str, ...]}.get(field.kind, str)
    settings = Parameter(help=field.help, show_default=False, consume_multiple=field.kind is tuple)
    default = inspect.Parameter.empty if field.required else False if field.kind is bool else None
    return inspect.Parameter(
        field.name, _EITHER if field.required else _KEYWORD, default=default, annotation=Annotated[kind, settings]
    )


def _built(struct: type, given: dict[_Field, Any]) -> object:
    try:
        values = {
            field.name: msgspec.json.decode(value) if field.kind is list else value for field, value in given.items()
        }
        return msgspec.convert(values, struct, strict=False)
    except msgspec.MsgspecError as error:
        raise SidechainError(f"Bad option: {str(error).replace('$.', '--')}") from error
