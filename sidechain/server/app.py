"""The stdio MCP server."""

import asyncio
import base64
import inspect
import logging
from collections.abc import Awaitable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from sidechain.errors import SidechainError, unknown_name
from sidechain.progress import no_progress
from sidechain.server import replies
from sidechain.server.controller import controller
from sidechain.server.desk import desk
from sidechain.server.reference import listed
from sidechain.server.toolkit import Tool, WithPicture
from sidechain.server.tools import TOOLS
from sidechain.server.tools.jobs import jobs

_GUIDE = types.Prompt(
    name="sound_design", description="From intents such as brighter or punchier to measures and knobs"
)
_INSTRUCTIONS = (
    "You cannot hear, so check each change by its measurements. Paths are absolute or start with ~. "
    "A reply with a job_id is still running: follow it with job_status."
)

_offered: dict[str, Tool] = {}


def _meet(context: ServerRequestContext[Any]) -> None:
    if client := context.session.client_params:
        controller.client_name = client.client_info.name


async def _list_tools(context: ServerRequestContext[Any], request: object) -> types.ListToolsResult:
    _meet(context)
    tools = [listed(tool) for tool in _offered.values()]
    if "load_plugin" in _offered:
        # Not at once: imports would hold the GIL while this reply is on its way out.
        asyncio.get_running_loop().call_later(0.02, controller.start_warming)
    return types.ListToolsResult(tools=tools)


async def _list_prompts(context: object, request: object) -> types.ListPromptsResult:
    return types.ListPromptsResult(prompts=[_GUIDE])


async def _get_prompt(context: object, request: types.GetPromptRequestParams) -> types.GetPromptResult:
    if request.name != _GUIDE.name:
        raise MCPError(types.INVALID_PARAMS, str(unknown_name("prompt", request.name, [_GUIDE.name])))
    text = Path(__file__).with_name("sound_design.md").read_text(encoding="utf-8")
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=types.TextContent(text=text))])


async def _reply_to(name: str, arguments: dict[str, Any]) -> object:
    tool = _offered.get(name)
    if tool is None and any(each.name == name for each in TOOLS):
        raise SidechainError(f"{name} is not in this server's profile. The user can add it with --profile.")
    if tool is None:
        raise unknown_name("tool", name, _offered)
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
    server = Server(
        "sidechain",
        version=version("sidechain"),
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        on_list_prompts=_list_prompts,
        on_get_prompt=_get_prompt,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve(tools: Sequence[Tool] = TOOLS, plugins: Sequence[str] = ()) -> None:
    """Answers on stdin and stdout until the client closes them."""
    replies.wants_json()
    _offered.update({tool.name: tool for tool in tools})
    controller.preloaded = list(plugins)
    if plugins:
        controller.start_warming()
    try:
        asyncio.run(_serve())
    finally:
        jobs.cancel_all()
        desk.close()
        controller.close()
