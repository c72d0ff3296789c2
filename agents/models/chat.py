"""Gets typed answers from any OpenAI-compatible endpoint, with a cache, retries and a token limit."""

import json
import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import openai
import tenacity
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_openai import ChatOpenAI
from langsmith import tracing_context
from pydantic import BaseModel, ValidationError

from memcurator.agents.models import client, failures
from memcurator.agents.models.endpoint import Endpoint, ModelRole, Usage
from memcurator.agents.models.errors import BadAnswer, ContextOverflow, LimitReached, ModelError, ModelOutage
from memcurator.agents.models.meter import Meter
from memcurator.storage.base.text import digest, shorten, tokens
from memcurator.storage.base.tracing import span
from memcurator.storage.usage.answers import AnswerCache

Message = tuple[str, str]
"""A role and its text."""
Shape = TypeVar("Shape", bound=BaseModel)

_ATTEMPTS = 4
_SMALLEST_CONTEXT = 3000
_BACKOFF = tenacity.wait_exponential(multiplier=0.5) + tenacity.wait_random(0, 0.25)
# Tried in this order; a server's refusal moves the whole run on to the next.
_METHODS = ("json_schema", "tool_call", "text")


class ChatModel:
    """The chat model of one curation. Threads may share it, and it counts the tokens that they spend."""

    def __init__(self, endpoint: Endpoint, answers: AnswerCache | None = None, meter: Meter | None = None) -> None:
        self.endpoint = endpoint
        self.answers = answers
        self.meter = meter
        self.usage = Usage()
        self.context = endpoint.context
        self._methods: Counter[Endpoint] = Counter()
        self._down: set[Endpoint] = set()
        self._reserved = 0
        self._failure: ModelError | None = None
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(endpoint.concurrency)
        self._clients: dict[Endpoint, ChatOpenAI] = {}
        self._client(endpoint)

    def ask(
        self,
        messages: Sequence[Message],
        shape: type[Shape],
        role: ModelRole = "default",
        *,
        share: float = 1.0,
        accept: Callable[[Shape], None] = lambda _: None,
    ) -> Shape:
        """Ask the model, and return its answer as a `shape`. A cached answer is used where there is one.

        An answer that cannot be used goes back to the model once; a second one raises BadAnswer. `accept` raises
        ValueError to refuse an answer that has the right shape. `share` is how much of the run's token limit may be
        spent by the end of this call.
        """
        endpoint = self.endpoint.for_role(role)
        key = digest(endpoint.model, endpoint.address, shape.__name__, messages)
        if self.answers and (stored := self.answers.get(key)):
            return shape.model_validate_json(stored)
        reply = self._complete(endpoint, messages, shape, share)
        try:
            answer = _parse(reply, shape)
            accept(answer)
        except ValueError as error:
            complaint = (
                f"That is not the JSON that was asked for: {_describe_error(error)}. Answer again, with the JSON alone."
            )
            reply = self._complete(
                endpoint, [*messages, ("assistant", shorten(reply, 2000)), ("user", complaint)], shape, share
            )
            try:
                answer = _parse(reply, shape)
                accept(answer)
            except ValueError as second:
                raise BadAnswer(
                    f"The model {endpoint.model!r} twice gave an answer that cannot be used "
                    f"({_describe_error(second)}). Try again, or set MEMCURATOR_MODEL to a stronger one."
                ) from second
        if self.answers:
            self.answers.put({key: answer.model_dump_json()})
        return answer

    def close(self) -> None:
        for opened in self._clients.values():
            opened.root_client.close()

    def narrow(self, tried: int) -> None:
        """Halve the size of later requests, after one that was sized for `tried` tokens was too long."""
        if tried // 2 < _SMALLEST_CONTEXT:
            raise ModelError(
                f"The model {self.endpoint.model!r} cannot read even a short request. "
                "Give the server a context of 8,192 tokens or more."
            )
        with self._lock:
            self.context = min(self.context, tried // 2)

    def _client(self, endpoint: Endpoint) -> ChatOpenAI:
        with self._lock:
            if endpoint not in self._clients:
                self._clients[endpoint] = ChatOpenAI(**client.chat_options(endpoint))
            return self._clients[endpoint]

    def _complete(self, endpoint: Endpoint, messages: Sequence[Message], shape: type[BaseModel], share: float) -> str:
        """Send one request within the token limit, and return the reply's text.

        Once the endpoint has failed, every later call raises the same error without a request.
        """
        size = sum(tokens(text) for _, text in messages)
        with self._lock:
            if self._failure:
                raise self._failure
            committed = self.usage.input_tokens + self.usage.output_tokens + self._reserved
            if committed + size > self.endpoint.token_limit * share:
                raise LimitReached(
                    f"Stopped at the limit of {self.endpoint.token_limit:,} tokens for one run. "
                    "Run `memcurator curate` again to go on, or raise MEMCURATOR_TOKEN_LIMIT."
                )
            self._reserved += size
        try:
            with self._slots:
                reply = self._fall_back(endpoint, lambda at: self._negotiate(at, messages, shape, size, share))
        except ModelError as error:
            self._failure = error
            raise
        finally:
            with self._lock:
                self._reserved -= size
        text = _answer_text(reply)
        with self._lock:
            counted = reply.usage_metadata
            self.usage.calls += 1
            self.usage.input_tokens += (counted and counted["input_tokens"]) or size
            self.usage.output_tokens += (counted and counted["output_tokens"]) or tokens(text)
        return text

    def _fall_back(self, endpoint: Endpoint, call: Callable[[Endpoint], AIMessage]) -> AIMessage:
        """Call the endpoint, or its fallback if it is down. After one outage the run stays on the fallback."""
        if not endpoint.fallback:
            return call(endpoint)
        if endpoint not in self._down:
            with suppress(ModelOutage):
                return call(endpoint)
            self._down.add(endpoint)
        return call(endpoint.fallback)

    def _negotiate(
        self, endpoint: Endpoint, messages: Sequence[Message], shape: type[BaseModel], size: int, share: float
    ) -> AIMessage:
        """Send a request with retries, trying each way to ask for JSON until the server accepts one."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(failures.is_transient), wait=_wait, stop=_should_stop, reraise=True
        )
        while True:
            method = self._methods[endpoint]
            try:
                return retrying(self._send, endpoint, list(messages), _options(_METHODS[method], shape), size, share)
            except openai.OpenAIError as error:
                if failures.is_overflow(error):
                    raise ContextOverflow("The request is too long. Lower MEMCURATOR_MODEL_CONTEXT.") from error
                if not failures.refuses_format(error) or method + 1 == len(_METHODS):
                    raise failures.explain(error, endpoint) from error
                self._methods[endpoint] = max(self._methods[endpoint], method + 1)

    def _send(
        self, endpoint: Endpoint, messages: list[Message], options: dict[str, Any], size: int, share: float
    ) -> AIMessage:
        """Send a request once, and book its tokens with the meter."""
        booking = self.meter.admit(size, share) if self.meter else None
        spent = 0
        try:
            with span("model.call", model=endpoint.model, tokens=size), tracing_context(enabled=False):
                reply = self._client(endpoint).invoke(messages, **options)
            spent = (reply.usage_metadata and reply.usage_metadata["total_tokens"]) or size + tokens(str(reply.text))
            return reply
        finally:
            if self.meter and booking:
                self.meter.settle(booking, spent)


def _answer_text(reply: AIMessage) -> str:
    """Return the arguments of the reply's first tool call, or else its text."""
    if reply.tool_calls:
        return json.dumps(reply.tool_calls[0]["args"])
    if reply.invalid_tool_calls:
        return reply.invalid_tool_calls[0]["args"] or ""
    return str(reply.text)


@cache
def _options(method: str, shape: type[BaseModel]) -> dict[str, Any]:
    """Return the request options that ask for an answer of this shape, by one of `_METHODS`."""
    function = convert_to_openai_tool(shape, strict=True)["function"]
    # Defaults are for lenient reading. Strict servers refuse them in a schema.
    function = json.loads(json.dumps(function), object_hook=lambda d: {k: v for k, v in d.items() if k != "default"})
    if method == "json_schema":
        schema = {"name": function["name"], "schema": function["parameters"], "strict": True}
        # As `response_format`, it would make the SDK parse the reply too, and hide a bad one from the repair turn.
        return {"extra_body": {"response_format": {"type": "json_schema", "json_schema": schema}}}
    if method == "tool_call":
        del function["strict"]
        choice = {"type": "function", "function": {"name": function["name"]}}
        return {"tools": [{"type": "function", "function": function}], "tool_choice": choice}
    return {}


def _wait(state: tenacity.RetryCallState) -> float:
    return failures.retry_after(state.outcome.exception() if state.outcome else None) or _BACKOFF(state)


def _should_stop(state: tenacity.RetryCallState) -> bool:
    timed_out = state.outcome and isinstance(state.outcome.exception(), openai.APITimeoutError)
    return state.attempt_number >= (2 if timed_out else _ATTEMPTS)


def _parse(reply: str, shape: type[Shape]) -> Shape:
    """Read the first JSON object in a reply as a `shape`. Models put fences, thoughts and remarks around it."""
    text = re.sub(r"\A\s*<think>.*?</think>", "", reply, flags=re.DOTALL)
    if "{" not in text:
        raise ValueError("it holds no JSON object")
    value, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    storable = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    return shape.model_validate_json(re.sub(rb"(?<!\\)((?:\\\\)*)\\u0000", rb"\1", storable))


def _describe_error(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    return "; ".join(f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors()[:3])
