"""Checks that an endpoint's reply is what was asked for, before the client libraries read it.

They trust the reply, and fail on a wrong one with a TypeError or a KeyError. That could not be told from a bug of ours.
Only the fields that they read are checked, since servers differ in the rest.
"""

import json
from typing import Any, Literal

from pydantic import Base64Bytes, BaseModel, Field, field_validator

from memcurator.agents.models.failures import RequestFailed


class _Function(BaseModel):
    name: str | None
    arguments: str | dict[str, Any] | None

    @field_validator("arguments")
    @classmethod
    def _check_arguments(cls, arguments: str | dict[str, Any] | None) -> str | dict[str, Any] | None:
        """Refuse JSON that is not the text of an object. Text that is no JSON passes: the model can correct that."""
        try:
            value = json.loads(arguments, strict=False) if isinstance(arguments, str) else None
        except ValueError:
            return arguments
        if (isinstance(arguments, dict) and arguments) or (value and not isinstance(value, dict)):
            raise ValueError("the arguments must be an object, written as text")
        return arguments


class _ToolCall(BaseModel):
    id: str | None = None
    function: _Function


class _Message(BaseModel):
    role: Literal["assistant"]
    name: str | None = None
    content: str | list[str | dict[str, Any]] | None = None
    tool_calls: list[_ToolCall] | None = None
    function_call: dict[str, Any] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _UsageDetails(BaseModel):
    audio_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _UsageDetails | None = None
    completion_tokens_details: _UsageDetails | None = None


class _ChatCompletion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Vector(BaseModel):
    embedding: list[float] | Base64Bytes

    @field_validator("embedding")
    @classmethod
    def _check_length(cls, embedding: list[float] | bytes) -> list[float] | bytes:
        if not embedding or (isinstance(embedding, bytes) and len(embedding) % 4):
            raise ValueError("an embedding is one or more numbers of four bytes")
        return embedding


class _Embeddings(BaseModel):
    data: list[_Vector] = Field(min_length=1)


class _Response(BaseModel):
    id: str
    output: list[dict[str, Any]]


class _AnthropicMessage(BaseModel):
    role: Literal["assistant"]
    content: list[dict[str, Any]]
    usage: dict[str, Any]


class _GoogleResponse(BaseModel):
    candidates: list[dict[str, Any]] = Field(min_length=1)


def check_openai(body: Any) -> None:
    """Raise ValueError unless the body is a chat completion, or a response of the Responses API."""
    is_response = isinstance(body, dict) and body.get("object") == "response"
    (_Response if is_response else _ChatCompletion).model_validate(body)


def check_anthropic(body: Any) -> None:
    _AnthropicMessage.model_validate(body)


def check_google(body: Any) -> None:
    """Raise ValueError unless the body has a candidate. A prompt that was blocked is a failed request."""
    match body:
        case {"promptFeedback": {"blockReason": reason}}:
            raise RequestFailed(str(reason), 400, "content_filter")
    _GoogleResponse.model_validate(body)


def check_embeddings(body: Any) -> None:
    _Embeddings.model_validate(body)
