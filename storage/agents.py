"""Registers agents, finds them, and changes their settings."""

import re
from itertools import count
from pathlib import Path

from sqlalchemy import select, update

from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import PERSON, Agent
from memcurator.storage.history import revisions
from memcurator.storage.memory.edits import Files

_NAME = re.compile(r"\w[\w.-]{0,63}")


def all_agents(db: Database) -> list[Agent]:
    with db.transaction() as session:
        return list(session.scalars(select(Agent).where(Agent.name != PERSON).order_by(Agent.name)))


def add_agent(db: Database, folder: Path, name: str | None = None) -> Agent:
    """Register a folder as a linked agent, or return the agent that it already is.

    Without a name the agent takes the folder's, numbered if that is in use. Naming an agent whose folder is gone links
    that agent to this folder.
    """
    if not folder.is_dir():
        raise CuratorError(f"There is no folder {folder}. Name the folder that holds the memory.")
    if name is not None:
        _check_name(name)
    folder = folder.resolve()
    with db.lock("agents"), db.transaction() as session:
        agent = session.scalar(select(Agent).where(Agent.folder == str(folder)))
        if agent and name in (None, agent.name):
            return agent
        if agent:
            raise CuratorError(f"{folder} is already the agent {agent.name!r}. Use that name.")
        moved = session.scalar(select(Agent).where(Agent.name == name))
        if moved and moved.folder and not Path(moved.folder).exists():
            moved.folder = str(folder)
            return moved
        taken = set(session.scalars(select(Agent.name)))
        if name in taken:
            raise _name_taken(name)
        stem = re.sub(r"[^\w.-]+", "-", folder.name).strip(".-")[:60] or "agent"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        agent = Agent(name=name or next(name for name in names if name not in taken), folder=str(folder))
        session.add(agent)
        return agent


def host_agent(db: Database, name: str, files: Files, *, by: str) -> Agent:
    """Register a hosted agent, whose memory is only in the database. `files` become its first revision."""
    _check_name(name)
    with db.lock("agents"), db.transaction() as session:
        if session.scalar(select(Agent.id).where(Agent.name == name)):
            raise _name_taken(name)
        agent = Agent(name=name)
        session.add(agent)
        session.flush()
        revisions.append(session, agent, files, "first", by=by)
        return agent


def is_readable_here(agent: Agent) -> bool:
    """Return whether this host can read the agent's memory: it is hosted, or its folder is here."""
    return agent.folder is None or Path(agent.folder).is_dir()


def agent_named(db: Database, name: str) -> Agent:
    """Return the agent with this name, or raise NotFound."""
    with db.transaction() as session:
        if _NAME.fullmatch(name) and (agent := session.scalar(select(Agent).where(Agent.name == name))):
            return agent
    raise NotFound(f"There is no agent {name!r}.", SeeList("agents"))


def agent_around(db: Database, folder: Path, *, above: bool = True) -> Agent | None:
    """Return the agent of this folder, or with `above`, of the nearest one above it in the same repository."""
    folder = folder.resolve()
    with db.transaction() as session:
        for place in (folder, *folder.parents):
            if agent := session.scalar(select(Agent).where(Agent.folder == str(place))):
                return agent
            if not above or (place / ".git").is_dir():
                break
    return None


def change_agent(db: Database, agent: Agent, **values: object) -> None:
    """Set these columns of an agent, in the database and on the given object."""
    with db.transaction() as session:
        session.execute(update(Agent).where(Agent.id == agent.id).values(values))
    for name, value in values.items():
        setattr(agent, name, value)


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise CuratorError(f"{name!r} cannot name an agent. Use up to 64 letters, digits, dots and hyphens.")


def _name_taken(name: str | None) -> CuratorError:
    return CuratorError(f"There is already an agent {name!r}. Choose another name.")
