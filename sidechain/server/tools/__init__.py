"""The MCP tools, one module a subject. They import NumPy and the like only when called, so the server starts fast."""

from sidechain.server.toolkit import Tool
from sidechain.server.tools import ears, jobs

TOOLS: list[Tool] = [*ears.tools, *jobs.tools]
