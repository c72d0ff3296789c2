"""Asks each API for a stream, and joins its events into the reply that it would have sent whole.

So a streamed reply passes the same checks and the same client code as any other. LangChain's own joining drops a
refusal, and completes a tool call's broken arguments, so that the call would be made.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import httpx2

Json = dict[str, Any]


class Stream(ABC):
    """One reply that arrives as server-sent events."""

    text = ""
    """What the model has said so far, without the thoughts that the API marks as such."""
    marks_thoughts = True
    """Whether the server is known to keep the model's thoughts out of `text`."""
    has_ended = False

    def request(self, url: httpx2.URL, body: Json) -> tuple[httpx2.URL, Json]:
        """Return the address and the body that ask for a stream."""
        return url, body | {"stream": True}

    @abstractmethod
    def add(self, event: Json) -> None: ...

    @abstractmethod
    def whole(self) -> Json: ...


def stream_for(url: httpx2.URL) -> Stream | None:
    """Return a new stream for the API that this address belongs to."""
    kinds: dict[str, Callable[[], Stream]] = {
        "/chat/completions": _ChatCompletion,
        "/responses": _Response,
        "/messages": _AnthropicMessage,
        ":generateContent": _GoogleContent,
    }
    return next((kind() for ending, kind in kinds.items() if url.path.endswith(ending)), None)


class _ChatCompletion(Stream):
    marks_thoughts = False

    def __init__(self) -> None:
        self._about: Json = {}
        self._calls: list[Json] = []
        self._call_at: dict[int | None, Json] = {}
        self._refusal = ""
        self._reason = None

    def request(self, url: httpx2.URL, body: Json) -> tuple[httpx2.URL, Json]:
        return url, body | {"stream": True, "stream_options": {"include_usage": True}}

    def add(self, event: Json) -> None:
        self._about |= {name: event[name] for name in ("id", "model", "usage") if event.get(name)}
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            content = delta.get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            self.text += content
            self._refusal += delta.get("refusal") or ""
            if delta.get("reasoning_content") or delta.get("reasoning"):
                self.marks_thoughts = True
            for piece in delta.get("tool_calls") or ():
                self._add_to_call(piece)
            if reason := choice.get("finish_reason"):
                self._reason = reason
                self.has_ended = True

    def whole(self) -> Json:
        message = {"role": "assistant", "content": self.text, "tool_calls": self._calls or None}
        choice = {"index": 0, "message": message | {"refusal": self._refusal or None}, "finish_reason": self._reason}
        return self._about | {"object": "chat.completion", "choices": [choice]}

    def _add_to_call(self, piece: Json) -> None:
        """Add a piece to its tool call. Some servers give every call the same index, or none, and a new id."""
        call = self._call_at.get(piece.get("index"))
        if call is None or (piece.get("id") and piece["id"] != call["id"]):
            call = {"id": piece.get("id"), "type": "function", "function": {"name": "", "arguments": ""}}
            self._call_at[piece.get("index")] = call
            self._calls.append(call)
        function = piece.get("function") or {}
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        call["function"]["arguments"] += function.get("arguments") or ""


class _Response(Stream):
    def __init__(self) -> None:
        self._response: Json = {}

    def add(self, event: Json) -> None:
        match event["type"]:
            case "response.output_text.delta":
                self.text += event["delta"]
            case "response.completed" | "response.incomplete" | "response.failed":
                self._response = event["response"]
                self.has_ended = True
            case "error":
                self._response = {"error": event}
                self.has_ended = True

    def whole(self) -> Json:
        return self._response


class _AnthropicMessage(Stream):
    def __init__(self) -> None:
        self._message: Json = {}
        self._blocks: dict[int, Json] = {}

    def add(self, event: Json) -> None:
        match event["type"]:
            case "message_start":
                self._message = event["message"]
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                block = self._blocks[event["index"]]
                for name in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                    block[name] = (block.get(name) or "") + event["delta"][name]
                self.text += event["delta"].get("text", "")
            case "message_delta":
                counted = {name: count for name, count in (event.get("usage") or {}).items() if count is not None}
                self._message |= event["delta"] | {"usage": self._message["usage"] | counted}
            case "message_stop":
                self.has_ended = True

    def whole(self) -> Json:
        is_complete = self._message.get("stop_reason") in ("tool_use", "end_turn", "stop_sequence")
        for block in self._blocks.values():
            if (arguments := block.pop("partial_json", "")) and is_complete:
                block["input"] = json.loads(arguments)
        return self._message | {"content": list(self._blocks.values())}


class _GoogleContent(Stream):
    def __init__(self) -> None:
        self._about: Json = {}
        self._candidate: Json = {}
        self._parts: list[Json] = []

    def request(self, url: httpx2.URL, body: Json) -> tuple[httpx2.URL, Json]:
        path = url.path.removesuffix(":generateContent") + ":streamGenerateContent"
        return url.copy_with(path=path).copy_set_param("alt", "sse"), body

    def add(self, event: Json) -> None:
        self._about |= event
        for candidate in event.get("candidates") or ():
            self._candidate |= candidate
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._add_part(part)
        is_blocked = (event.get("promptFeedback") or {}).get("blockReason")
        self.has_ended = bool(self.has_ended or is_blocked or self._candidate.get("finishReason"))

    def whole(self) -> Json:
        return self._about | {"candidates": [self._candidate | {"content": {"role": "model", "parts": self._parts}}]}

    def _add_part(self, part: Json) -> None:
        """Join a piece of text to the part before it. A part with a signature must go back as it came."""
        if not part.get("thought"):
            self.text += part.get("text", "")
        if self._parts and part.keys() == self._parts[-1].keys() and part.keys() - {"thought"} == {"text"}:
            self._parts[-1]["text"] += part["text"]
        else:
            self._parts.append(part)
