"""The variables that lead to the user's display and sound server. MCP clients pass few of them on."""

import contextlib
import os
import stat
import subprocess
import sys
from functools import cache
from pathlib import Path

DISPLAY_VARIABLES = ("DISPLAY", "XAUTHORITY")
SOUND_VARIABLES = ("XDG_RUNTIME_DIR", "JACK_DEFAULT_SERVER", "PULSE_SERVER", "PIPEWIRE_REMOTE")


def environment() -> dict[str, str]:
    """Those that are set, and for the rest what the user's own login session says. No display is ever guessed."""
    if sys.platform != "linux":
        return {}
    found = {name: value for name in (*DISPLAY_VARIABLES, *SOUND_VARIABLES) if (value := os.environ.get(name))}
    runtime_dir = found.get("XDG_RUNTIME_DIR", f"/run/user/{os.getuid()}")
    with contextlib.suppress(OSError):
        status = Path(runtime_dir).stat()
        if status.st_uid == os.getuid() and stat.S_IMODE(status.st_mode) == 0o700:
            session = {} if "DISPLAY" in found else _session_display(runtime_dir)
            return {"XDG_RUNTIME_DIR": runtime_dir} | session | found
    return found


@cache
def _session_display(runtime_dir: str) -> dict[str, str]:
    """Desktops publish their display to the user's service manager, for programs that they did not start."""
    try:
        listed = subprocess.run(
            ["systemctl", "--user", "show-environment"],
            env=os.environ | {"XDG_RUNTIME_DIR": runtime_dir},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=2,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return {}
    pairs = (line.partition("=") for line in os.fsdecode(listed).splitlines())
    return {name: value for name, _, value in pairs if name in DISPLAY_VARIABLES}
