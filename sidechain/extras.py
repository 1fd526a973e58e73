"""The optional extras: whether each is installed, and the command that adds it to this installation."""

import json
import sys
from importlib.util import find_spec
from typing import Literal

from sidechain.errors import SidechainError

Extra = Literal["compose", "transcribe"]

MODULES: dict[Extra, tuple[str, ...]] = {"compose": ("supriya",), "transcribe": ("faster_whisper", "safetensors")}


def is_installed(extra: Extra) -> bool:
    return all(map(find_spec, MODULES[extra]))


def require(extra: Extra) -> None:
    if not is_installed(extra):
        raise SidechainError(f"This needs Sidechain's `{extra}` extra. Install it with: {install_command(extra)}")


def install_command(extra: Extra) -> str:
    """It names the folder, wheel or git URL that Sidechain came from: on PyPI, the name is not this project's."""
    from importlib.metadata import distribution

    installed = distribution("sidechain")
    by_uv = (installed.read_text("INSTALLER") or "").strip() == "uv"  # whose environments have no pip
    command = f'uv pip install --python "{sys.executable}"' if by_uv else f'"{sys.executable}" -m pip install'
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if not origin:
        return f'{command} ".[{extra}]" (in a clone of Sidechain)'
    url = origin["url"]
    if source := origin.get("vcs_info"):
        url = f"{source['vcs']}+{url}@{source['commit_id']}"
    editable = " -e" if origin.get("dir_info", {}).get("editable") else ""
    return f'{command}{editable} "sidechain[{extra}] @ {url}"'
