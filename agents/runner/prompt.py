"""Puts the memory in the system prompt. It is not kept in a thread's state, so an old thread sees today's memory."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import SystemMessage

from memcurator.agents.runner.backend import ROOT
from memcurator.skills import instructions
from memcurator.storage.base.text import normalized
from memcurator.storage.memory import catalog
from memcurator.storage.memory.layout import Memory

_MOST_LISTED = 100


@dataclass(frozen=True)
class Audience:
    """Whom a job is for."""

    user: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    preferences: Sequence[str] = ()

    def section(self) -> list[str]:
        """Return its part of the prompt, which is nothing for a job with no user and no metadata."""
        given = {"user": self.user, "metadata": dict(self.metadata), "preferences": list(self.preferences)}
        if not any(given.values()):
            return []
        text = json.dumps({name: value for name, value in given.items() if value}, ensure_ascii=False, indent=1)
        # No value can close the tag, or open one of the memory's.
        return [instructions("user", "runner"), "<job>\n" + text.replace("<", "\\u003c") + "\n</job>"]


class MemoryPrompt(AgentMiddleware[Any, Any]):
    """A middleware that reads the memory for every model call, and adds it to the system prompt."""

    def __init__(
        self, memory: Callable[[], Memory], audience: Callable[[], Audience], *, with_instructions: bool = True
    ) -> None:
        """Set `with_instructions=False` to list only skills and knowledge, for a subagent with its own file."""
        self._memory = memory
        self._audience = audience
        self._with_instructions = with_instructions

    @property
    def name(self) -> str:
        """The name of Deep Agents' own memory middleware, so that this one replaces it.

        Its prompt would urge the agent to edit its memory.
        """
        return "MemoryMiddleware"

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._with_memory(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._with_memory, request))

    def _with_memory(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        # What differs between users comes last, so that a provider can cache the rest.
        text = "\n\n".join([*_sections(self._memory(), self._with_instructions), *self._audience().section()])
        own = request.system_message.content if request.system_message else ""
        # Blocks may carry a provider's cache marks. Plain text stays plain, as some servers need.
        if isinstance(own, list):
            message = SystemMessage([*own, {"type": "text", "text": f"\n\n{text}"}])
        else:
            message = SystemMessage(f"{own}\n\n{text}".lstrip())
        return request.override(system_message=message)


def _sections(memory: Memory, with_instructions: bool) -> Iterator[str]:
    """Yield the parts of the prompt: how to use the memory, the loaded files, then the lists of other files."""
    yield instructions("memory", "runner")
    loaded = memory.instructions() if with_instructions else []
    for path in loaded:
        yield f'<memory path="{ROOT}{path}">\n{normalized(memory.files[path]).strip()}\n</memory>'
    for heading, parts in (("Skills", catalog.skills(memory)), ("Knowledge files", catalog.knowledge(memory))):
        lines = [f"- {ROOT}{part.path}: {part.description}" for part in parts if part.path not in loaded]
        if len(lines) > _MOST_LISTED:
            lines = [*lines[:_MOST_LISTED], f"- and {len(lines) - _MOST_LISTED} more, which `glob` finds"]
        if lines:
            yield "\n".join([f"{heading}:", *lines])
