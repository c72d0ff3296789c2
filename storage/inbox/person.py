"""The person's own files as one memory, with a history apart from every project's. Only a private database has it."""

from collections.abc import Set
from pathlib import Path

from sqlalchemy import select

from memcurator.storage.base import git
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import PERSON, Agent, StoredConversation
from memcurator.storage.history import revisions
from memcurator.storage.inbox import proposals
from memcurator.storage.memory import personal
from memcurator.storage.memory.harnesses import HARNESSES
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.scopes import Setting


def agent_of(db: Database) -> Agent:
    """Return the agent that holds the person's files. It is made when it is first needed."""
    if not db.file:
        raise CuratorError("A PostgreSQL database is shared, so it holds nobody's own files. They need SQLite.")
    with db.transaction() as session:
        agent = session.scalar(select(Agent).where(Agent.name == PERSON))
        if agent is None:
            agent = Agent(name=PERSON)
            session.add(agent)
            session.flush()
            agent.schedule = None
        return agent


def setting_of(db: Database, agent: Agent, unstored: Set[str] = frozenset()) -> Setting:
    """Return where an agent's memory is used, and by whom. `unstored` are the formats of conversations yet to come."""
    if not agent.folder:
        return Setting()
    with db.transaction() as session:
        query = select(StoredConversation.format, StoredConversation.author).filter_by(agent_id=agent.id)
        held = session.execute(query.distinct()).all()
    formats = {name for name, _ in held} | unstored
    folder = Path(agent.folder)
    return Setting(
        folder,
        tuple(harness for harness in HARNESSES if harness.format in formats),
        is_private=bool(db.file),
        person=git.user_name(folder) if any(author for _, author in held) else None,
    )


def is_own(conversation: StoredConversation, setting: Setting) -> bool:
    """Say whether the person held a conversation, and not a colleague or one of an agent's end users."""
    return conversation.user is None and conversation.author in (None, setting.person)


def read_memory(db: Database, agent: Agent) -> Memory:
    """Read the person's files for all projects, and the one in each linked project.

    A file that was read before is read again, since a daemon may lack the variable that moves a harness's home.
    """
    with db.transaction() as session:
        latest = revisions.latest(session, agent)
        last_read = revisions.files_of(session, latest.digests) if latest else {}
        proposed = [path for proposal in proposals.pending(session, agent) for path in proposal.paths]
        folders = session.scalars(select(Agent.folder)).all()
    local = [path for folder in folders if folder for path in personal.local_files(Path(folder))]
    paths = [*personal.loaded_in_all_projects(HARNESSES), *local, *last_read, *proposed]
    return Memory(personal.read(paths, last_read)[0])
