"""`sidechain doctor`: what works on this machine, how to mend the rest, and the config for each client."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable

from msgspec import Struct

from sidechain import extras, paths
from sidechain.cli.output import JsonFlag, print_json
from sidechain.errors import SidechainError


class Check(Struct):
    name: str
    ok: bool
    needed_for: str
    detail: str
    """What was found, or what is wrong and how to mend it."""


class ClientConfig(Struct):
    client: str
    where: str
    config: str


def _home() -> str:
    try:
        tempfile.TemporaryFile(dir=paths.private_folder(paths.home())).close()
    except OSError as error:
        raise SidechainError(f"Cannot write in {paths.home()}: {error.strerror}. Set SIDECHAIN_HOME.") from error
    return str(paths.home())


def _plugin_folders() -> str:
    from sidechain.plugins import locations

    usual = [paths.packaged("plugins/bundled"), *locations.standard_folders()]
    counts = {folder: len(locations.bundles_in([folder])) for folder in locations.roots([])}
    if empty := [str(folder) for folder, count in counts.items() if not count and folder not in usual]:
        raise SidechainError(f"There is no .vst3 or .lv2 in {', '.join(empty)}. Correct SIDECHAIN_PLUGIN_PATH.")
    found = "; ".join(f"{count} in {folder}" for folder, count in counts.items() if count)
    if not found:
        raise SidechainError("No plugin was found, not even the bundled synth. Install Sidechain again.")
    return f"{found}. SIDECHAIN_PLUGIN_PATH adds folders."


def _audio_device() -> str:
    from sidechain.audio.devices import Playback

    Playback([], 48_000).stop()
    return "The default output opens."


def _scsynth() -> str:
    from sidechain.composer.engine import program

    return str(program())


def _compose_extra() -> str:
    extras.require("compose")
    return "Installed."


def _transcribe_extra() -> str:
    extras.require("transcribe")
    return "Installed. A model is downloaded on first use."


def _confinement() -> str:
    from sidechain.composer.sandbox.process import require_confinement

    require_confinement()
    return "Landlock and seccomp."


_CHECKS: list[tuple[str, str, Callable[[], str]]] = [
    ("home", "everything", _home),
    ("plugin folders", "hosting plugins", _plugin_folders),
    ("audio device", "playing and recording", _audio_device),
    ("scsynth", "composing", _scsynth),
    ("compose extra", "composing", _compose_extra),
    ("confinement", "composing", _confinement),
    ("transcribe extra", "transcribing", _transcribe_extra),
]


def _checked(name: str, needed_for: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, needed_for, check())
    except SidechainError as error:
        return Check(name, False, needed_for, str(error))


def _client_configs() -> list[ClientConfig]:
    """Clients pass on neither the shell's PATH nor its variables, so both are written out."""
    command = [sys.executable, "-P", "-m", "sidechain"]
    env = {name: value for name, value in sorted(os.environ.items()) if name.startswith("SIDECHAIN_")}
    server = {"command": command[0], "args": command[1:], **({"env": env} if env else {})}
    usual = json.dumps({"mcpServers": {"sidechain": server}})
    settings = [word for name, value in env.items() for word in ("--env", f"{name}={value}")]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return [
        ClientConfig("Claude Desktop", "claude_desktop_config.json (Settings, Developer, Edit Config)", usual),
        ClientConfig(
            "Claude Code", "a terminal", join(["claude", "mcp", "add", "sidechain", *settings, "--", *command])
        ),
        ClientConfig("Cursor", "~/.cursor/mcp.json", usual),
        ClientConfig(
            "VS Code", ".vscode/mcp.json", json.dumps({"servers": {"sidechain": {"type": "stdio", **server}}})
        ),
    ]


def doctor(*, as_json: JsonFlag = False) -> None:
    """Check this machine, say how to mend what is missing, and print the config for each MCP client."""
    checks, clients = [_checked(*each) for each in _CHECKS], _client_configs()
    if as_json:
        print_json({"ok": all(each.ok for each in checks), "checks": checks, "clients": clients})
        return
    for check in checks:
        advice = "" if check.ok else f" (Needed for {check.needed_for}.)"
        print(f"{'ok' if check.ok else 'MEND':6}{check.name:18}{check.detail}{advice}")
    for each in clients:
        print(f"\n{each.client}: paste into {each.where}\n{each.config}")
