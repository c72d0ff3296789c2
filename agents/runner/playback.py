"""Runs the real agent on a scenario. Its servers' tools answer from the recording, and no run or step is stored."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from langsmith import tracing_context
from sqlalchemy.orm import Session

from memcurator.agents import personal_data, recall
from memcurator.agents.models.calls import Caller
from memcurator.agents.models.endpoint import Endpoint, Usage
from memcurator.agents.models.errors import LimitReached
from memcurator.agents.models.meter import Meter
from memcurator.agents.runner import own_tools
from memcurator.agents.runner.assembly import Assembly
from memcurator.agents.runner.backend import MemoryBackend, mounted
from memcurator.agents.runner.ledger import Ledger
from memcurator.agents.runner.prompt import Audience
from memcurator.agents.runner.run import (
    MOST_GRAPH_STEPS,
    Dependencies,
    audience_of,
    start_servers,
    values_given_to,
    watched,
)
from memcurator.storage.access import tool_approval
from memcurator.storage.base.redaction import without
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import ASK, Agent, Call, Job, OpenCall, Run, Step
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.tools import Server
from memcurator.storage.runs import scenarios
from memcurator.storage.runs.scenarios import Answered, Played, Recording


def play(
    db: Database, agent: Agent, memory: Memory, recording: Recording, dependencies: Dependencies
) -> tuple[Played, Usage]:
    """Run the agent with this memory on a scenario. Return what it did, and what that cost."""
    assert recording.job.run
    with db.transaction() as session:
        audience = audience_of(session, agent, recording.job.run)
        servers = tool_approval.approved_servers(session, agent, memory)
    # A job that is in no table, so that nothing can be stored under the recorded one.
    job = Job(agent_id=agent.id, agent=agent)
    run = Run(model_calls=0, tool_calls=0, input_tokens=0, output_tokens=0, seconds=0, allowances=1)
    ledger = _Unstored(db, job, run, dependencies.secrets | values_given_to(servers))
    playback = _Playback(recording, ledger, list(recording.answered))
    stopped = []
    try:
        with tracing_context(enabled=False):
            asyncio.run(watched(ledger, playback.work(memory, audience, servers, dependencies)))
    except (LimitReached, ContextOverflowError, personal_data.Blocked) as error:
        stopped = [str(error)]
    reply = without(playback.reply, ledger.secrets)
    made = [scenarios.call_from(step.name, step.given) for step in ledger.steps if step.kind == "tool"]
    calls = made + playback.questions
    unmet = stopped + scenarios.unmet(recording.expected, reply, calls)
    return Played(str(recording.job.id), unmet, reply, calls, playback.unrecorded), ledger.usage


@dataclass
class _Unstored(Ledger):
    """A ledger that holds the agent to its limits, and keeps the steps in a list."""

    steps: list[Step] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def meter(self, endpoint: Endpoint) -> Meter:
        """Book the requests as a check's, so that they take nothing from the tokens of jobs or of a user."""
        return Meter(self.db, self.job.agent, endpoint)

    async def open_call(self, call: OpenCall) -> None:
        pass

    async def store_draft(self, text: str) -> None:
        pass

    async def record(self, step: Step, admitted: int = 0, also: Callable[[Session], None] = lambda _: None) -> None:
        self._tokens += (step.input_tokens or 0) + (step.output_tokens or 0) - admitted
        self.steps.append(step)
        if step.kind == "model":
            self.usage.add(Usage(1, step.input_tokens, step.output_tokens, step.cost))
            with self.db.transaction() as session:
                also(session)  # It books the tokens against the agent's daily limit.


@dataclass
class _Playback:
    recording: Recording
    ledger: _Unstored
    unused: list[Answered]
    reply: str = ""
    questions: list[Call] = field(default_factory=list)
    unrecorded: list[str] = field(default_factory=list)

    async def work(
        self, memory: Memory, audience: Audience, servers: Mapping[str, Server], dependencies: Dependencies
    ) -> None:
        """Build the agent as a job does, and run it. Nothing needs approval, since no call reaches a server."""
        recorded = self.recording.job.run
        assert recorded
        ledger = self.ledger
        asker = recall.Asker(ledger.job.agent, recorded.thread.user, recorded.thread.id)
        tools = [
            own_tools.ask_user(),
            own_tools.remember(lambda: None),
            own_tools.search_memory(partial(recall.search, ledger.db, asker, memory, dependencies.embedding)),
        ]
        async with AsyncExitStack() as stack:
            caller = await stack.enter_async_context(aclosing(Caller()))
            if servers:
                box = await start_servers(stack, servers, ledger, audience)
                tools += map(self._stand_in, box.tools)
            backend = mounted(MemoryBackend(lambda: memory, propose=lambda *_: 0))
            endpoint = dependencies.endpoint.for_role("run")
            agent = Assembly(ledger, memory, audience, endpoint, backend, tools, [], caller).agent()
            await self._converse(agent.copy({"checkpointer": InMemorySaver()}), recorded.text)

    async def _converse(self, agent: Any, text: str) -> None:
        """Run the agent to its reply. A question gets its recorded answer, and without one it is the reply."""
        messages: list[BaseMessage] = []
        for asked, replied in self.recording.earlier:
            messages += [HumanMessage(asked), AIMessage(replied)]
        config = {"configurable": {"thread_id": "scenario"}, "recursion_limit": MOST_GRAPH_STEPS}
        state = await agent.ainvoke({"messages": [*messages, HumanMessage(text)]}, config)
        while waiting := state.get("__interrupt__"):
            answers = {}
            for pause in waiting:
                question = Call(ASK, pause.value["args"])
                self.questions.append(question)
                if not (answer := self._take(question)):
                    self.reply = str(question.arguments.get("question", ""))
                    return
                answers[pause.id] = {"type": "respond", "message": answer.result}
            state = await agent.ainvoke(Command(resume=answers), config)
        said = (step.text for step in reversed(self.ledger.steps) if step.kind == "model" and not step.subagent)
        self.reply = next(filter(None, said), "").strip()

    def _stand_in(self, tool: BaseTool) -> BaseTool:
        """Return a tool that a model cannot tell from a server's, and that answers from the recording."""

        async def answer(**arguments: Any) -> str:
            call = Call(tool.name, arguments)
            again = (one for one in self.recording.answered if one.call == call)
            if not (recorded := self._take(call) or next(again, None)):
                self.unrecorded.append(tool.name)
                raise ToolException("Error: This tool cannot be reached now.")
            if recorded.failed:
                raise ToolException(recorded.result)
            return recorded.result

        return StructuredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.args_schema or {},
            coroutine=answer,
            handle_tool_error=True,
        )

    def _take(self, call: Call) -> Answered | None:
        """Use up the recorded call with the same arguments. One that is worded anew gets its tool's next."""
        is_recorded = any(one.call == call for one in self.recording.answered)
        for one in self.unused:
            if one.call == call or (not is_recorded and one.call.tool == call.tool):
                self.unused.remove(one)
                return one
        return None
