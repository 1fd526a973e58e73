"""The MCP tools, one module a subject. They import NumPy and the like only when called, so the server starts fast."""

from sidechain.server.toolkit import Tool
from sidechain.server.tools import (
    composer,
    ears,
    editor,
    jobs,
    live,
    mastering,
    patches,
    plugins,
    projects,
    renders,
    sharing,
    speech,
)

TOOLS: list[Tool] = [
    *plugins.tools,
    *renders.tools,
    *live.tools,
    *patches.tools,
    *sharing.tools,
    *ears.tools,
    *projects.tools,
    *editor.tools,
    *mastering.tools,
    *speech.tools,
    *composer.tools,
    *jobs.tools,
]
