"""Moves jobs through the queue: offers them to the workers, starts them, and ends them or puts them back."""

from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import and_, bindparam, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from memcurator.storage.database.tables import UNFINISHED, Host, Job, now
from memcurator.storage.queue import sharing
from memcurator.storage.queue.jobs import reissue

Ticket = tuple[int, int]
"""A job's id and its ticket."""

MOST_CRASHES = 5

# Built once, since every job asks them.
_OTHER = aliased(Job)
_AHEAD = exists().where(
    _OTHER.agent_id == Job.agent_id,
    _OTHER.lane == Job.lane,
    _OTHER.status.in_(UNFINISHED),
    or_(_OTHER.status != "queued", _OTHER.id < Job.id),
)
_HEADS = (
    select(Job)
    .where(Job.status == "queued", Job.dispatched_at.is_(None), Job.due_at <= bindparam("now"), ~_AHEAD)
    .order_by(Job.priority, Job.id)
    .with_for_update(skip_locked=True, of=Job)
)


class Superseded(Exception):
    """The job was cancelled or given to another worker, so this one must commit nothing more."""


def is_work_due(session: Session) -> bool:
    """Return whether any queued job is due."""
    return session.scalar(select(Job.id).where(Job.status == "queued", Job.due_at <= now()).limit(1)) is not None


def next_in_line(session: Session, workers: int) -> list[Job]:
    """Return the jobs to offer next: those that are due, first in their lanes, and not yet offered.

    The rest of an agent's backlog stays in our table. `sharing` chooses among the runs. `workers` is the number of
    workers on one host.
    """
    heads = session.scalars(_HEADS, {"now": now()}).all()
    if all(job.kind != "run" for job in heads):
        return sorted(heads, key=rank)
    hosts = session.scalar(select(func.count(Host.id))) or 1
    chosen = [job for job in heads if job.kind != "run"] + sharing.next_runs(session, heads, workers * hosts)
    return sorted(chosen, key=rank)


def rank(job: Job) -> int:
    """Return a job's place among those that are offered. Lower goes first.

    A job that was interrupted has waited its turn already, so it goes ahead of the others with its priority.
    """
    if job.started_at:
        return 2 * job.priority - 1
    return 2 * job.priority


def head_of_lane(session: Session, job: Job) -> Job | None:
    """Return the job that is under way in this job's lane, or else the oldest that is queued there."""
    lane = select(Job).where(Job.agent_id == job.agent_id, Job.lane == job.lane, Job.status.in_(UNFINISHED))
    return session.scalar(lane.order_by(Job.status == "queued", Job.id).limit(1))


def claim_head_of_lane(session: Session, job: Job) -> Ticket | None:
    """Take the first job in this job's lane under a new ticket. Return None if it is paused or not due.

    Only a process that knows that nobody else works in the lane may call this.
    """
    head = head_of_lane(session, job)
    if head is None or head.status == "paused" or head.due_at > now():
        return None
    reissue(head)
    return head.id, head.ticket


def decline(session: Session, job: Job, host: str, why: str) -> None:
    """Record that this host cannot run the job. Once that is true of every host, fail the job with `why`."""
    if host not in job.passed_by:
        job.passed_by = [*job.passed_by, host]
    if set(session.scalars(select(Host.id))) <= set(job.passed_by):
        end(job, failure=why)


def ticketed(session: Session, ticket: Ticket, status: str) -> Job | None:
    """Lock and return the ticket's job. Return None if the ticket is out of date or the job has another status."""
    return session.scalar(select(Job).where(_matches(ticket, status)).with_for_update(of=Job))


def start(session: Session, job: Job, host: str) -> bool:
    """Mark a job as running on this host, and return True.

    If another job of its lane has started since this one was offered, put it back and return False.
    """
    lane = Job.agent_id == job.agent_id, Job.lane == job.lane, Job.status.in_(UNFINISHED), Job.status != "queued"
    if session.scalar(select(Job.id).where(*lane).limit(1)):
        reissue(job)
        return False
    job.status = "running"
    job.host = host
    job.started_at = now()
    job.passed_by = []
    return True


def guard(ticket: Ticket) -> Callable[[Session], None]:
    """Return a check for each commit of a job, which raises Superseded once the ticket is out of date.

    The share lock keeps the job from changing hands between this check and the commit.
    """
    held = select(Job.id).where(_matches(ticket, "running")).with_for_update(read=True)

    def check(session: Session) -> None:
        session.flush()
        if not session.connection().scalar(held):
            raise Superseded

    return check


def end(job: Job, *, result: dict[str, Any] | None = None, failure: str | None = None) -> None:
    """Mark a job as done, or as failed if a `failure` is given."""
    job.status = "failed" if failure else "done"
    job.failure = failure
    job.ended_at = now()
    if result is not None:
        job.result = result


def postpone(job: Job, seconds: float) -> None:
    """Put a job back in the queue, due after this many seconds."""
    reissue(job)
    job.due_at = now() + timedelta(seconds=seconds)


def take_over(session: Session, host: str, active: Callable[[], Collection[Ticket]]) -> list[Job]:
    """Put back the running jobs that no worker has, and return them. A job that crashed too often fails.

    These are the jobs of dead hosts, and this host's jobs that are not `active`.
    """
    orphaned = or_(Job.host == host, Job.host.not_in(select(Host.id)))
    found = session.scalars(
        select(Job).where(Job.status == "running", orphaned).with_for_update(skip_locked=True, of=Job)
    )
    orphans = [job for job in found.all() if (job.id, job.ticket) not in active()]
    for job in orphans:
        job.crashes += 1
        if job.crashes < MOST_CRASHES:
            reissue(job)
        else:
            end(job, failure=f"Its daemon died {job.crashes} times while running it. See the log, then retry it.")
    return orphans


def release(session: Session, host: str) -> None:
    """Put a host's running jobs back in the queue when it shuts down. This does not count as a crash."""
    for job in session.scalars(select(Job).where(Job.status == "running", Job.host == host).with_for_update(of=Job)):
        reissue(job)


def offered(session: Session, longer_than: timedelta) -> list[Ticket]:
    """Return the tickets that were offered to the workers more than `longer_than` ago, and have not started."""
    query = select(Job.id, Job.ticket).where(Job.status == "queued", Job.dispatched_at < now() - longer_than)
    return [(job_id, ticket) for job_id, ticket in session.execute(query)]


def _matches(ticket: Ticket, status: str) -> Any:
    job_id, number = ticket
    return and_(Job.id == job_id, Job.ticket == number, Job.status == status)
