"""Finding, registering and changing agents, and approving their tools."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, select, true

from memcurator.daemon.actions.memory import read_portable
from memcurator.storage.access import tool_approval
from memcurator.storage.agents import add_agent, agent_around, agent_named, change_agent, host_agent
from memcurator.storage.conversations.removal import remove_agent
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import PERSON, Agent, now
from memcurator.storage.inbox import person
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.validation import problems


@dataclass(frozen=True)
class Added:
    agent: Agent
    memory: Memory
    warnings: list[str]
    servers: list[str] | None
    """The MCP servers that its jobs may use. None if it has no `tools.json`, or if its files have problems."""


def named(db: Database, name: str) -> Agent:
    return agent_named(db, name)


def of_person(db: Database) -> Agent:
    """Return the agent whose memory is the person's own files. `named` and `find` never do."""
    return person.agent_of(db)


def find(db: Database, name: str | None, folder: Path | None = None) -> Agent | None:
    """Return the agent with this name, or else the one of exactly this folder, or else the one around the cwd."""
    if name:
        return agent_named(db, name)
    return agent_around(db, folder or Path.cwd(), above=folder is None)


def find_or_link(db: Database, name: str | None, folder: Path | None = None) -> Agent:
    """Return the agent as `find` does. If the folder has none yet, link a new one to it."""
    if folder:
        return add_agent(db, folder)
    return find(db, name) or add_agent(db, Path.cwd())


def listed(
    db: Database, names: Collection[str] = (), *, after: str | None = None, limit: int | None = None
) -> list[Agent]:
    """Return the agents by name: those in `names`, or all. `after` and `limit` give one page."""
    query = select(Agent).where(among(names)).order_by(Agent.name).limit(limit)
    if after:
        query = query.where(Agent.name > after)
    with db.transaction() as session:
        return list(session.scalars(query))


def among(names: Collection[str]) -> ColumnElement[bool]:
    """Return the SQL condition for the agents with these names. No names means all agents, as in a token."""
    return (Agent.name.in_(names) if names else true()) & (Agent.name != PERSON)


def add(db: Database, name: str, folder: Path, *, hosted: bool, by: str) -> Added:
    """Register an agent, and approve its `tools.json`. A hosted agent's files are copied into the database."""
    warnings: list[str] = []
    if hosted:
        files, warnings = read_portable(folder)
        agent = host_agent(db, name, files, by=by)
    else:
        agent = add_agent(db, folder, name)
    memory = sync_memory(db, agent)
    approve_tools(db, agent, memory)
    file_warnings = _file_warnings(memory)
    servers = None
    if memory.named("tools.json") and not file_warnings:
        servers = list(tool_approval.servers_in(memory))
    return Added(agent, memory, warnings + file_warnings, servers)


def remove(db: Database, agent: Agent) -> list[str]:
    """Erase all that is stored of an agent. Return the names of the tokens that were revoked with it."""
    return remove_agent(db, agent)


def change(db: Database, agent: Agent, values: Mapping[str, object]) -> None:
    """Store new settings of an agent. A new schedule or time zone starts now, so that no past slot counts as missed."""
    if "schedule" in values or "timezone" in values:
        values = {**values, "scheduled_until": now()}
    if values:
        change_agent(db, agent, **values)


def unapproved_tools(db: Database, agent: Agent, memory: Memory) -> str | None:
    """Return the path of the memory's `tools.json` if it waits for approval. Raise if the file is invalid."""
    tool_approval.servers_in(memory)
    with db.transaction() as session:
        if tool_approval.is_approved(session, agent, memory):
            return None
    return memory.named("tools.json")


def approve_tools(db: Database, agent: Agent, shown: Memory) -> None:
    """Let the agent's jobs start what `tools.json` names, in the version that the person was shown."""
    with db.transaction() as session:
        tool_approval.approve(session, agent, shown)


def _file_warnings(memory: Memory) -> list[str]:
    invalid = [f"{path} is invalid: {said}." for path, text in memory.files.items() for said in problems(path, text)]
    if invalid:
        return invalid
    return [
        f'The server {name!r} has no `allowedTools`, so none of its tools is used. ["*"] allows all.'
        for name, server in tool_approval.servers_in(memory).items()
        if not server.allowed_tools
    ]
