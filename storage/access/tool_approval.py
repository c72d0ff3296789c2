"""Tracks which version of `tools.json` an admin has approved. It starts programs, so a run uses no other."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.hints import ApproveTools
from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import Agent
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.tools import Server, ToolsError, servers


def servers_in(memory: Memory) -> dict[str, Server]:
    """Return the servers in the memory's `tools.json`, approved or not. Raise CuratorError if it is invalid."""
    path = memory.named("tools.json")
    try:
        return servers(memory.files[path]) if path else {}
    except ToolsError as error:
        raise CuratorError(f"{path} is invalid: {error}. Fix it, then try again.") from None


def is_approved(session: Session, agent: Agent, memory: Memory) -> bool:
    """Return whether an admin has approved this version of `tools.json`. No servers need no approval."""
    approved = session.scalar(select(Agent.approved_tools).where(Agent.id == agent.id))
    return _digest(memory) in (None, approved)


def approved_servers(session: Session, agent: Agent, memory: Memory) -> dict[str, Server]:
    """Return the servers that a run may start. Raise CuratorError if this version is not approved."""
    found = servers_in(memory)
    if not is_approved(session, agent, memory):
        raise CuratorError(
            "tools.json starts programs, and no admin has approved this version of it.", ApproveTools(agent.name)
        )
    return found


def approve(session: Session, agent: Agent, memory: Memory) -> None:
    """Record this version of `tools.json` as the approved one."""
    session.execute(update(Agent).where(Agent.id == agent.id).values(approved_tools=_digest(memory)))


def carry_over(session: Session, agent: Agent, before: Files, after: Files) -> None:
    """Approve the `tools.json` that an approved proposal has changed, if the version before it was approved.

    An admin who approves a diff has seen only that diff, not the rest of the file.
    """
    if _digest(Memory(before)) != _digest(Memory(after)) and is_approved(session, agent, Memory(before)):
        approve(session, agent, Memory(after))


def _digest(memory: Memory) -> str | None:
    """Return a digest of the servers in `tools.json`, so that other spacing or line endings need no approval."""
    try:
        found = servers_in(memory)
    except CuratorError:
        return "invalid"
    return digest({name: server.model_dump(exclude_defaults=True) for name, server in found.items()}) if found else None
