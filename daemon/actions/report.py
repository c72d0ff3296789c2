"""The report: which rules are broken, whether they helped, and what each section costs."""

from pathlib import Path

from memcurator.agents.record.reading import Record, read_record
from memcurator.daemon.actions.memory import latest_stored
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent


def report(db: Database, agent: Agent) -> Record:
    """Return the record of the memory as it is now. It calls no model and reads no transcript."""
    return read_record(db, agent, latest_stored(db, agent), Path(agent.folder) if agent.folder else None)
