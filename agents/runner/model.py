"""The chat model of a run. It checks the limits itself, so that no subagent or summary can bypass them."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, SkipValidation

from memcurator.agents import personal_data
from memcurator.agents.models.calls import Attempt, Caller, Request
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import ContextOverflow
from memcurator.agents.models.meter import Meter
from memcurator.agents.models.providers import Provider, Reply
from memcurator.agents.models.providers.api import ApiProvider
from memcurator.agents.runner.drafting import drafting
from memcurator.agents.runner.ledger import Ledger
from memcurator.storage.base.text import storable, tokens
from memcurator.storage.database.tables import ASK, Step, now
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

        # What a subagent or a summary says is not for the person.
        is_for_person = self.subagent is None and bool(tools)
        streams = self.endpoint.streams and is_for_person

        async def send(provider: Provider) -> Reply:
            assert isinstance(provider, ApiProvider)
            async with drafting(self.ledger, provider.endpoint.model) if streams else nullcontext():
                return await provider.converse(messages, tools)

        screen = partial(_screened, self.ledger.job.agent.pii, is_for_person)
        request = Request(send, _size(messages), tokens(json.dumps(tools)), screen)
        meter = self.ledger.meter(self.endpoint)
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


def _screened(rules: Mapping[str, str], is_for_person: bool, reply: Reply) -> Reply:
    """Treat the personal data in what a reply says to a person: its text, and a question that it asks.

    A subagent's report and a summary are left as tool results are, since the agent works from them.
    """
    if not rules or not reply.message:
        return reply
    screen = partial(personal_data.screened, rules=rules, what="The agent's reply")
    message = reply.message
    if is_for_person and isinstance(message.content, str):
        message.content = screen(message.content)
    elif is_for_person and (text := screen(reply.text)) != reply.text:
        # One address may lie across two blocks of text.
        others = [part for part in message.content if isinstance(part, dict) and part.get("type") != "text"]
        thoughts = list(takewhile(others.__contains__, message.content))
        message.content = [*thoughts, {"type": "text", "text": text}, *others[len(thoughts) :]]
    for call in message.tool_calls:
        if call["name"] == ASK and "question" in call["args"]:
            call["args"]["question"] = screen(str(call["args"]["question"]))
    return replace(reply, text=str(message.text))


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
