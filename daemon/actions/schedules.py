"""Runs that the daemon submits on a schedule."""

from memcurator.daemon import cron
from memcurator.daemon.actions import running
from memcurator.daemon.settings import Settings
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, ScheduledJob
from memcurator.storage.runs import scheduled_jobs
from memcurator.storage.runs.agent_runs import RunRequest


def add(settings: Settings, db: Database, agent: Agent, asked: RunRequest, schedule: str, *, by: str) -> ScheduledJob:
    """Store a run to be submitted at the times of a cron expression."""
    checked = running.checked(settings, db, asked)
    with db.transaction() as session:
        added = scheduled_jobs.add(session, agent, checked, cron.checked(schedule), by=by)
        session.refresh(added)
        return added


def listed(db: Database, agent: Agent | None = None) -> list[ScheduledJob]:
    with db.transaction() as session:
        return scheduled_jobs.listed(session, agent)


def remove(db: Database, number: int) -> None:
    with db.transaction() as session:
        scheduled_jobs.remove(session, number)
