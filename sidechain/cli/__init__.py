"""The command line. Each subcommand's module is imported only when it runs."""

import sys

from cyclopts import App

from sidechain.errors import SidechainError

app = App(name="sidechain", help="Hands and ears for audio. With no command, the stdio MCP server.")
app.command("sidechain.cli.ears:analyze")
app.command("sidechain.cli.ears:compare")
app.command("sidechain.cli.ears:view")
app.command("sidechain.cli.ears:make_genre")


@app.default
def serve() -> None:
    from sidechain.server.app import serve

    serve()


def main() -> None:
    try:
        app()
    except SidechainError as error:
        sys.exit(f"sidechain: {error}")
