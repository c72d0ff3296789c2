"""What the providers with an HTTP API share: each is a LangChain chat model on our HTTP client."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langsmith import tracing_context
from pydantic import BaseModel

from memcurator.agents.models import http
from memcurator.agents.models.answer_text import without_thoughts
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.failures import RequestFailed
from memcurator.agents.models.providers import Ending, Message, Reply
from memcurator.agents.models.schemas import as_function

_CUT = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
_REFUSED = {"content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii"}


class ApiProvider(ABC):
    """A provider that can call tools, and so can run jobs."""

    model: BaseChatModel

    def __init__(self, endpoint: Endpoint, check: http.Check) -> None:
        self.endpoint = endpoint
        self.http = http.async_client(endpoint, check)
        self._way = 0

    @abstractmethod
    def schema_options(self, name: str, schema: dict[str, Any]) -> dict[str, Any]:
        """Return the request options with which this API holds an answer to a JSON schema."""

    async def answer(self, messages: Sequence[Message], shape: type[BaseModel]) -> Reply:
        """Ask for JSON by a schema, a forced tool call or plain words. A refused way is not used again."""
        ways = (self._by_schema, self._by_tool_call, self._in_words)
        while True:
            way = self._way
            try:
                return await ways[way](convert_to_messages(messages), as_function(shape))
            except RequestFailed as error:
                if not error.refuses_format or way + 1 == len(ways):
                    raise
                self._way = max(self._way, way + 1)

    async def converse(self, messages: Sequence[BaseMessage], tools: Sequence[Any] = (), **options: Any) -> Reply:
        """Ask for the next message of a conversation, in which the model may call these tools."""
        model = self.model.bind_tools(tools, **options) if tools else self.model.bind(**options)
        # LangChain's own tracing would send the messages wherever LangSmith's variables are set.
        with http.raising_failures(), tracing_context(enabled=False):
            return _reply(await model.ainvoke(list(messages)))

    async def aclose(self) -> None:
        await self.http.aclose()

    async def _by_schema(self, messages: list[BaseMessage], function: dict[str, Any]) -> Reply:
        return await self.converse(messages, **self.schema_options(function["name"], function["parameters"]))

    async def _by_tool_call(self, messages: list[BaseMessage], function: dict[str, Any]) -> Reply:
        reply = await self.converse(
            messages, [{"type": "function", "function": function}], tool_choice=function["name"]
        )
        assert reply.message
        if reply.message.tool_calls:
            return replace(reply, text=json.dumps(reply.message.tool_calls[0]["args"]))
        if reply.message.invalid_tool_calls:
            return replace(reply, text=reply.message.invalid_tool_calls[0]["args"] or "")
        return reply

    async def _in_words(self, messages: list[BaseMessage], function: dict[str, Any]) -> Reply:
        return await self.converse(messages)


def _reply(message: AIMessage) -> Reply:
    if isinstance(message.content, str):
        message.content = without_thoughts(message.content)
    counted = message.usage_metadata
    if not counted:
        return Reply(str(message.text), _ending(message), message=message)
    cached = counted.get("input_token_details", {})
    return Reply(
        str(message.text),
        _ending(message),
        counted["input_tokens"],
        counted["output_tokens"],
        cached.get("cache_read") or 0,
        cached.get("cache_creation") or 0,
        message,
    )


def _ending(message: AIMessage) -> Ending:
    """Say how a reply ended. Each API has a field and words of its own for that."""
    about = message.response_metadata
    incomplete = about.get("incomplete_details") or {}
    reason = str(about.get("finish_reason") or about.get("stop_reason") or incomplete.get("reason")).lower()
    has_refusal = any(isinstance(part, dict) and part.get("type") == "refusal" for part in message.content)
    if reason in _REFUSED or has_refusal or message.additional_kwargs.get("refusal"):
        return "refused"
    return "cut" if reason in _CUT else "done"
