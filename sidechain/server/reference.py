"""The tool list as a client is sent it, and as the manual shows it."""

import json
from collections.abc import Sequence
from typing import Any

from mcp import types

from sidechain.server.profiles import PROFILES, tools_of
from sidechain.server.toolkit import Tool


def listed(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.effect == "reads", destructive_hint=tool.effect == "destroys")
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)


def size_bytes(tools: Sequence[Tool]) -> int:
    """As compact JSON."""
    dumped = [listed(tool).model_dump(exclude_none=True, by_alias=True) for tool in tools]
    return len(json.dumps(dumped, separators=(",", ":")))


def markdown() -> str:
    lines = [
        "# Tools",
        "",
        "Generated from the code by `make docs`. An argument in bold is required.",
        "",
        "## Profiles",
        "",
        "`--profile` or `SIDECHAIN_PROFILE` picks the tools that the server lists; the default is `full`. Add or",
        "leave out single tools with `+` and `-`, as in `editing,+tune_params,-transport`. `--profile-info` shows",
        "the result.",
        "",
        "| Profile | Tools | Size of the list |",
        "|---|---|---|",
        *(f"| `{name}` | {len(tools_of(name))} | {size_bytes(tools_of(name)) / 1000:.1f} KB |" for name in PROFILES),
    ]
    for tool in tools_of("full"):
        profiles = ", ".join(name for name in PROFILES if tool in tools_of(name))
        lines += ["", f"## {tool.name}", "", tool.description, "", f"Profiles: {profiles}."]
        if properties := tool.schema["properties"]:
            lines += ["", "| Argument | Type | Default | |", "|---|---|---|---|"]
        for name, schema in properties.items():
            shown = f"**`{name}`**" if name in tool.schema.get("required", ()) else f"`{name}`"
            default = json.dumps(schema["default"]) if "default" in schema else ""
            cells = (shown, _type_of(schema), default, schema.get("description", ""))
            lines.append(f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |")
    return "\n".join(lines) + "\n"


def _type_of(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return ", ".join(f"`{each}`" for each in schema["enum"])
    if "items" in schema:
        return f"list of {_type_of(schema['items'])}"
    return f"{{{', '.join(schema['properties'])}}}" if "properties" in schema else str(schema.get("type", "any"))


if __name__ == "__main__":
    print(markdown(), end="")
