"""Carries out one try of a run: reads the memory, starts the servers, and continues the thread."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command
from langsmith import tracing_context
from sqlalchemy.orm import Session

from memcurator.agents import recall
from memcurator.agents.models.calls import Caller
from memcurator.agents.models.endpoint import Embedding, Endpoint
from memcurator.agents.models.errors import ContextOverflow
from memcurator.agents.runner import own_tools
from memcurator.agents.runner.assembly import BUILT_IN, Assembly
from memcurator.agents.runner.backend import MemoryBackend, mounted
from memcurator.agents.runner.checkpoints import Checkpoints
from memcurator.agents.runner.ledger import Ledger
from memcurator.agents.runner.prompt import Audience
from memcurator.storage.access import tool_approval
from memcurator.storage.base.text import counted
from memcurator.storage.base.tracing import span
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Job, Pause, Run
from memcurator.storage.inbox import writes
from memcurator.storage.inbox.sync import current_memory
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.tools import Server
from memcurator.storage.runs import agent_runs, pauses, trials
from memcurator.storage.users import preferences

if TYPE_CHECKING:
    from memcurator.agents.runner.servers import Toolbox

_WATCHED_EVERY_S = 1
_START_S = 60
_SHORTEST_SECRET = 8
# The ledger's limits are the real ones.
MOST_GRAPH_STEPS = 10**9


@dataclass(frozen=True)
class Dependencies:
    """What a run needs from the daemon's settings."""

    endpoint: Endpoint
    embedding: Embedding
    secrets: frozenset[str] = field(repr=False)


def run(db: Database, job: Job, dependencies: Dependencies) -> list[Pause]:
    """Run the agent until it is done or must wait for a person. Return what it waits for, which may be nothing.

    `db` must be guarded by the job's ticket.
    """
    assert job.run
    synced = current_memory(db, job.agent)
    with db.transaction() as session:
        memory = trials.memory_for(session, job, synced).core()
        servers = tool_approval.approved_servers(session, job.agent, memory)
        agent_runs.begin(session, job, memory.revision)
        audience = audience_of(session, job.agent, job.run)
    ledger = Ledger(db, job, job.run, dependencies.secrets | values_given_to(servers))
    # LangChain's own tracing would send the conversation wherever LangSmith's variables are set.
    with tracing_context(enabled=False):
        return asyncio.run(watched(ledger, _work(ledger, memory, audience, servers, dependencies)))


def audience_of(session: Session, agent: Agent, run: Run) -> Audience:
    return Audience(run.thread.user, run.job_metadata, preferences.loaded(session, agent, run.thread.user))


async def watched(ledger: Ledger, work: Any) -> list[Pause]:
    """Await the work, and stop it when its time is up or its job is cancelled, even in the middle of a call."""
    task: asyncio.Task[list[Pause]] = asyncio.create_task(work)
    try:
        while True:
            await asyncio.wait([task], timeout=min(_WATCHED_EVERY_S, max(ledger.seconds_left, 0)))
            if task.done():
                return task.result()
            if ledger.seconds_left <= 0:
                raise ledger.reached(counted(ledger.job.agent.limits.seconds, "second"), "seconds")
            await asyncio.to_thread(_check_ticket, ledger.db)
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def _work(
    ledger: Ledger, memory: Memory, audience: Audience, servers: Mapping[str, Server], dependencies: Dependencies
) -> list[Pause]:
    """Build the agent with its tools and servers, run it, and return the tool calls that wait for a person."""
    db = ledger.db
    job = ledger.job
    thread = ledger.run.thread
    asker = recall.Asker(job.agent, thread.user, thread.id)
    tools = [
        own_tools.ask_user(),
        own_tools.remember(partial(_note_request, ledger)),
        own_tools.search_memory(partial(recall.search, db, asker, memory, dependencies.embedding)),
    ]
    async with AsyncExitStack() as stack:
        caller = await stack.enter_async_context(aclosing(Caller()))
        needing_approval = []
        if servers:
            box = await start_servers(stack, servers, ledger, audience)
            tools += box.tools
            needing_approval = box.needing_approval
        backend = mounted(MemoryBackend(lambda: memory, partial(_propose, ledger)))
        agent = Assembly(
            ledger, memory, audience, dependencies.endpoint.for_role("run"), backend, tools, needing_approval, caller
        ).agent(is_new_thread=thread.length == 0)
        config: RunnableConfig = {
            "configurable": {"thread_id": str(thread.id)},
            "metadata": {"job": job.id},
            "recursion_limit": MOST_GRAPH_STEPS,
        }
        try:
            state = await agent.ainvoke(await _input(ledger, config), config, durability="sync")
        except ContextOverflowError:
            raise ContextOverflow(
                "The thread is too long for the model, even as a summary. Send a shorter text, or lower "
                "MEMCURATOR_MODEL_CONTEXT to the model's real context."
            ) from None
    return [
        Pause(interrupt=asked.id, tool=asked.value["name"], arguments=asked.value["args"])
        for asked in state.get("__interrupt__", ())
    ]


async def start_servers(
    stack: AsyncExitStack, servers: Mapping[str, Server], ledger: Ledger, audience: Audience
) -> "Toolbox":
    """Start the servers for this user, and return their tools. They stop when the stack closes."""
    # The MCP SDK takes half a second to import.
    from memcurator.agents.runner.servers import ServerOptions, started

    agent = ledger.job.agent
    taken = (*BUILT_IN, *own_tools.NAMES)
    options = ServerOptions(
        agent.folder, audience.user, audience.metadata, max(agent.limits.tool_seconds, _START_S), ledger.secrets, taken
    )
    return await stack.enter_async_context(started(servers, options))


async def _input(ledger: Ledger, config: RunnableConfig) -> Any:
    """Return the graph's input: the job's text on the first try, and later the answers to its pauses, or None."""
    latest = ledger.run.revision is not None and await Checkpoints(ledger.db).aget_tuple(config)
    if not latest or latest.metadata.get("job") != ledger.job.id:
        return {"messages": [HumanMessage(ledger.run.text, id=f"job-{ledger.job.id}")]}
    waiting = {
        asked.id: asked.value["args"]
        for _, channel, value in latest.pending_writes or ()
        if channel == "__interrupt__"
        for asked in value
    }
    answered = [
        pause for pause in ledger.run.pauses if pause.decision and not pause.is_spent and pause.interrupt in waiting
    ]
    if not answered:
        return None
    with ledger.db.transaction() as session:
        pauses.spend(session, answered)
    return Command(resume={pause.interrupt: _decision(pause, waiting[pause.interrupt]) for pause in answered})


def _decision(pause: Pause, asked_for: dict[str, Any]) -> dict[str, Any]:
    """Return a person's answer in the form that LangChain's middleware takes. `asked_for` are the model's arguments."""
    match pause.decision:
        case "reply":
            return {"type": "respond", "message": pause.text}
        case "reject":
            return {"type": "reject", "message": pause.text}
        case "approve" if pause.arguments == asked_for:
            return {"type": "approve"}
    return {"type": "edit", "edited_action": {"name": pause.tool, "args": pause.final_arguments}}


def _propose(ledger: Ledger, seen: Memory, changes: Mapping[str, str | None]) -> int:
    """Store a memory write as a proposal, note it on the run, and return its id."""
    db = ledger.db
    job = ledger.job
    with span("memory.write"):
        number = writes.propose(
            db,
            job.agent,
            seen,
            changes,
            writer=f"In job {job.id}, the agent",
            user=ledger.run.thread.user,
            secrets=ledger.secrets,
        )
    with db.transaction() as session:
        stored = session.get_one(Run, job.id, with_for_update={"of": Run})
        stored.proposals = list(dict.fromkeys([*stored.proposals, str(number)]))
    return number


def _note_request(ledger: Ledger) -> None:
    with ledger.db.transaction() as session:
        session.get_one(Run, ledger.job.id).asks_to_remember = True


def _check_ticket(db: Database) -> None:
    """Raise Superseded if the job was cancelled or reassigned. The guard checks that in every transaction."""
    with db.transaction():
        pass


def values_given_to(servers: Mapping[str, Server]) -> set[str]:
    """Return the values of the variables that the servers get, to redact. Any but a path may be a secret."""
    values = (os.environ.get(name, "") for server in servers.values() for name in server.variables())
    return {value for value in values if len(value) >= _SHORTEST_SECRET and not value.startswith("/")}
