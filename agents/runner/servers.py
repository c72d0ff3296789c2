"""Starts the MCP servers of `tools.json` for one try of a run, and gives the tools that its user may call."""

import asyncio
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anyio
import httpx
from langchain_core.tools import BaseTool
from langchain_mcp_adapters.interceptors import MCPToolCallRequest, MCPToolCallResult
from langchain_mcp_adapters.sessions import Connection, create_session
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp import ClientSession, McpError, StdioServerParameters, stdio_client
from mcp.types import CONNECTION_CLOSED, CallToolResult, TextContent

from memcurator.agents.runner import result_cache
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import digest, shorten
from memcurator.storage.memory.tools import Server

_CLOSED_WITHIN_S = 5
_LONGEST_NAME = 64


class ServerError(CuratorError):
    """An MCP server did not start, or went away."""


@dataclass
class Toolbox:
    """The servers' tools that a run may use, and the names of those that need a person's approval."""

    tools: list[BaseTool] = field(default_factory=list)
    needing_approval: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ServerOptions:
    """What the servers need to know of the run that starts them."""

    folder: str | None
    user: str | None
    metadata: Mapping[str, Any]
    seconds: float
    """How long a server may take to start."""
    secrets: frozenset[str] = field(repr=False)
    taken: Collection[str]
    """The names of the agent's other tools."""

    @property
    def meta(self) -> dict[str, Any] | None:
        """The `_meta` of each tool call. The model can neither see nor change it."""
        given = {"memcurator/user": self.user, "memcurator/metadata": dict(self.metadata)}
        return {key: value for key, value in given.items() if value} or None


@asynccontextmanager
async def started(servers: Mapping[str, Server], options: ServerOptions) -> AsyncIterator[Toolbox]:
    """Start the servers, yield their allowed tools, and stop the servers afterwards.

    A tool whose name is already in use gets its server's name as a prefix.
    """
    links = [_ServerConnection(name, server, options) for name, server in servers.items() if server.allowed_tools]
    for link in links:
        link.task = asyncio.create_task(link.hold())
    try:
        offered = [(link, tool) for link in links for tool in await link.tools()]
        names = Counter([*options.taken, *(tool.name for _, tool in offered)])
        box = Toolbox()
        for link, tool in offered:
            needs_approval = link.server.needs_approval(tool.name)
            if seconds := link.server.cached_for(tool.name):
                result_cache.mark(tool, seconds, repr(link.server.expanded(os.environ)))
            if names[tool.name] > 1:
                tool.name = f"{link.name}_{tool.name}"
            tool.name = _valid_name(tool.name)
            box.tools.append(tool)
            if needs_approval:
                box.needing_approval.append(tool.name)
        yield box
    finally:
        await asyncio.gather(*(link.close() for link in links))


class _ServerConnection:
    """The connection to one MCP server.

    A task of its own holds the connection, since a transport that fails cancels the task that it is in.
    """

    task: "asyncio.Task[None]"

    def __init__(self, name: str, server: Server, options: ServerOptions) -> None:
        if unset := [name for name, is_needed in server.variables().items() if is_needed and not os.environ.get(name)]:
            raise ServerError(f"The MCP server {name!r} needs the variable {unset[0]}. Set it where the job runs.")
        self.name = name
        self.server = server
        self.options = options
        self._offered: asyncio.Future[list[BaseTool]] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._stderr: Callable[[], str] = str
        self._cause = ""

    async def hold(self) -> None:
        """Connect, list the server's tools, and keep the connection open until `close`."""
        with tempfile.TemporaryFile("w+") as errors:
            self._stderr = lambda: _tail(errors.fileno())
            try:
                async with AsyncExitStack() as stack:
                    session = await self._connect(stack, errors)
                    await session.initialize()
                    # LangChain's adapter has no way to pass `_meta`.
                    session.call_tool = partial(session.call_tool, meta=self.options.meta)  # type: ignore[method-assign]
                    self._offered.set_result(await load_mcp_tools(session, tool_interceptors=[self._watched]))
                    await self._closing.wait()
            except Exception as error:  # It is reported when the run next needs this server.
                self._cause = _innermost(error)
            finally:
                stderr = self._stderr()
                self._stderr = lambda: stderr

    async def tools(self) -> list[BaseTool]:
        """Wait for the server to start, and return the tools that the run's user may call."""
        either: list[asyncio.Future[Any]] = [self._offered, self.task]
        await asyncio.wait(either, timeout=self.options.seconds, return_when=asyncio.FIRST_COMPLETED)
        if not self._offered.done():
            raise self._failure(
                "could not be started" if self.task.done() else f"was not ready in {self.options.seconds:g} s"
            )
        offered = self._offered.result()
        if unmatched := self.server.unmatched(names := [tool.name for tool in offered]):
            raise ServerError(
                f"tools.json names the tool {unmatched[0]!r}, which the server {self.name!r} does not have. "
                f"It has: {shorten(', '.join(names), 500)}."
            )
        return [tool for tool in offered if self.server.allows(tool.name, self.options.user)]

    async def close(self) -> None:
        self._closing.set()
        if self._offered.done():
            await asyncio.wait([self.task], timeout=_CLOSED_WITHIN_S)
        self.task.cancel()
        await asyncio.wait([self.task], timeout=_CLOSED_WITHIN_S)

    async def _connect(self, stack: AsyncExitStack, errors: Any) -> ClientSession:
        server = self.server.expanded(os.environ)
        if server.command:
            # The SDK adds HOME, PATH and four more to `env`, and passes on nothing else.
            program = StdioServerParameters(
                command=server.command, args=server.args, env=server.env, cwd=self.options.folder
            )
            streams = await stack.enter_async_context(stdio_client(program, errors))
            return await stack.enter_async_context(ClientSession(*streams))
        transport = "sse" if server.type == "sse" else "streamable_http"
        # A server may close an idle connection just as a call uses it again, and a call cannot be sent twice.
        headers = {"Connection": "close", **server.headers}
        connection: Connection = {"transport": transport, "url": server.url, "headers": headers}  # type: ignore[assignment,misc]
        return await stack.enter_async_context(create_session(connection))

    async def _watched(
        self, request: MCPToolCallRequest, handler: Callable[[MCPToolCallRequest], Awaitable[MCPToolCallResult]]
    ) -> MCPToolCallResult:
        """Call a tool, and raise ServerError if the server stops. The call would otherwise wait for ever."""
        call = asyncio.ensure_future(handler(request))
        try:
            await asyncio.wait([call, self.task], return_when=asyncio.FIRST_COMPLETED)
            if call.done():
                return _readable(call.result())
        except McpError as error:
            if error.error.code != CONNECTION_CLOSED:
                raise
        except (anyio.ClosedResourceError, anyio.BrokenResourceError):
            pass
        finally:
            call.cancel()
        raise self._failure(f"stopped while the tool {request.name!r} was called")

    def _failure(self, what: str) -> ServerError:
        """Return an error that says what happened, with the server's last line of stderr as the cause."""
        last = self._stderr().strip().rpartition("\n")[2]
        cause = shorten(redact(last or self._cause, self.options.secrets), 300).rstrip(".")
        if cause:
            what += f": {cause}"
        return ServerError(f"The MCP server {self.name!r} {what}. Check it, and its entry in tools.json.")


def _valid_name(name: str) -> str:
    """Return a tool's name as model APIs accept it. A long one is cut, and ends in a digest that keeps it apart."""
    valid = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if len(valid) <= _LONGEST_NAME:
        return valid
    return f"{valid[: _LONGEST_NAME - 9]}_{digest(name)[:8]}"


def _readable(result: MCPToolCallResult) -> MCPToolCallResult:
    """Give a result that has only structured content the same as text, since a model is shown nothing else."""
    if isinstance(result, CallToolResult) and not result.content and result.structuredContent is not None:
        result.content = [TextContent(type="text", text=json.dumps(result.structuredContent, ensure_ascii=False))]
    return result


def _tail(descriptor: int) -> str:
    """Return the last 2,000 bytes of an open file, as text."""
    start = max(os.fstat(descriptor).st_size - 2000, 0)
    return os.pread(descriptor, 2000, start).decode(errors="replace")


def _innermost(error: BaseException) -> str:
    """Describe an error, or the first error inside an exception group."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx.HTTPStatusError):
        return f"it answered with status {error.response.status_code}"
    return str(error) or type(error).__name__
