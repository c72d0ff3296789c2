"""The chat model of a run. It checks the limits itself, so that no subagent or summary can bypass them."""

import asyncio
import json
import time
from collections.abc import Sequence
from typing import Any

import openai
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from pydantic import Field, SkipValidation

from memcurator.agents.models import client, failures
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.meter import Meter
from memcurator.agents.runner.ledger import Ledger
from memcurator.storage.base.text import storable, tokens
from memcurator.storage.base.tracing import span
from memcurator.storage.database.tables import Step, now
from memcurator.storage.usage import spending

SUMMARY = "summary"
"""Stands for the subagent in the step of a call that only shortens a long thread."""


class RunModel(ChatOpenAI):
    """A `ChatOpenAI` that checks the run's limits before each call, and records the call as a step."""

    endpoint: SkipValidation[Endpoint] = Field(exclude=True, repr=False)
    ledger: SkipValidation[Ledger] = Field(exclude=True, repr=False)
    subagent: str | None = None

    @classmethod
    def at(cls, endpoint: Endpoint, ledger: Ledger) -> "RunModel":
        """Make the model for an endpoint. The caller closes it with `aclose`."""
        profile = {"max_input_tokens": endpoint.context}
        options = client.chat_options(endpoint) | {"profile": profile, "disable_streaming": True}
        return cls(endpoint=endpoint, ledger=ledger, **options)

    async def aclose(self) -> None:
        self.root_client.close()
        await self.root_async_client.close()

    async def _agenerate(self, messages: list[BaseMessage], *given: Any, **named: Any) -> ChatResult:
        """Make one model call within the limits, and record it as a step whether it succeeds or fails."""
        ledger = self.ledger
        size = _size(messages) + tokens(json.dumps(named.get("tools", "")))
        ledger.admit(size)
        booking = await asyncio.to_thread(Meter(ledger.db, ledger.job.agent, self.endpoint).admit, size)
        who = self.subagent if "tools" in named else SUMMARY
        step = Step(kind="model", name=self.model_name, subagent=who, started_at=now(), input_tokens=0, output_tokens=0)
        began = time.monotonic()
        failure: Exception | None = None
        try:
            with span("model.call", model=self.model_name, tokens=size):
                result = await super()._agenerate(list(map(_with_plain_text, messages)), *given, **named)
        except openai.OpenAIError as error:
            if failures.is_overflow(error):
                failure = ContextOverflowError(str(error))  # Deep Agents then makes a summary, and tries again.
            else:
                failure = failures.explain(error, self.endpoint)
            step.failed = True
            step.text = str(failure)
        else:
            _describe(step, result.generations[0].message, size)
        step.seconds = time.monotonic() - began
        spent = step.input_tokens + step.output_tokens
        await ledger.record(step, size, lambda session: spending.settle(session, booking, spent))
        if failure:
            raise failure
        return result


def _size(messages: Sequence[BaseMessage]) -> int:
    return sum(tokens(storable(f"{message.text}{getattr(message, 'tool_calls', '')}")) for message in messages)


def _with_plain_text(message: BaseMessage) -> BaseMessage:
    """Join a message's text blocks into one string. Several servers refuse a list that has only text."""
    parts = message.content
    if isinstance(parts, list) and all(isinstance(part, str) or part.get("type") == "text" for part in parts):
        return message.model_copy(update={"content": "\n".join(p if isinstance(p, str) else p["text"] for p in parts)})
    return message


def _describe(step: Step, reply: BaseMessage, size: int) -> None:
    """Copy a reply's text, tool calls and token counts into its step."""
    assert isinstance(reply, AIMessage)
    if isinstance(reply.content, str):
        reply.content = storable(reply.content)
    counted = reply.usage_metadata
    step.text = str(reply.text)
    step.calls = [storable(call["name"]) for call in reply.tool_calls]
    step.input_tokens = (counted and counted["input_tokens"]) or size
    step.output_tokens = (counted and counted["output_tokens"]) or _size([reply])
