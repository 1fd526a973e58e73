"""The command line. Each subcommand's module is imported only when it runs."""

import os
import sys
from pathlib import Path

from cyclopts import App, Parameter

from sidechain.errors import SidechainError

app = App(
    name="sidechain",
    help="Hands and ears for audio. With no command, the stdio MCP server.",
    default_parameter=Parameter(negative=""),
)
app.command("sidechain.cli.demo:demo")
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
    semantic_dir: Path | None = None,
    selftest: bool = False,
    allow_unconfined: bool = False,
) -> None:
    """The stdio MCP server.

    Parameters
    ----------
    plugin
        Load this plugin at the start, by name or by a path anywhere; may be repeated.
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
    from sidechain.server.tools.composer import stage

    stage.allow_unconfined = allow_unconfined
    return serve(plugin)


def main() -> None:
    try:
        app()
    except SidechainError as error:
        sys.exit(f"sidechain: {error}")
