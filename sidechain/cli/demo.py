"""The demo and the self-test. Both drive a real server over stdio, as an agent would."""

import asyncio
import json
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, types

from sidechain.cli.output import print_table
from sidechain.errors import SidechainError

CallTool = Callable[..., Awaitable[dict[str, Any]]]

_CHORD = [{"note": note, "gate_ms": 1500, "velocity": 70} for note in ("C3", "G3", "E4")]


@asynccontextmanager
async def _server() -> AsyncIterator[CallTool]:
    """With a home of its own, so that nothing of the user's is touched."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # Windows keeps what a host still holds
        environment = {
            **os.environ,
            "SIDECHAIN_HOME": home,
            "SIDECHAIN_SEMANTIC_DIR": home,
            "SIDECHAIN_MCP_FORMAT": "json",
        }
        environment.pop("SIDECHAIN_PROFILE", None)
        failure = None
        async with Client(
            StdioServerParameters(command=sys.executable, args=["-P", "-m", "sidechain"], env=environment)
        ) as client:

            async def call(tool: str, **arguments: object) -> dict[str, Any]:
                result = await client.call_tool(tool, arguments)
                assert isinstance(result.content[0], types.TextContent)
                if result.is_error:
                    raise SidechainError(f"{tool}: {result.content[0].text}")
                reply: dict[str, Any] = json.loads(result.content[0].text)
                return (
                    await call("job_status", job_id=reply["job_id"], wait_s=20)
                    if reply.get("state") == "running"
                    else reply
                )

            try:
                yield call
            except SidechainError as error:  # the client would wrap it in an exception group
                failure = error
        if failure:
            raise failure


async def _brighten(folder: Path, overwrite: bool, say: Callable[[str], object]) -> list[dict[str, Any]]:
    async with _server() as call:
        await call("load_plugin", plugin="Sidechain Synth")
        cutoff = await call("set_param", id="Cutoff", text="1 kHz")
        say(f"Loaded Sidechain Synth. Asked for a cutoff of 1 kHz; it shows {cutoff['text']}.")
        before = await call(
            "render_and_measure", notes=_CHORD, output_file=str(folder / "before.wav"), overwrite=overwrite
        )
        target_hz = round(2 * before["measurement"]["centroid_hz"])
        say(
            f'"Make it brighter": tuning the cutoff until the spectral centroid is an octave higher, at {target_hz} Hz.'
        )
        tuned = await call("tune_param", notes=_CHORD, id="Cutoff", measure="centroid_hz", target=target_hz)
        say(f"{tuned['summary']} That took {tuned['renders']} renders.\n")
        after = await call(
            "render_and_measure", notes=_CHORD, output_file=str(folder / "after.wav"), overwrite=overwrite
        )
    reached_hz = after["measurement"]["centroid_hz"]
    if not (tuned["reached"] and abs(cutoff["real"] - 1000) <= 1 and abs(reached_hz / target_hz - 1) <= 0.02):
        raise SidechainError(
            f"The cutoff read {cutoff['text']}, and the centroid came to {reached_hz} Hz, not {target_hz}."
        )
    return [before, after]


def demo(*, output_dir: Path | None = None, overwrite: bool = False) -> None:
    """Make the bundled synth brighter through the real MCP server, and leave both renders.

    Parameters
    ----------
    output_dir
        Where before.wav and after.wav go. Default: a new temporary folder.
    """
    folder = output_dir.expanduser().absolute() if output_dir else Path(tempfile.mkdtemp(prefix="sidechain-demo-"))
    before, after = asyncio.run(_brighten(folder, overwrite, print))
    print_table(
        ("Measure", "Before", "After"),
        [(key, value, after["measurement"][key]) for key, value in before["measurement"].items()],
    )
    print(f"\nListen to {before['path']} and {after['path']}")


def selftest() -> None:
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(_brighten(Path(folder), False, lambda _: None))
    print("Self-test passed: the server loaded the bundled synth, set it in real units, rendered it and tuned it.")
