"""Requests, lists, cancels and retries jobs. `dispatch` moves them through the queue."""

from collections.abc import Iterable, Sequence

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import UNFINISHED, Agent, Job, JobStatus, Run, StoredConversation, Trigger, now

CURATING = "curation"
"""The lane of an agent's curations."""
PRIORITIES: dict[Trigger, int] = {"remember": 1, "request": 2, "finished": 3, "schedule": 4}


def request_curation(session: Session, agent: Agent, trigger: Trigger, by: str | None = None) -> Job:
    """Queue a curation for an agent, and return its job.

    If one is queued already, that job is used, and takes the more urgent of the two triggers.
    """
    serialize(session, f"jobs-{agent.id}")
    waiting = select(Job).where(Job.agent_id == agent.id, Job.lane == CURATING, Job.status == "queued")
    queued = list(session.scalars(waiting.order_by(Job.id).with_for_update(of=Job)))
    priority = PRIORITIES[trigger]
    for job in queued:
        if priority < job.priority:
            job.priority = priority
            job.trigger = trigger
            job.by = by
            reissue(job)
        if trigger in ("remember", "request"):
            job.due_at = min(job.due_at, now())
    if queued:
        return queued[0]
    job = Job(agent_id=agent.id, kind="curation", lane=CURATING, trigger=trigger, by=by, priority=priority)
    session.add(job)
    session.flush()
    session.refresh(job)
    return job


def reissue(job: Job) -> None:
    """Put a job in the queue under a new ticket. Whoever holds the old ticket can no longer start or commit it."""
    job.status = "queued"
    job.ticket += 1
    job.dispatched_at = None
    job.ended_at = None


def find(session: Session, job_id: int, agent: Agent | None = None, *, to_change: bool = False) -> Job:
    """Return a job, or raise NotFound. With `agent` it must be that agent's; `to_change` locks its row."""
    lock = {"of": Job} if to_change else None
    job = session.get(Job, job_id, with_for_update=lock) if 0 < job_id < 2**31 else None
    if job is None or (agent and job.agent_id != agent.id):
        raise NotFound(f"There is no job {job_id}.", SeeList("jobs"))
    return job


def listed(
    session: Session,
    agent: Agent | None = None,
    statuses: Iterable[JobStatus] = (),
    *,
    before: int | None = None,
    limit: int,
    only_of: Sequence[str | None] = (),
) -> list[Job]:
    """Return jobs, newest first. With `only_of`, the runs of all other users are left out."""
    query = select(Job).order_by(Job.id.desc()).limit(limit)
    if agent:
        query = query.where(Job.agent_id == agent.id)
    if only_of:
        own = or_(*(StoredConversation.user == user for user in only_of))
        query = query.where(or_(Job.kind != "run", Job.run.has(Run.thread.has(own))))
    if statuses:
        query = query.where(Job.status.in_(statuses))
    if before:
        query = query.where(Job.id < before)
    return list(session.scalars(query))


def failing(session: Session, agent: Agent | None = None) -> list[Job]:
    """Return each agent's last failed job of each kind, unless that kind of work has succeeded since."""
    ended = select(func.max(Job.id)).where(Job.status.in_(("done", "failed"))).group_by(Job.agent_id, Job.kind)
    if agent:
        ended = ended.where(Job.agent_id == agent.id)
    query = select(Job).where(Job.status == "failed", Job.id.in_(ended))
    return [job for job in session.scalars(query.order_by(Job.id)) if not _was_curated_since(job)]


def _was_curated_since(job: Job) -> bool:
    """Return whether this is a curation, and its agent has been curated since it ended."""
    return job.kind == "curation" and bool(
        job.agent.curated_at and job.ended_at and job.agent.curated_at > job.ended_at
    )


def cancel(session: Session, job_id: int, agent: Agent | None = None) -> Job:
    """Cancel an unfinished job. A running job commits nothing more, and stops at its next step."""
    job = find(session, job_id, agent, to_change=True)
    if job.status not in UNFINISHED:
        raise CuratorError(f"Job {job_id} has already ended as {job.status}, so there is nothing to cancel.")
    job.status = "cancelled"
    job.ended_at = now()
    return job


def retry(session: Session, job_id: int, agent: Agent | None = None) -> Job:
    """Queue a failed or cancelled job again, or make a queued one due now.

    Returns the job that will do the work. For a curation that may be another one, which is queued already.
    """
    serialize(session, f"jobs-{find(session, job_id, agent).agent_id}")
    job = find(session, job_id, agent, to_change=True)
    session.refresh(job)
    if job.status == "queued":
        job.due_at = min(job.due_at, now())
        return job
    if job.status not in ("failed", "cancelled"):
        raise CuratorError(f"Job {job_id} is {job.status}. Only a failed or cancelled job can be retried.")
    if job.kind == "curation" and any(
        other.kind == "curation" for other in listed(session, job.agent, ["queued"], limit=10**6)
    ):
        return request_curation(session, job.agent, "request")
    if job.run:
        _reopen(session, job, job.run)
    job.failures = 0
    job.crashes = 0
    job.passed_by = []
    job.failure = None
    job.due_at = now()
    reissue(job)
    return job


def _reopen(session: Session, job: Job, run: Run) -> None:
    """Prepare a run for a retry: renew its limits and drop its open pauses.

    A run continues from its thread's latest checkpoint, so this raises if a later job has used the thread.
    """
    later = select(Job.id).where(Job.agent_id == job.agent_id, Job.lane == job.lane, Job.id > job.id)
    if not run.text or session.scalar(later.where(Job.started_at.is_not(None)).limit(1)):
        raise CuratorError(f"The thread of job {job.id} has moved on, or was erased. Submit its text again.")
    if run.revision is not None:  # It has begun, so it may have used up its limits.
        run.allowances += 1
    for pause in run.open_pauses:
        session.delete(pause)
