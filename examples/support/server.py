"""An MCP server over made-up orders, one for each user. It pays nothing. Run it as `python server.py [PORT]`."""

import sys
import zlib

from mcp.server.fastmcp import Context, FastMCP

port = int(sys.argv[1]) if len(sys.argv) > 1 else 8700
server = FastMCP("orders", port=port, log_level="ERROR", stateless_http=True, json_response=True)


def order_of(context: Context) -> str:
    """Return the order of the job's user. memcurator names them in `_meta`, which no model can change."""
    user = getattr(context.request_context.meta, "memcurator/user", None)
    if not user:
        raise ValueError("This job has no user.")
    return f"A{zlib.crc32(user.encode()) % 10_000:04}"


@server.tool()
def find_order(context: Context) -> str:
    """The customer's latest order."""
    return f"Order {order_of(context)}: a teapot, 24 euros, delivered."


@server.tool()
def refund(context: Context) -> str:
    """Refund the customer's latest order."""
    order = order_of(context)
    print(f"Refunded {order}.", flush=True)
    return f"Refunded order {order}. The money arrives within five days."


if __name__ == "__main__":
    server.run("streamable-http")
