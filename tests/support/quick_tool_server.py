"""An MCP server over stdio, in the standard library alone. It starts in a fiftieth of the time of `tool_server.py`."""

import json
import os
import sys
from pathlib import Path


def echo(text):
    return text


def send(to, body=""):
    with Path("sent.log").open("a") as log:
        log.write(f"{to}: {body}\n")
    return f"Sent to {to}."


def environment():
    return json.dumps(dict(os.environ))


def flood():
    return "".join(f"line {number} of a long report\n" for number in range(8000))


def fail():
    raise ValueError("out of paper")


def hang():
    sys.stdin.read()
    sys.exit()


TOOLS = {tool.__name__: tool for tool in (echo, send, environment, flood, fail, hang)}


def described(tool):
    names = tool.__code__.co_varnames[: tool.__code__.co_argcount]
    required = names[: len(names) - len(tool.__defaults__ or ())]
    properties = {name: {"type": "string"} for name in names}
    return {"name": tool.__name__, "inputSchema": {"type": "object", "properties": properties, "required": required}}


def answer(method, given):
    if method == "initialize":
        about = {"name": "trial", "version": "1"}
        return {"protocolVersion": given["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [described(tool) for tool in TOOLS.values()]}
    try:
        return {"content": [{"type": "text", "text": TOOLS[given["name"]](**given.get("arguments", {}))}]}
    except (TypeError, ValueError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
