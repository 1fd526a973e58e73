"""A real MCP client over stdio, with a blocking interface. The benchmarks use it too."""

import json
import sys
from contextlib import ExitStack

import gcf
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters


class ToolError(Exception):
    """A reply with isError set."""


class Server:
    """Starts `sidechain` with its own home. `server.list_params(filter="x")` calls a tool and decodes its reply."""

    def __init__(self, home, *flags, env=None, mode="auto", command=("-m", "sidechain")):
        self.env = {"SIDECHAIN_HOME": str(home), "SIDECHAIN_MCP_FORMAT": "json", **(env or {})}
        parameters = StdioServerParameters(command=sys.executable, args=[*command, *map(str, flags)], env=self.env)
        self._stack = ExitStack()
        self.portal = self._stack.enter_context(start_blocking_portal())
        self.client = self._stack.enter_context(self.portal.wrap_async_context_manager(Client(parameters, mode=mode)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def __getattr__(self, tool):
        return lambda **arguments: self.call(tool, **arguments)

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def raw(self, tool, /, **arguments):
        """The protocol's own result, with any image."""
        return self.portal.call(self.client.call_tool, tool, json.loads(json.dumps(arguments, default=str)))

    def start(self, tool, /, **arguments):
        """The first reply, which may be a job's id."""
        result = self.raw(tool, **arguments)
        text = result.content[0].text
        if result.is_error:
            raise ToolError(text)
        return json.loads(text) if self.env["SIDECHAIN_MCP_FORMAT"] == "json" else gcf.decode_generic(text)

    def call(self, tool, /, **arguments):
        """The final reply, after waiting for a job if there is one."""
        reply = self.start(tool, **arguments)
        while tool != "job_status" and reply.get("state") == "running":
            reply = self.start("job_status", job_id=reply["job_id"], wait_s=20)
        return reply
