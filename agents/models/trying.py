"""Tries an endpoint with the kinds of request that curations and jobs send."""

import asyncio
from collections.abc import Awaitable
from contextlib import aclosing, closing
from typing import TYPE_CHECKING, Literal, cast

from pydantic import BaseModel

from memcurator.agents.models.calls import Attempt, Caller, Request
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import ModelError
from memcurator.agents.models.providers import Provider, Reply
from memcurator.storage.base.errors import CuratorError

if TYPE_CHECKING:
    from memcurator.agents.models.providers.api import ApiProvider

_QUESTION = (
    "Say of each word whether it is an animal or a plant: otter, fern. Answer with JSON alone, like "
    '{"words": [{"word": "...", "kind": "animal", "note": null}]}.'
)
_TOOL = {
    "name": "look_up",
    "description": "Look up today's word.",
    "parameters": {"type": "object", "properties": {"language": {"type": "string"}}, "required": ["language"]},
}


class Word(BaseModel):
    word: str
    kind: Literal["animal", "plant"]
    note: str | None = None


class Words(BaseModel):
    """Has what the curator's shapes have: a list, objects in it, a choice, and a field that may be null."""

    words: list[Word]


def try_out(endpoint: Endpoint) -> str:
    """Say what an endpoint can do, or raise a CuratorError that says what failed."""
    with closing(ChatModel(endpoint)) as model:
        model.ask([("user", _QUESTION)], Words)
    if endpoint.is_harness:
        return f"{endpoint.address} answers. It curates, and runs no jobs."
    works = f"{endpoint.label} answers at {endpoint.address}"
    try:
        has_called = asyncio.run(_use_tool(endpoint.for_role("run")))
    except CuratorError as error:
        raise ModelError(f"{works}, and can curate. A job would fail: {error}") from error
    if not has_called:
        return f"{works}, and can curate. It did not call the tool that it was told to, so it may not suit jobs."
    return f"{works}, and uses tools."


async def _use_tool(endpoint: Endpoint) -> bool:
    """Have the model call a tool, and go on from its result. Return whether it made the call."""
    from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

    messages: list[BaseMessage] = [HumanMessage("Use the tool to look up today's word in English, and then say it.")]

    def send(provider: Provider) -> Awaitable[Reply]:
        return cast("ApiProvider", provider).converse(messages, [{"type": "function", "function": _TOOL}])

    async with aclosing(Caller()) as caller:
        first = (await caller.call(endpoint, Request(send), _Uncounted())).message
        if not first or not first.tool_calls:
            return False
        messages += [first, *(ToolMessage("otter", tool_call_id=call["id"]) for call in first.tool_calls)]
        await caller.call(endpoint, Request(send), _Uncounted())
    return True


class _Uncounted:
    async def admit(self, size: int) -> None: ...

    async def record(self, attempt: Attempt) -> None: ...
