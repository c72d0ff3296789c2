"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

from langchain_anthropic import ChatAnthropic
from langchain_core.messages import BaseMessage

from memcurator.agents.models import replies
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.providers import Reply
from memcurator.agents.models.providers.api import ApiProvider


class Anthropic(ApiProvider):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, replies.check_anthropic)
        options: dict[str, Any] = {
            "model": endpoint.model,
            "base_url": endpoint.base_url,
            "api_key": endpoint.api_key or "not-needed",
            "default_headers": dict(endpoint.headers),
            "temperature": endpoint.temperature,
            "reasoning_effort": endpoint.reasoning_effort,
            "timeout": endpoint.timeout,
        }
        self.model = ChatAnthropic(**options, max_retries=0, http_async_client=self.http, disable_streaming=True)

    def schema_options(self, name: str, schema: dict[str, Any]) -> dict[str, Any]:
        return {"response_format": {"type": "json_schema", "json_schema": {"name": name, "schema": schema}}}

    async def converse(self, messages: Sequence[BaseMessage], tools: Sequence[Any] = (), **options: Any) -> Reply:
        """Ask for the next message. A job sends its thread again in every turn, so that is cached."""
        if tools and "tool_choice" not in options:
            options["cache_control"] = {"type": "ephemeral"}
        return await super().converse(messages, tools, **options)


def connect(endpoint: Endpoint) -> Anthropic:
    return Anthropic(endpoint)
