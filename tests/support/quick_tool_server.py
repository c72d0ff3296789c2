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
    if to == "slow":
        hang()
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


def picture():
    return {
        "content": [{"type": "text", "text": "A dot."}, {"type": "image", "data": "R0lGODlh", "mimeType": "image/gif"}]
    }


def weather():
    return {"content": [], "structuredContent": {"degrees": 21}}


TOOLS = {tool.__name__: tool for tool in (echo, send, environment, flood, fail, hang, picture, weather)}
TOOLS |= {f"{'long_' * 14}{end}": lambda end=end: end for end in ("one", "two")}


def described(name, tool):
    names = tool.__code__.co_varnames[: tool.__code__.co_argcount]
    required = names[: len(names) - len(tool.__defaults__ or ())]
    properties = {argument: {"type": "string"} for argument in names}
    return {"name": name, "inputSchema": {"type": "object", "properties": properties, "required": required}}


def answer(method, given):
    if method == "initialize":
        about = {"name": "trial", "version": "1"}
        return {"protocolVersion": given["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [described(name, tool) for name, tool in TOOLS.items()]}
    if "_meta" in given:
        with Path("meta.log").open("a") as log:
            log.write(json.dumps(given["_meta"]) + "\n")
    try:
        result = TOOLS[given["name"]](**given.get("arguments", {}))
        return result if isinstance(result, dict) else {"content": [{"type": "text", "text": result}]}
    except (TypeError, ValueError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
