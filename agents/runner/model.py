"""The chat model of a run. It checks the limits itself, so that no subagent or summary can bypass them."""

import asyncio
import json
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, SkipValidation

from memcurator.agents.models.calls import Attempt, Caller, Request
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import ContextOverflow
from memcurator.agents.models.meter import Meter
from memcurator.agents.models.providers import Provider, Reply
from memcurator.agents.models.providers.api import ApiProvider
from memcurator.agents.runner.ledger import Ledger
from memcurator.storage.base.text import storable, tokens
from memcurator.storage.database.tables import Step, now
from memcurator.storage.usage import spending

SUMMARY = "summary"
"""Stands for the subagent in the step of a call that only shortens a long thread."""


class RunModel(BaseChatModel):
    """The model that Deep Agents sees. It passes each call to the endpoint's provider, and records it as a step."""

    endpoint: SkipValidation[Endpoint] = Field(exclude=True, repr=False)
    caller: SkipValidation[Caller] = Field(exclude=True, repr=False)
    ledger: SkipValidation[Ledger] = Field(exclude=True, repr=False)
    subagent: str | None = None

    @property
    def _llm_type(self) -> str:
        return "memcurator"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        raise NotImplementedError("A run is asynchronous.")

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **named: Any) -> ChatResult:
        tools = named.get("tools", [])

        def send(provider: Provider) -> Awaitable[Reply]:
            assert isinstance(provider, ApiProvider)
            return provider.converse(messages, tools)

        request = Request(send, _size(messages), tokens(json.dumps(tools)))
        meter = Meter(self.ledger.db, self.ledger.job.agent, self.endpoint)
        account = _Account(self.ledger, meter, self.subagent if tools else SUMMARY)
        try:
            reply = (await self.caller.call(self.endpoint, request, account)).message
        except ContextOverflow as error:
            raise ContextOverflowError(str(error)) from error  # Deep Agents then makes a summary, and tries again.
        assert reply
        if isinstance(reply.content, str):
            reply.content = storable(reply.content)
        return ChatResult(generations=[ChatGeneration(message=reply)])


@dataclass
class _Account:
    """Holds a run's call to the run's limits and the meter's, and records each attempt as a step."""

    ledger: Ledger
    meter: Meter
    subagent: str | None
    _size: int = 0
    _booking: str = ""
    _started_at: datetime = field(default_factory=now)

    async def admit(self, size: int) -> None:
        self.ledger.admit(size)
        self._size = size
        self._booking = await asyncio.to_thread(self.meter.admit, size)
        self._started_at = now()

    async def record(self, attempt: Attempt) -> None:
        step = _step(attempt)
        step.subagent = self.subagent
        step.started_at = self._started_at
        spent = attempt.usage.tokens
        await self.ledger.record(step, self._size, lambda session: spending.settle(session, self._booking, spent))


def _size(messages: Sequence[BaseMessage]) -> int:
    return sum(tokens(storable(f"{message.text}{getattr(message, 'tool_calls', '')}")) for message in messages)


def _step(attempt: Attempt) -> Step:
    usage = attempt.usage
    step = Step(kind="model", name=attempt.endpoint.model, seconds=attempt.seconds, cost=usage.cost)
    step.input_tokens = usage.input_tokens
    step.output_tokens = usage.output_tokens
    if attempt.error:
        step.failed = True
        step.text = str(attempt.error)
    elif attempt.reply and attempt.reply.message:
        step.text = attempt.reply.text
        step.calls = [storable(call["name"]) for call in attempt.reply.message.tool_calls]
    return step
