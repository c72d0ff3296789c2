"""Checks that an endpoint's reply is what was asked for, before the client libraries read it.

They trust the reply, and fail on a wrong one with a TypeError or a KeyError. That could not be told from a bug of ours.
Only the fields that they read are checked, since servers differ in the rest.
"""

import json
from typing import Any, Literal

import httpx2
import openai
from pydantic import Base64Bytes, BaseModel, Field, field_validator


class BadReply(openai.OpenAIError):
    """The endpoint reported success, but sent no chat completion or no embeddings."""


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


class ChatCompletion(BaseModel):
    """The reply to a chat request."""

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


class Embeddings(BaseModel):
    """The reply to an embedding request."""

    data: list[_Vector] = Field(min_length=1)


def check(expected: type[BaseModel], response: httpx2.Response) -> None:
    """Raise BadReply where a successful response lacks the expected shape. This is a hook of the HTTP client."""
    if not response.is_success:
        return
    try:
        body = json.loads(response.read())
        # Some gateways report a failure, such as a used-up quota, with status 200.
        if isinstance(body, dict) and body.get("error"):
            raise BadReply(str(body["error"]))
        expected.model_validate(body)
    except (ValueError, RecursionError) as error:
        raise BadReply(f"The reply does not have the shape of {expected.__name__}.") from error


async def acheck(expected: type[BaseModel], response: httpx2.Response) -> None:
    """Do what `check` does, for the asynchronous HTTP client."""
    if response.is_success:
        await response.aread()
        check(expected, response)
