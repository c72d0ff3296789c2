"""Reading and searching an agent's memory, and moving it in and out as plain files."""

from pathlib import Path

from sqlalchemy import exists, select

from memcurator.agents import recall
from memcurator.daemon.settings import Settings
from memcurator.storage.access import tool_approval
from memcurator.storage.agents import is_readable_here
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import shorten
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.history import revisions
from memcurator.storage.inbox import person
from memcurator.storage.inbox.sync import replace_hosted, sync_memory
from memcurator.storage.memory.export import Layout, exported
from memcurator.storage.memory.folder import portable_memory, write_file
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.scopes import PERSONAL


def sync(db: Database, agent: Agent) -> Memory:
    """Finish a crashed approval, record hand edits, and return the memory. A linked agent's folder must be here."""
    _sync_personal(db, agent)
    return sync_memory(db, agent)


def sync_if_here(db: Database, agent: Agent) -> None:
    """Sync the memory if this host has its folder. Other hosts still show what the database holds."""
    if is_readable_here(agent):
        sync(db, agent)


def _sync_personal(db: Database, agent: Agent) -> None:
    """Sync the person's files if a proposal in this agent's inbox would change them."""
    waiting = exists().where(Proposal.agent_id == agent.id, Proposal.state == "pending", Proposal.scope.in_(PERSONAL))
    with db.transaction() as session:
        is_needed = db.file and session.scalar(select(waiting))
    if is_needed:
        sync_memory(db, person.agent_of(db))


def latest_stored(db: Database, agent: Agent) -> Memory:
    """Return the memory's latest revision from the database, so that a host without the folder can show it too."""
    sync_if_here(db, agent)
    with db.transaction() as session:
        latest = revisions.latest(session, agent)
        if latest is None:
            return Memory({})
        return Memory(revisions.files_of(session, latest.digests), revision=latest.number)


def search(
    settings: Settings, db: Database, agent: Agent, query: str, *, user: str | None, limit: int
) -> recall.Recalled:
    """Search the memory and one user's conversations, as the agent's `search_memory` tool does."""
    memory = sync_memory(db, agent).core()
    return recall.search(db, recall.Asker(agent, user), memory, settings.embedding, query, limit)


def read_portable(folder: Path) -> tuple[dict[str, str], list[str]]:
    """Return the memory files of a folder, checked for storing in the database, and warnings about its other files."""
    if not folder.is_dir():
        raise CuratorError(f"There is no folder {folder}. Name the folder that holds the memory.")
    files, left_out = portable_memory(folder.resolve())
    if not files:
        raise CuratorError(f"{folder} holds no memory file. Put an AGENTS.md in it.")
    tool_approval.servers_in(Memory(files))  # A secret in it must not reach the database.
    if left_out:
        return files, [f"these files are not memory, and were left out: {shorten(', '.join(left_out), 300)}."]
    return files, []


def hosted(db: Database, agent: Agent) -> Memory:
    """Return the memory that an import would replace. Raise if the agent is linked to a folder."""
    if agent.folder:
        raise CuratorError(f"The agent {agent.name!r} is linked to {agent.folder}. Edit the files there.")
    return sync_memory(db, agent)


def import_files(db: Database, agent: Agent, files: dict[str, str], *, shown: Memory, by: str) -> None:
    """Replace a hosted agent's files, unless its memory has changed since `shown`."""
    replace_hosted(db, agent, files, by=by, seen=shown.revision)


def export(db: Database, agent: Agent, folder: Path, layout: Layout) -> tuple[list[str], list[str]]:
    """Write the memory into a new or empty folder. Return the paths written, and warnings."""
    memory = sync_memory(db, agent)
    made = exported(memory, layout, {} if layout == "memcurator" else tool_approval.servers_in(memory))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise CuratorError(f"{folder} is not empty. Name a new or empty folder.")
        for path, text in made.files.items():
            write_file(folder.resolve(), path, text, replacing=None)
    except OSError as error:
        raise CuratorError(f"Cannot write in {folder}: {error.strerror}. Name another folder.") from error
    return sorted(made.files), list(made.warnings)
