"""Encodes a reply as one text block: GCF, or JSON when SIDECHAIN_MCP_FORMAT says so."""

import os
from collections.abc import Sequence
from typing import Any

import gcf
import msgspec

from sidechain.errors import SidechainError

# About 7,000 tokens at the two characters a token that tables of numbers come to.
PAGE_CHARACTERS = 14_000


def wants_json() -> bool:
    chosen = os.environ.get("SIDECHAIN_MCP_FORMAT", "gcf").strip().lower()
    if chosen not in ("gcf", "json", ""):
        raise SidechainError(f"SIDECHAIN_MCP_FORMAT must be gcf or json, not {chosen!r}.")
    return chosen == "json"


def encode(reply: object) -> str:
    # By way of JSON, which turns NaN and infinity into null. GCF would write them as 0.
    as_json = msgspec.json.encode(reply)
    return as_json.decode() if wants_json() else str(gcf.encode_generic(msgspec.json.decode(as_json)))


def page(name: str, rows: Sequence[object], total: int, offset: int, **more: object) -> dict[str, Any]:
    """A list reply with as many of `rows`, which start at `offset`, as fit; `next_offset` says where to go on."""
    while len(rows) > 1 and (size := len(encode({name: rows, **more}))) > PAGE_CHARACTERS:
        rows = rows[: max(1, min(len(rows) - 1, len(rows) * PAGE_CHARACTERS // size))]
    rest = {"next_offset": offset + len(rows)} if offset + len(rows) < total else {}
    return {"total": total, **rest, name: rows, **more}


def account(name: str, rows: Sequence[object], **more: object) -> dict[str, Any]:
    """As many of `rows` as fit, for work that is done. No `next_offset`: to ask again would do it again."""
    reply = page(name, rows, len(rows), 0, **more)
    reply.pop("next_offset", None)
    return reply
