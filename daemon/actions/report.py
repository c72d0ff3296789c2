"""The report: which rules are broken, whether they helped, and what each section costs."""

from dataclasses import dataclass
from pathlib import Path

from memcurator.agents.record.reading import Record, read_record
from memcurator.daemon.actions.memory import latest_stored
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Outcomes
from memcurator.storage.runs import outcomes

_REVISIONS_SHOWN = 10
_DAYS_SHOWN = 30


@dataclass(frozen=True)
class JobReport:
    """How an agent's runs went, newest first."""

    revisions: dict[int, Outcomes]
    days: dict[str, Outcomes]


def report(db: Database, agent: Agent) -> Record:
    """Return the record of the memory as it is now. It calls no model and reads no transcript."""
    return read_record(db, agent, latest_stored(db, agent), Path(agent.folder) if agent.folder else None)


def job_report(db: Database, agent: Agent) -> JobReport:
    """Return the outcomes of the agent's runs under its latest revisions, and on its latest days."""
    with db.transaction() as session:
        return JobReport(
            outcomes.by_revision(session, agent, _REVISIONS_SHOWN), outcomes.by_day(session, agent, _DAYS_SHOWN)
        )
