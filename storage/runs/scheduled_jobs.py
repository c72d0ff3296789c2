"""Stores the texts that are submitted to an agent on a cron schedule, and submits them."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.conversations import threads
from memcurator.storage.database.tables import UNFINISHED, Agent, Job, ScheduledJob
from memcurator.storage.queue import jobs
from memcurator.storage.runs import agent_runs


def add(session: Session, agent: Agent, asked: agent_runs.RunRequest, schedule: str, *, by: str) -> ScheduledJob:
    """Store a text to submit at each time of a cron schedule."""
    if asked.thread is not None:
        threads.thread(session, agent, asked.thread, asked.user)
    added = ScheduledJob(
        agent_id=agent.id, text=asked.text, thread=asked.thread, user=asked.user, schedule=schedule, by=by
    )
    added.job_metadata = asked.metadata
    session.add(added)
    session.flush()
    session.refresh(added)
    return added


def listed(session: Session, agent: Agent | None = None) -> list[ScheduledJob]:
    """Return the schedules of one agent or of all, oldest first."""
    query = select(ScheduledJob).order_by(ScheduledJob.id)
    return list(session.scalars(query.where(ScheduledJob.agent_id == agent.id) if agent else query))


def remove(session: Session, number: int) -> ScheduledJob:
    """Delete a schedule and return it, or raise NotFound."""
    found = session.get(ScheduledJob, number) if 0 < number < 2**31 else None
    if found is None:
        raise NotFound(f"There is no schedule {number}.", SeeList("schedules"))
    session.delete(found)
    return found


def fire(session: Session, scheduled: ScheduledJob) -> Job | None:
    """Submit a schedule's text, and return the new job.

    Returns None while its last job is unfinished, so that jobs do not pile up behind a slow or paused one.
    """
    if scheduled.last_job_id and jobs.find(session, scheduled.last_job_id).status in UNFINISHED:
        return None
    asked = agent_runs.RunRequest(scheduled.text, scheduled.thread, scheduled.user, scheduled.job_metadata)
    job = agent_runs.submit(session, scheduled.agent, asked, by=scheduled.by, trigger="schedule")
    scheduled.last_job_id = job.id
    return job
