"""The stdio MCP server."""

import asyncio
import base64
import inspect
import logging
from collections.abc import Awaitable, Sequence
from importlib.metadata import version
from typing import Any, cast

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from sidechain.errors import SidechainError, unknown_name
from sidechain.progress import no_progress
from sidechain.server import replies
from sidechain.server.controller import controller
from sidechain.server.desk import desk
from sidechain.server.toolkit import Tool, WithPicture
from sidechain.server.tools import TOOLS
from sidechain.server.tools.jobs import jobs

_BY_NAME = {tool.name: tool for tool in TOOLS}


def _listed(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.effect == "reads", destructive_hint=tool.effect == "destroys")
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)


def _meet(context: ServerRequestContext[Any]) -> None:
    if client := context.session.client_params:
        controller.client_name = client.client_info.name


async def _list_tools(context: ServerRequestContext[Any], request: object) -> types.ListToolsResult:
    _meet(context)
    # Not at once: imports would hold the GIL while this reply is on its way out.
    asyncio.get_running_loop().call_later(0.02, controller.start_warming)
    return types.ListToolsResult(tools=[_listed(tool) for tool in TOOLS])


async def _reply_to(name: str, arguments: dict[str, Any]) -> object:
    tool = _BY_NAME.get(name)
    if tool is None:
        raise unknown_name("tool", name, _BY_NAME)
    call = tool.bind(arguments)
    if inspect.iscoroutinefunction(tool.function):
        return await cast(Awaitable[object], call(no_progress))
    return await jobs.run(call)


async def _call_tool(context: ServerRequestContext[Any], request: types.CallToolRequestParams) -> types.CallToolResult:
    _meet(context)
    try:
        reply = await _reply_to(request.name, request.arguments or {})
        if isinstance(reply, WithPicture):
            image = types.ImageContent(data=base64.b64encode(reply.png).decode(), mime_type="image/png")
            return types.CallToolResult(content=[types.TextContent(text=replies.encode(reply.reply)), image])
        return types.CallToolResult(content=[types.TextContent(text=replies.encode(reply))])
    except SidechainError as error:
        message = str(error)
    except Exception as error:
        logging.exception("%s failed", request.name)
        message = f"Internal error in {request.name}: {error!r}"
    return types.CallToolResult(content=[types.TextContent(text=message[: replies.PAGE_CHARACTERS])], is_error=True)


async def _serve() -> None:
    server = Server("sidechain", version=version("sidechain"), on_list_tools=_list_tools, on_call_tool=_call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve(plugins: Sequence[str] = ()) -> None:
    """Answers on stdin and stdout until the client closes them."""
    replies.wants_json()
    controller.preloaded = list(plugins)
    if plugins:
        controller.start_warming()
    try:
        asyncio.run(_serve())
    finally:
        jobs.cancel_all()
        desk.close()
        controller.close()
