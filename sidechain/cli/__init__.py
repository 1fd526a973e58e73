"""The command line. Each subcommand's module is imported only when it runs."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from sidechain.errors import SidechainError

app = App(
    name="sidechain",
    help="Hands and ears for audio. With no command, the stdio MCP server.",
    default_parameter=Parameter(negative=""),
)
app.command("sidechain.cli.demo:demo")
app.command("sidechain.cli.doctor:doctor")
app.command("sidechain.cli.plugins:plugins")
app.command("sidechain.cli.plugins:params")
app.command("sidechain.cli.plugins:render")
app.command("sidechain.cli.plugins:tune")
app.command("sidechain.cli.ears:analyze")
app.command("sidechain.cli.ears:compare")
app.command("sidechain.cli.ears:view")
app.command("sidechain.cli.ears:make_genre")
app.command("sidechain.cli.mastering:master")
app.command("sidechain.cli.speech:transcribe")
app.command("sidechain.cli.composer:compose")


@app.default
def serve(
    *,
    plugin: tuple[str, ...] = (),
    profile: Annotated[str, Parameter(env_var="SIDECHAIN_PROFILE", allow_leading_hyphen=True)] = "full",
    profile_info: bool = False,
    semantic_dir: Path | None = None,
    selftest: bool = False,
    allow_unconfined: bool = False,
) -> None:
    """The stdio MCP server.

    Parameters
    ----------
    plugin
        Load this plugin at the start, by name or by a path anywhere; may be repeated.
    profile
        The tools to offer: full, plugins, editing, mastering, transcription, composing or minimal, with any to add or
        leave out, as in editing,+tune_params,-transport.
    profile_info
        Show that profile's tools and their size, and exit.
    semantic_dir
        Keep what is learned about parameters here, not in the home.
    selftest
        Check the installation on the bundled synth, and exit.
    allow_unconfined
        Where music code cannot be confined, run it with all of your rights.
    """
    if selftest:
        from sidechain.cli import demo

        return demo.selftest()
    if semantic_dir is not None:
        os.environ["SIDECHAIN_SEMANTIC_DIR"] = str(semantic_dir)
    from sidechain.server.app import serve
    from sidechain.server.profiles import tools_of
    from sidechain.server.reference import size_bytes
    from sidechain.server.tools.composer import stage

    tools = tools_of(profile)
    if profile_info:
        names = " ".join(tool.name for tool in tools)
        return print(f"{profile}: {len(tools)} tools, {size_bytes(tools):,} bytes as compact JSON\n{names}")
    stage.allow_unconfined = allow_unconfined
    return serve(tools, plugin)


def main() -> None:
    if sys.platform == "win32" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe or file would get a code page that lacks most letters
    try:
        app()
    except SidechainError as error:
        sys.exit(f"sidechain: {error}")
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the flush at exit would fail too
        sys.exit(1)
