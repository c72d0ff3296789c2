"""Reads an agent's memory as it is now, without a lock and without writing anything."""

from pathlib import Path

from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.history import revisions
from memcurator.storage.memory.folder import read_memory
from memcurator.storage.memory.layout import Memory


def snapshot(db: Database, agent: Agent, *, nested: bool = True) -> Memory:
    """Return a linked agent's files from its folder, or a hosted agent's from its latest revision.

    Hand edits are seen but not recorded: `inbox.sync` does that. `nested` is as for `read_memory`.
    """
    if agent.folder:
        return read_memory(Path(agent.folder), nested=nested)
    with db.transaction() as session:
        latest = revisions.latest(session, agent)
        assert latest
        return Memory(revisions.files_of(session, latest.digests), revision=latest.number)
