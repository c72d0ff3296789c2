"""Builds a Deep Agent from an agent's memory files, tools and models."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, cast

from deepagents import SubAgent, create_deep_agent
from deepagents.backends.protocol import BackendProtocol
from deepagents.middleware.patch_tool_calls import PatchToolCallsMiddleware
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    InterruptOnConfig,
    TodoListMiddleware,
    ToolCallRequest,
)
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool

from memcurator.agents.models.calls import Caller
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.runner.checkpoints import Checkpoints
from memcurator.agents.runner.ledger import Ledger
from memcurator.agents.runner.model import RunModel
from memcurator.agents.runner.prompt import Audience, MemoryPrompt
from memcurator.agents.runner.tool_calls import Result, ToolCalls
from memcurator.skills import instructions
from memcurator.storage.database.tables import ASK
from memcurator.storage.memory import catalog
from memcurator.storage.memory.layout import Memory

BUILT_IN = ("ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep", "execute", "task", "write_todos")
# Deep Agents would add this subagent itself, without our middleware.
_GENERAL = "general-purpose"
_GENERAL_USE = "Does any self-contained task in a context of its own, with the same tools and memory as you."


@dataclass
class Assembly:
    """The parts of one run's Deep Agent. `agent` puts them together."""

    ledger: Ledger
    memory: Memory
    audience: Audience
    endpoint: Endpoint
    backend: BackendProtocol
    tools: list[BaseTool]
    needing_approval: list[str]
    caller: Caller

    def agent(self, *, is_new_thread: bool = False) -> Any:
        """Build the Deep Agent, with its subagents and middleware."""
        declared = {part.name: self._declared(part) for part in catalog.subagents(self.memory)}
        subagents = list(declared.values())
        if _GENERAL not in declared:
            subagents.insert(0, self._general())
        middleware = [_Todos(), *self._middleware(None, with_instructions=True)]
        if is_new_thread:
            middleware.append(_NothingToPatch())
        return create_deep_agent(
            self._model(self.endpoint, None),
            self.tools,
            system_prompt=instructions("job", "runner"),
            middleware=middleware,
            subagents=subagents,
            backend=self.backend,
            checkpointer=Checkpoints(self.ledger.db),
        )

    def _general(self) -> SubAgent:
        """Return the general-purpose subagent, which has the same tools and memory as the agent."""
        return {
            "name": _GENERAL,
            "description": _GENERAL_USE,
            "system_prompt": instructions("helper", "runner"),
            "model": self._model(self.endpoint, _GENERAL),
            "middleware": self._middleware(_GENERAL, with_instructions=True),
        }

    def _declared(self, part: catalog.Part) -> SubAgent:
        """Return the subagent that a file in the memory describes."""
        # In a harness's own folder, `model` is that harness's word, such as "sonnet".
        named = None if part.path.startswith(".") else part.fields.get("model")
        endpoint = self.endpoint
        if isinstance(named, str) and named not in ("", "inherit"):
            endpoint = endpoint.with_model(named, named_in=f"`model` in {part.path}")
        wanted = ["*"] if part.tools is None else [name.rpartition("__")[2] for name in part.tools] + part.tools
        return {
            "name": part.name,
            "description": part.description,
            "system_prompt": part.body,
            "model": self._model(endpoint, part.name),
            "tools": [tool for tool in self.tools if any(fnmatchcase(tool.name, name) for name in wanted)],
            "middleware": self._middleware(part.name, with_instructions=False),
        }

    def _middleware(self, subagent: str | None, *, with_instructions: bool) -> list[AgentMiddleware[Any, Any]]:
        """Return the middleware for the agent or for one subagent, outermost first."""
        pausing: dict[str, bool | InterruptOnConfig] = dict.fromkeys(self.needing_approval, True)
        pausing[ASK] = {"allowed_decisions": ["respond"]}
        return [
            MemoryPrompt(lambda: self.memory, lambda: self.audience, with_instructions=with_instructions),
            _PerCall(pausing, interrupt_mode="per_call"),
            ToolCalls(self.ledger, subagent),
        ]

    def _model(self, endpoint: Endpoint, subagent: str | None) -> RunModel:
        return RunModel(
            endpoint=endpoint,
            caller=self.caller,
            ledger=self.ledger,
            subagent=subagent,
            profile={"max_input_tokens": endpoint.context},
        )


class _PerCall(HumanInTheLoopMiddleware[Any, Any]):
    """The middleware that pauses for a person, without its hook after the model.

    In per-call mode that hook does nothing, yet it would cost a node and a checkpoint in every turn.
    """

    after_model = AgentMiddleware.after_model
    aafter_model = AgentMiddleware.aafter_model


class _Todos(TodoListMiddleware[Any, Any]):
    """The middleware for the to-do list. It refuses two writes in one turn when they are made, which saves a node."""

    after_model = AgentMiddleware.after_model
    aafter_model = AgentMiddleware.aafter_model

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        refused = TodoListMiddleware.after_model(self, request.state, request.runtime)  # type: ignore[arg-type]
        for refusal in refused["messages"] if refused else ():
            if refusal.tool_call_id == request.tool_call["id"]:
                return cast(ToolMessage, refusal)
        return await handler(request)


class _NothingToPatch(AgentMiddleware[Any, Any]):
    """Replaces the node that answers a thread's unanswered tool calls, since a new thread has none."""

    @property
    def name(self) -> str:
        return PatchToolCallsMiddleware.__name__
