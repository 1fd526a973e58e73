"""Reads parameter writes from a GCF table."""

import re

import gcf
import msgspec

from sidechain.errors import SidechainError, unknown_name
from sidechain.plugins.requests import Write

_EXAMPLE = '"## params [2]{id,text}\\nCutoff|2 kHz\\nResonance|30 %"'
_TEXT_COLUMNS = ("id", "text", "choice")
_HEADER = re.compile(r"##.*\[(\d+)\]\s*\{")
_SEPARATOR = re.compile(r'("(?:\\.|[^"\\])*")|\s*\|\s*')
_DECIMAL_CELL = re.compile(r"(?<![^|])-?\d+\.\d*0(?![^|])")


def read_writes(table: str) -> list[Write]:
    """The columns are those of `Write`, in any case. Titles, code fences, indents and empty lines are passed over."""
    lines = [line for each in table.lstrip("\ufeff").splitlines() if (line := each.strip()) and line[:3] != "```"]
    headers = [(index, int(match[1])) for index, line in enumerate(lines) if (match := _HEADER.match(line))]
    if len(headers) != 1:
        raise SidechainError(f"`gcf` must hold one table, with its header. An example: {_EXAMPLE}")
    start, count = headers[0]
    # Quoted, a choice such as 1.50 keeps its spelling.
    rows = [
        _DECIMAL_CELL.sub(r'"\g<0>"', _SEPARATOR.sub(lambda match: match[1] or "|", line))
        for line in lines[start + 1 :]
    ]
    if len(rows) != count:
        raise SidechainError(f"The header of `gcf` says [{count}], but {len(rows)} rows follow it.")
    try:
        decoded = gcf.decode_generic("\n".join(["GCF profile=generic", lines[start], *rows, ""]))
    except Exception as error:  # the library has no one class for them
        raise SidechainError(f"`gcf` is not a GCF table: {str(error)[:200]}. An example: {_EXAMPLE}") from error
    records = next(iter(decoded.values())) if isinstance(decoded, dict) else decoded
    return [_write(number, row) for number, row in enumerate(records, 1)]


def _write(number: int, row: dict[str, object]) -> Write:
    cells = {column.strip().lower(): cell for column, cell in row.items() if cell not in (None, "")}
    for column in cells:
        if column not in Write.__struct_fields__:
            raise unknown_name("column", column, Write.__struct_fields__)
    cells |= {column: str(cells[column]) for column in _TEXT_COLUMNS if column in cells}
    if isinstance(cells.get("real"), str) and "text" not in cells:  # such as "0,5" or "2 kHz"
        cells["text"] = cells.pop("real")
    if isinstance(normalized := cells.get("normalized"), str):
        cells["normalized"] = normalized.replace(",", ".")
    try:
        return msgspec.convert(cells, Write, strict=False)
    except msgspec.ValidationError as error:
        raise SidechainError(f"Row {number} of `gcf`: {str(error).replace('$.', '')}") from error
