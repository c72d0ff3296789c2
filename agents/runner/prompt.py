"""Puts the memory in the system prompt. Nothing of it is kept in a thread's state, so an old thread sees today's."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import SystemMessage

from memcurator.agents.runner.backend import ROOT
from memcurator.skills import instructions
from memcurator.storage.base.text import normalized
from memcurator.storage.memory import catalog
from memcurator.storage.memory.layout import Memory

_MOST_LISTED = 100


class MemoryPrompt(AgentMiddleware[Any, Any]):
    def __init__(self, memory: Callable[[], Memory], *, with_instructions: bool = True) -> None:
        """A subagent with a file of its own has that for instructions, and is told only of skills and knowledge."""
        self._memory, self._with_instructions = memory, with_instructions

    @property
    def name(self) -> str:
        """Under this name it takes the place of Deep Agents' own, whose prompt urges the agent to edit its memory."""
        return "MemoryMiddleware"

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._told(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._told, request))

    def _told(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        text = "\n\n".join(_sections(self._memory(), self._with_instructions))
        own = request.system_message.content if request.system_message else ""
        # Blocks may carry a provider's cache marks. Plain text stays plain, as some servers need.
        content = (
            [*own, {"type": "text", "text": f"\n\n{text}"}] if isinstance(own, list) else f"{own}\n\n{text}".lstrip()
        )
        return request.override(system_message=SystemMessage(content))


def _sections(memory: Memory, with_instructions: bool) -> Iterator[str]:
    yield instructions("memory", "runner")
    loaded = memory.always_loaded() if with_instructions else []
    for path in loaded:
        yield f'<memory path="{ROOT}{path}">\n{normalized(memory.files[path]).strip()}\n</memory>'
    for heading, parts in (("Skills", catalog.skills(memory)), ("Knowledge files", catalog.knowledge(memory))):
        lines = [f"- {ROOT}{part.path}: {part.description}" for part in parts if part.path not in loaded]
        if lines:
            more = [f"- and {len(lines) - _MOST_LISTED} more, which `glob` finds"] * (len(lines) > _MOST_LISTED)
            yield "\n".join([f"{heading}:", *lines[:_MOST_LISTED], *more])
