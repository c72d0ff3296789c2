"""The mock's replies, and how each maker's API writes them: as one JSON body, and as a stream of events."""

import json
from dataclasses import dataclass, field
from uuid import uuid4

_OUTPUT_TOKENS = 10


@dataclass(frozen=True)
class Say:
    """A text. `input_tokens` is the size that it reports for the request."""

    text: str
    input_tokens: int = 200


@dataclass(frozen=True)
class Call:
    """A tool call. Its arguments are a dict, or a string for a tool of Codex that takes free text."""

    tool: str
    arguments: dict | str
    namespace: str | None = None
    input_tokens: int = 200


@dataclass(frozen=True)
class Fail:
    """An HTTP error."""

    status: int
    body: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


def _new_id(kind):
    return f"{kind}_{uuid4().hex}"


def anthropic(reply, model):
    if isinstance(reply, Call):
        opening = {"type": "tool_use", "id": _new_id("toolu"), "name": reply.tool, "input": {}}
        block = opening | {"input": reply.arguments}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        ending = {"stop_reason": "tool_use", "stop_sequence": None}
    else:
        opening = {"type": "text", "text": ""}
        block = opening | {"text": reply.text}
        delta = {"type": "text_delta", "text": reply.text}
        ending = {"stop_reason": "end_turn", "stop_sequence": None}
    usage = {"input_tokens": reply.input_tokens, "output_tokens": _OUTPUT_TOKENS}
    empty = {"type": "message", "id": _new_id("msg"), "model": model, "role": "assistant", "content": []}
    empty["usage"] = usage
    events = [
        {"type": "message_start", "message": empty},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]
    return empty | ending | {"content": [block]}, events


def responses(reply, model):
    if isinstance(reply, Say):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
    else:
        item = {"call_id": _new_id("call"), "name": reply.tool}
        if reply.namespace:
            item["namespace"] = reply.namespace
        if isinstance(reply.arguments, str):
            item |= {"type": "custom_tool_call", "input": reply.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(reply.arguments)}
    item["id"] = _new_id("item")
    usage = {"input_tokens": reply.input_tokens, "output_tokens": _OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    empty = {"object": "response", "id": _new_id("resp"), "model": model}
    whole = empty | {"status": "completed", "output": [item], "usage": usage}
    events = [
        {"type": "response.created", "response": empty},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, events


def google(reply, model):
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    else:
        part = {"text": reply.text}
    usage = {"promptTokenCount": reply.input_tokens, "candidatesTokenCount": _OUTPUT_TOKENS}
    usage["totalTokenCount"] = sum(usage.values())
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    whole = {"candidates": [candidate], "usageMetadata": usage}
    return whole, [whole]


BY_PATH = {"/messages": anthropic, "/responses": responses, "generatecontent": google}
"""Each API, by how its path ends in lower case."""
