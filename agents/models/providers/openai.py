"""OpenAI, Azure OpenAI, and every server that is compatible with them."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

# The SDK uses `httpx` if any thread has begun to import it, and fails on a half-imported one. So finish that first.
import httpx  # noqa: F401
from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import SecretStr

from memcurator.agents.models import http, replies
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.failures import RequestFailed
from memcurator.agents.models.providers import Reply
from memcurator.agents.models.providers.api import ApiProvider


class OpenAI(ApiProvider):
    """Uses chat completions, and the Responses API for a model that needs it."""

    model: BaseChatOpenAI

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, replies.check_openai)
        self._unused_client = http.client(endpoint, replies.check_openai)
        self.model = self._chat_model(responses=False)

    def schema_options(self, name: str, schema: dict[str, Any]) -> dict[str, Any]:
        return {"json_schema": {"name": name, "schema": schema, "strict": True}}

    async def converse(self, messages: Sequence[BaseMessage], tools: Sequence[Any] = (), **options: Any) -> Reply:
        if not self.model.use_responses_api:
            try:
                return await super().converse(_for_chat_completions(messages), tools, **_chat_options(**options))
            except RequestFailed as error:
                if not error.needs_responses_api:
                    raise
                self.model = self._chat_model(responses=True)
        return await super().converse(messages, tools, **_responses_options(**options))

    async def aclose(self) -> None:
        self._unused_client.close()
        await super().aclose()

    def _chat_model(self, *, responses: bool) -> BaseChatOpenAI:
        endpoint = self.endpoint
        options: dict[str, Any] = client_options(endpoint) | {
            # Without a client of each kind, LangChain would make one, which takes longer than a short job.
            "http_client": self._unused_client,
            "http_async_client": self.http,
            "http_socket_options": (),
            "temperature": endpoint.temperature,
            "reasoning_effort": endpoint.reasoning_effort,
            "use_responses_api": responses,
            "disable_streaming": True,
        }
        if responses:
            # The thread is ours to keep, so the model's reasoning comes back with each reply.
            options |= {"store": False, "include": ["reasoning.encrypted_content"]}
        if endpoint.provider != "azure":
            return ChatOpenAI(**options)
        resource = options.pop("base_url").partition("/openai")[0]
        if version := options["default_query"].pop("api-version", None):
            return AzureChatOpenAI(azure_endpoint=resource, api_version=version, base_url=None, **options)
        # Azure's newer API has no versions, and is compatible.
        return ChatOpenAI(base_url=f"{resource}/openai/v1", **options)


def connect(endpoint: Endpoint) -> OpenAI:
    return OpenAI(endpoint)


def client_options(endpoint: Endpoint) -> dict[str, Any]:
    """Return the arguments that LangChain's OpenAI classes share. They must never retry by themselves."""
    url = urlsplit(endpoint.base_url)
    return {
        "model": endpoint.model,
        "base_url": url._replace(path=url.path.rstrip("/"), query="").geturl(),
        "default_query": dict(parse_qsl(url.query)),
        "default_headers": dict(endpoint.headers),
        "api_key": SecretStr(endpoint.api_key or "not-needed"),
        "timeout": endpoint.timeout,
        "max_retries": 0,
    }


# A schema goes in `extra_body`. Otherwise the SDK would parse the reply too, and hide a bad one from the repair turn.
def _chat_options(json_schema: dict[str, Any] | None = None, **options: Any) -> dict[str, Any]:
    if json_schema:
        options["extra_body"] = {"response_format": {"type": "json_schema", "json_schema": json_schema}}
    return options


def _responses_options(json_schema: dict[str, Any] | None = None, **options: Any) -> dict[str, Any]:
    if json_schema:
        options["extra_body"] = {"text": {"format": {"type": "json_schema", **json_schema}}}
    return options


def _for_chat_completions(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Join text blocks into one string, and show the tools' images in a user message after their results.

    Several servers refuse a list that has only text, and OpenAI refuses an image in a tool's result.
    """
    sent: list[BaseMessage] = []
    images: list[Any] = []
    for at, message in enumerate(messages):
        parts = [] if isinstance(message.content, str) else message.content
        others = [part for part in parts if isinstance(part, dict) and part.get("type") != "text"]
        if isinstance(message, ToolMessage):
            images += others
        if parts and (not others or isinstance(message, ToolMessage)):
            texts = [part if isinstance(part, str) else part["text"] for part in parts if part not in others]
            message = message.model_copy(update={"content": "\n".join(texts) or "See the next message."})
        sent.append(message)
        is_last_result = at + 1 == len(messages) or not isinstance(messages[at + 1], ToolMessage)
        if images and is_last_result:
            sent.append(HumanMessage([{"type": "text", "text": "The tools above also returned this."}, *images]))
            images = []
    return sent
