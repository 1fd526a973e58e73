"""Turns a typed function into an MCP tool: a flat schema, and checked arguments.

A tool's docstring is its description. Each parameter is an argument, except that `progress` is supplied by the server
and a struct annotated with `SPREAD` stands for all of its fields. `SPREAD_BRIEFLY` lists them by type
alone, for fields that another tool describes: a model pays for every tool's schema on every turn.
"""

import inspect
import re
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from sidechain.errors import SidechainError, require_finite, unknown_name
from sidechain.progress import Progress

SPREAD = object()
SPREAD_BRIEFLY = object()
Effect = Literal["reads", "changes", "destroys"]
Function = TypeVar("Function", bound=Callable[..., object])

Offset = Annotated[int, msgspec.Meta(ge=0)]
Limit = Annotated[int, msgspec.Meta(ge=1)]


def about(description: str, **limits: Any) -> msgspec.Meta:
    """An argument's description and limits, for `Annotated`."""
    return msgspec.Meta(description=description or None, **limits)


@dataclass(frozen=True)
class WithPicture:
    """A reply that comes with a PNG."""

    reply: object
    png: bytes


@dataclass(frozen=True)
class Tool:
    function: Callable[..., object]
    effect: Effect

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def schema(self) -> dict[str, Any]:
        (reference,), definitions = msgspec.json.schema_components([self._arguments], ref_template="{name}")
        schema = _flattened(reference, definitions)
        for name, struct in self._spread.items():
            if SPREAD_BRIEFLY in self._parameters[name].annotation.__metadata__:
                schema["properties"] |= {
                    field: _brief(schema["properties"][field]) for field in struct.__struct_fields__
                }
        return schema

    def bind(self, arguments: dict[str, Any]) -> Callable[[Progress], object]:
        """Checks `arguments`, and gives the call to make."""
        for name in arguments:
            if name not in self._arguments.__struct_fields__:
                raise unknown_name(f"argument of {self.name} is named", name, self._arguments.__struct_fields__)
        try:
            checked = msgspec.convert(arguments, self._arguments, strict=False)
        except msgspec.ValidationError as error:
            problem = str(error).replace("$.", "")[:400]
            raise SidechainError(f"Bad argument to {self.name}: {problem}{self._choices_at(str(error))}") from error
        require_finite(msgspec.to_builtins(checked))
        values = msgspec.structs.asdict(checked)
        for name, struct in self._spread.items():
            values[name] = struct(**{field: values.pop(field) for field in struct.__struct_fields__})
        if "progress" in self._parameters:
            return lambda progress: self.function(**values, progress=progress)
        return lambda progress: self.function(**values)

    def _choices_at(self, problem: str) -> str:
        """The valid values of the argument that msgspec's message ends by naming, if they are a list."""
        schema = self.schema
        for step in re.findall(r"\w+", problem.rpartition("`$")[2]):
            schema = schema.get("items", {}) if step.isdecimal() else schema.get("properties", {}).get(step, {})
        return f". Choose from: {', '.join(map(str, schema['enum']))}." if "enum" in schema else ""

    @cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.function).parameters)

    @cached_property
    def _spread(self) -> dict[str, type[msgspec.Struct]]:
        return {
            name: typing.get_args(parameter.annotation)[0]
            for name, parameter in self._parameters.items()
            if any(
                mark is SPREAD or mark is SPREAD_BRIEFLY for mark in getattr(parameter.annotation, "__metadata__", ())
            )
        }

    @cached_property
    def _arguments(self) -> type[msgspec.Struct]:
        fields: list[tuple[str, Any, Any]] = []
        for name, parameter in self._parameters.items():
            if name in self._spread:
                fields += [(each.name, each.type, each.default) for each in msgspec.structs.fields(self._spread[name])]
            elif name != "progress":
                required = parameter.default is parameter.empty
                fields.append((name, parameter.annotation, msgspec.NODEFAULT if required else parameter.default))
        return msgspec.defstruct(self.name, fields, kw_only=True, forbid_unknown_fields=True)


class ToolSet(list[Tool]):
    """The tools of one module. Use it as a decorator: `@tools("reads")`."""

    def __call__(self, effect: Effect) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self.append(Tool(function, effect))
            return function

        return register


def _brief(schema: dict[str, Any]) -> dict[str, Any]:
    items = {"items": _brief(schema["items"])} if "items" in schema else {}
    return {"type": schema["type"], **items}


def _flattened(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """`schema` with references written out, and each union as its first type: many clients take neither."""
    schema = dict(schema)
    if "$ref" in schema:
        target = definitions[schema.pop("$ref")]
        return _flattened({key: target[key] for key in target if key != "description"} | schema, definitions)
    if "anyOf" in schema:
        first = next(option for option in schema.pop("anyOf") if option.get("type") != "null")
        return _flattened(first | schema, definitions)
    if "enum" in schema:
        schema["type"] = "string" if isinstance(schema["enum"][0], str) else "integer"
    if "items" in schema:
        schema["items"] = _flattened(schema["items"], definitions)
    if "properties" in schema:
        schema["properties"] = {name: _flattened(each, definitions) for name, each in schema["properties"].items()}
    # Sizes and nested strictness are still checked, and an error names them.
    for key in ("title", "maxLength", "minLength", "additionalProperties"):
        if key != "additionalProperties" or schema.get(key) is False:
            schema.pop(key, None)
    for key in ("maximum", "maxItems"):
        if schema.get(key, 0) > 1000:
            del schema[key]
    for key in ("default", "required"):
        if key in schema and (schema[key] is False or schema[key] in (None, "", [], ())):
            del schema[key]
    return schema
