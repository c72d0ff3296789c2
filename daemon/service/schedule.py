"""Queues the jobs that schedules ask for.

The last slot that fired is stored in the database. So a missed slot runs once, and on one host only.
"""

from datetime import datetime

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from memcurator.daemon import cron
from memcurator.daemon.service import clock
from memcurator.daemon.telemetry.logs import log
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Job, ScheduledJob
from memcurator.storage.queue import jobs
from memcurator.storage.runs import scheduled_jobs


def fire_due(db: Database, default_zone: str | None, at: datetime) -> None:
    """Queue a job for each schedule that has a slot at or before `at` that has not fired."""
    clock.pull_back(db, at)
    with db.transaction() as session:
        agents = session.scalars(select(Agent).where(Agent.schedule.is_not(None))).all()
        everything: list[Agent | ScheduledJob] = [*agents, *scheduled_jobs.listed(session)]
    for due in everything:
        if (slot := cron.next_run(due, default_zone, at)) and slot <= at:
            table = type(due)
            name = due.name if isinstance(due, Agent) else due.agent.name
            with db.transaction() as session:
                unfired = update(table).where(table.id == due.id, table.scheduled_until == due.scheduled_until)
                if session.scalar(unfired.values(scheduled_until=at).returning(table.id)):
                    job = _fire(session, due)
                    log.info(
                        "slot_fired" if job else "slot_skipped", agent=name, job=job and job.id, slot=slot.isoformat()
                    )


def _fire(session: Session, due: Agent | ScheduledJob) -> Job | None:
    """Queue the job of one slot, and return it. Return None if the slot is skipped."""
    if isinstance(due, Agent):
        return jobs.request_curation(session, due, "schedule")
    try:
        return scheduled_jobs.fire(session, session.get_one(ScheduledJob, due.id))
    except CuratorError:  # Its thread was forgotten.
        return None
