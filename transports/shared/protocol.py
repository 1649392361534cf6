"""The MCP server that every transport runs. It turns requests into calls on `Memories`."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
import anyio.from_thread
import anyio.lowlevel
from mcp import MCPError, types
from mcp.server import Server
from pydantic_core import to_json

from hipocampo import HipocampoError, InvalidInput, Kernel, Memories, NotFound, Tool, fields
from hipocampo.transports.shared.arguments import ArgumentReader
from hipocampo.transports.shared.content import Content, Context, Render, T, named
from hipocampo.transports.shared.instructions import agent_tools, instructions, usable_tools
from hipocampo.transports.shared.schemas import portable
from hipocampo.transports.shared.turns import Turns

_PROGRESS_INTERVAL = 0.2
_REQUEST_CANCELLED = -32800
_ALWAYS_LOADED = {"anthropic/alwaysLoad": True}  # MCP has no such mark. Claude Code reads this one.

log = logging.getLogger(__name__)


class McpHandlers:
    """Handles MCP requests. A transport runs its `server`.

    `memories_of` gives the memories that a request may use, and `sender_of` identifies the caller.
    """

    def __init__(
        self,
        kernel: Kernel,
        memories_of: Callable[[Context], Memories],
        sender_of: Callable[[Context], Hashable] = lambda context: None,
    ) -> None:
        self._memories_of, self._sender_of = memories_of, sender_of
        self._tools = agent_tools(kernel)
        self._readers = {name: ArgumentReader(tool) for name, tool in self._tools.items()}
        self._calls: dict[anyio.CancelScope, tuple[Hashable, object]] = {}
        self.turns = Turns(kernel)
        content = Content(kernel, self._render)
        self.server: Server[Any] = Server(
            "hipocampo",
            version=version("hipocampo"),
            instructions=instructions(kernel, self._tools),
            get_tool_input_schema=lambda name: None,  # No argument is repeated in an HTTP header.
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=content.list_resources,
            on_list_resource_templates=content.list_templates,
            on_read_resource=content.read_resource,
            on_list_prompts=content.list_prompts,
            on_get_prompt=content.get_prompt,
        )

    def cancel(self, sender: Hashable, request_id: object) -> None:
        """Cancel a running call. On stateless HTTP, the library cannot do this itself."""
        scopes = [scope for scope, call in self._calls.items() if call == (sender, request_id)]
        # Clients that share a token may use the same id, and then we cannot tell which is meant.
        if len(scopes) == 1:
            scopes[0].cancel()

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        usable = usable_tools(self._memories_of(context))
        return types.ListToolsResult(tools=[_describe(tool) for tool in usable.values()])

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = named("tool", params.name, self._tools)
        work = partial(self._run_tool, tool, params.arguments or {})
        text, failed = await self._in_turn(context, work, writes=not tool.read_only)
        content = types.TextContent(text=fields.storable(text))
        return types.CallToolResult(content=[content], is_error=failed)

    def _run_tool(self, tool: Tool, given: dict[str, Any], memories: Memories) -> tuple[str, bool]:
        """Return the text of the reply, and whether the call failed."""
        notices: list[str] = []
        try:
            if not tool.read_only:
                # This comes first, since an error about the arguments would invite a retry.
                memories.check_writable()
            arguments = self._readers[tool.name].read(given, notices)
            if tool.from_agent:
                arguments = tool.from_agent(memories, arguments, notices)
            reply = memories.call(tool.name, arguments)
            return replace(reply, notices=reply.notices + notices).render(), not reply.ok
        except Exception as error:
            return _explain(error, memories, tool.name), True

    async def _render(self, context: Context, render: Render, values: dict[str, str]) -> str:
        """Make the text of a prompt or a resource. MCP reports their failures as errors."""

        def work(memories: Memories) -> str:
            try:
                clean = {name: fields.storable(value) for name, value in values.items()}
                return fields.storable(render(memories, clean))
            except Exception as error:
                bad_input = isinstance(error, InvalidInput | NotFound)
                code = types.INVALID_PARAMS if bad_input else types.INTERNAL_ERROR
                raise MCPError(code, _explain(error, memories, context.method)) from None

        return await self._in_turn(context, work, writes=False)

    async def _in_turn(self, context: Context, work: Callable[[Memories], T], writes: bool) -> T:
        """Run `work` on a thread in the caller's turn, with progress and cancellation."""
        sender, cancelled = self._sender_of(context), threading.Event()
        memories = replace(self._memories_of(context), cancelled=cancelled.is_set)
        if context.meta and "progress_token" in context.meta:
            memories = replace(memories, progress=_Notifier(context))
        with anyio.CancelScope() as scope:
            self._calls[scope] = sender, context.request_id
            try:
                return await self.turns.run(
                    sender, partial(work, memories), writes=writes, size=_size_of(context)
                )
            except anyio.get_cancelled_exc_class():
                cancelled.set()
                raise
            finally:
                del self._calls[scope]
        raise MCPError(_REQUEST_CANCELLED, "The call was cancelled.")


def _explain(error: Exception, memories: Memories, name: str) -> str:
    """Describe a failure to the caller. The details of an unexpected one go only to the log."""
    if isinstance(error, HipocampoError):
        return fields.storable(memories.explain(error))
    log.error("%s failed unexpectedly", name, exc_info=error)
    return f"{name} failed unexpectedly. The server's log has the details."


def _size_of(context: Context) -> int:
    """About how many bytes a call holds while it waits."""
    body = getattr(getattr(context.request, "state", None), "body", None)
    return len(body or to_json(context.params))


def _describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.read_only, open_world_hint=False)
    if not tool.read_only:
        hints.destructive_hint, hints.idempotent_hint = tool.destructive, tool.idempotent
    return types.Tool(
        name=tool.name,
        description=tool.terse or tool.description or tool.name,
        input_schema=portable(_without_descriptions(tool.schema) if tool.terse else tool.schema),
        annotations=hints,
        _meta=_ALWAYS_LOADED if tool.always_loaded else None,
    )


def _without_descriptions(schema: dict[str, Any]) -> dict[str, Any]:
    bare = {name: each | {"description": ""} for name, each in schema["properties"].items()}
    return schema | {"properties": bare}


class _Notifier:
    """Sends a request's progress. MCP needs one rising number, so the steps are added up."""

    def __init__(self, context: Context) -> None:
        self._report = context.session.report_progress
        self._loop = anyio.lowlevel.current_token()
        self._step: str | None = None
        self._before_step = self._sent = -1
        self._sent_at = 0.0

    def __call__(self, step: str, done: int = 0, total: int | None = None) -> None:
        if step != self._step:
            self._step, self._before_step = step, self._sent + 1
        elif done != total and time.monotonic() - self._sent_at < _PROGRESS_INTERVAL:
            return
        if (progress := self._before_step + done) <= self._sent:
            return
        self._sent, self._sent_at = progress, time.monotonic()
        end = None if total is None else self._before_step + total
        # The work goes on if the client has left.
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, RuntimeError):
            anyio.from_thread.run(self._report, progress, end, step, token=self._loop)
