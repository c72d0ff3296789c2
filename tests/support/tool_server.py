"""An MCP server built on the official SDK. With a port as its argument, it serves HTTP."""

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
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@server.tool()
def die() -> str:
    print("the disk is gone", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    server.run("streamable-http" if sys.argv[1:] else "stdio")
