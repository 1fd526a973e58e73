"""Reads parameter writes from a GCF table."""

import re

import gcf
import msgspec

from sidechain.errors import SidechainError, unknown_name
from sidechain.plugins.requests import Write

_EXAMPLE = '"## params [2]{id,text}\\nCutoff|2 kHz\\nResonance|30 %"'
_TEXT_COLUMNS = ("id", "text", "choice")


def read_writes(table: str) -> list[Write]:
    """The columns are those of `Write`, in any case. The "GCF" first line, indents and empty lines are optional."""
    lines = [line.strip() for line in table.lstrip("\ufeff").splitlines() if line.strip()]
    body = [re.sub(r"\s*\|\s*", "|", line) for line in lines if not line.startswith("GCF ")]
    try:
        decoded = gcf.decode_generic("\n".join(["GCF profile=generic", *body, ""]))
    except Exception as error:  # the library has no one class for them
        raise SidechainError(f"`gcf` is not a GCF table: {str(error)[:200]}. An example: {_EXAMPLE}") from error
    tables = (
        [decoded]
        if isinstance(decoded, list)
        else [each for each in decoded.values() if isinstance(each, list)]
        if isinstance(decoded, dict)
        else []
    )
    if len(tables) != 1 or not all(isinstance(row, dict) for row in tables[0]):
        raise SidechainError(f"`gcf` must hold one table. An example: {_EXAMPLE}")
    return [_write(number, row) for number, row in enumerate(tables[0], 1)]


def _write(number: int, row: dict[str, object]) -> Write:
    cells = {column.strip().lower(): cell for column, cell in row.items() if cell not in (None, "")}
    for column in cells:
        if column not in Write.__struct_fields__:
            raise unknown_name("column", column, Write.__struct_fields__)
    cells |= {column: str(cells[column]) for column in _TEXT_COLUMNS if column in cells}
    if isinstance(cells.get("real"), str) and "text" not in cells:  # such as "0,5" or "2 kHz"
        cells["text"] = cells.pop("real")
    try:
        return msgspec.convert(cells, Write)
    except msgspec.ValidationError as error:
        raise SidechainError(f"Row {number} of `gcf`: {str(error).replace('$.', '')}") from error
