"""A job's way through the queue: handed to the workers, claimed by one, and ended or put back."""

from collections import Counter
from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import and_, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from memcurator.storage.database.tables import UNFINISHED, Host, Job, now
from memcurator.storage.queue.jobs import reissue

Ticket = tuple[int, int]
"""A job's id and its ticket."""

MOST_CRASHES = 5


class Superseded(Exception):
    """The job was cancelled or given to another worker, so this one must commit nothing more."""


def is_work_due(session: Session) -> bool:
    return session.scalar(select(Job.id).where(Job.status == "queued", Job.due_at <= now()).limit(1)) is not None


def next_in_line(session: Session, workers: int) -> list[Job]:
    """The due jobs that head their lanes, and that no worker has been offered. An agent's backlog stays here.

    One agent's runs, on however many threads, leave a worker to the others. `workers` are those of one host.
    """
    other = aliased(Job)
    ahead = exists().where(
        other.agent_id == Job.agent_id,
        other.lane == Job.lane,
        other.status.in_(UNFINISHED),
        or_(other.status != "queued", other.id < Job.id),
    )
    query = select(Job).where(Job.status == "queued", Job.dispatched_at.is_(None), Job.due_at <= now(), ~ahead)
    heads = session.scalars(query.order_by(Job.priority, Job.id).with_for_update(skip_locked=True, of=Job)).all()
    if all(job.kind != "run" for job in heads):
        return list(heads)
    under_way = or_(Job.status == "running", and_(Job.status == "queued", Job.dispatched_at.is_not(None)))
    taken = Counter(session.scalars(select(Job.agent_id).where(Job.kind == "run", under_way)))
    most = max(workers * (session.scalar(select(func.count(Host.id))) or 1) - 1, 1)
    chosen = []
    for job in heads:
        taken[job.agent_id] += job.kind == "run"
        chosen += [job] * (job.kind != "run" or taken[job.agent_id] <= most)
    return chosen


def head_of_lane(session: Session, job: Job) -> Job | None:
    lane = select(Job).where(Job.agent_id == job.agent_id, Job.lane == job.lane, Job.status.in_(UNFINISHED))
    return session.scalar(lane.order_by(Job.status == "queued", Job.id).limit(1))


def seize(session: Session, job: Job) -> Ticket | None:
    """For a process that knows that nobody else works in this job's lane: a new ticket for the first in it."""
    head = head_of_lane(session, job)
    if head is None or head.status == "paused" or head.due_at > now():
        return None
    reissue(head)
    return head.id, head.ticket


def pass_on(session: Session, job: Job, host: str, why: str) -> None:
    """This host cannot run the job. It fails once that is true of every host."""
    if host not in job.passed_by:
        job.passed_by = [*job.passed_by, host]
    if set(session.scalars(select(Host.id))) <= set(job.passed_by):
        end(job, failure=why)


def ticketed(session: Session, ticket: Ticket, status: str) -> Job | None:
    """The job, locked, if the ticket is still good."""
    return session.scalar(select(Job).where(_is(ticket, status)).with_for_update())


def start(session: Session, job: Job, host: str) -> bool:
    """False where another job of its lane has started since this one was offered."""
    lane = Job.agent_id == job.agent_id, Job.lane == job.lane, Job.status.in_(UNFINISHED), Job.status != "queued"
    if session.scalar(select(Job.id).where(*lane).limit(1)):
        reissue(job)
        return False
    job.status, job.host, job.started_at, job.passed_by = "running", host, now(), []
    return True


def guard(ticket: Ticket) -> Callable[[Session], None]:
    """The share lock keeps the job from changing hands between this check and the commit."""
    held = select(Job.id).where(_is(ticket, "running")).with_for_update(read=True)

    def check(session: Session) -> None:
        session.flush()
        if not session.connection().scalar(held):
            raise Superseded

    return check


def end(job: Job, *, result: dict[str, Any] | None = None, failure: str | None = None) -> None:
    job.status, job.failure, job.ended_at = "failed" if failure else "done", failure, now()
    job.result = job.result if result is None else result


def postpone(job: Job, seconds: float) -> None:
    reissue(job)
    job.due_at = now() + timedelta(seconds=seconds)


def take_over(session: Session, host: str, active: Callable[[], Collection[Ticket]]) -> list[Job]:
    """Put back the running jobs that no worker has: those of dead hosts, and this host's that are not `active`."""
    orphaned = or_(Job.host == host, Job.host.not_in(select(Host.id)))
    found = session.scalars(select(Job).where(Job.status == "running", orphaned).with_for_update(skip_locked=True))
    orphans = [job for job in found.all() if (job.id, job.ticket) not in active()]
    for job in orphans:
        job.crashes += 1
        if job.crashes < MOST_CRASHES:
            reissue(job)
        else:
            end(job, failure=f"Its daemon died {job.crashes} times while running it. See the log, then retry it.")
    return orphans


def release(session: Session, host: str) -> None:
    """A host that stops in good order gives its jobs back."""
    for job in session.scalars(select(Job).where(Job.status == "running", Job.host == host).with_for_update()):
        reissue(job)


def offered(session: Session, longer_than: timedelta) -> list[Ticket]:
    query = select(Job.id, Job.ticket).where(Job.status == "queued", Job.dispatched_at < now() - longer_than)
    return [(job_id, ticket) for job_id, ticket in session.execute(query)]


def _is(ticket: Ticket, status: str) -> Any:
    return and_(Job.id == ticket[0], Job.ticket == ticket[1], Job.status == status)
