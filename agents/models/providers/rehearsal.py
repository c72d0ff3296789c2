"""A stand-in for a model on the loopback address, which shows what tools a harness would offer the real one."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Rehearsal:
    """Where to send a request, and what has come."""

    url: str = ""
    requests: int = 0
    tools: set[str] = field(default_factory=set)


@contextmanager
def listening() -> Iterator[Rehearsal]:
    """Listen for requests, note their tools, and refuse them."""
    rehearsal = Rehearsal()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            rehearsal.tools.update(_tools(body))
            rehearsal.requests += 1
            self.send_error(400)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        rehearsal.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield rehearsal
        finally:
            server.shutdown()


def _tools(value: object) -> Iterator[str]:
    """Yield the name of each tool that is listed anywhere in a request. An empty group of tools is none."""
    if isinstance(value, list):
        for child in value:
            yield from _tools(child)
    elif isinstance(value, dict):
        if isinstance(listed := value.get("tools"), list):
            yield from (tool.get("name") or tool["type"] for tool in listed if "tools" not in tool)
        yield from _tools(list(value.values()))
