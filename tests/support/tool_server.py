"""A real MCP server whose tools misbehave on demand. With a port as its argument, it serves HTTP."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp.server.fastmcp import Context, FastMCP

server = FastMCP("trial", port=int(sys.argv[1]) if sys.argv[1:] else 0, log_level="ERROR")


@server.tool()
def echo(text: str) -> str:
    return text


@server.tool()
def send(to: str, body: str = "") -> str:
    with Path("sent.log").open("a") as log:
        log.write(f"{to}: {body}\n")
    return f"Sent to {to}."


@server.tool()
def environment() -> str:
    return json.dumps(dict(os.environ))


@server.tool()
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@server.tool()
def flood() -> str:
    return "".join(f"line {number} of a long report\n" for number in range(8000))


@server.tool()
def fail() -> str:
    raise ValueError("out of paper")


@server.tool()
async def hang() -> str:
    await asyncio.sleep(600)
    return "late"


@server.tool()
def die() -> str:
    print("the disk is gone", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    server.run("streamable-http" if sys.argv[1:] else "stdio")
