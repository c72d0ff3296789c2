"""Shares the workers between agents, between an agent's users, and between runs and curations."""

from collections import Counter, deque
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import and_, func, or_, select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Job, Run, StoredConversation

User = tuple[int, str | None]
"""An agent's id and the name of one of its users. The jobs without a user count as one user's."""

_LOOKED_BACK = 1000
"""How many jobs before those that wait are searched for a user's last turn."""
_UNDER_WAY = (
    select(Job.kind, Job.status, Job.agent_id, StoredConversation.user)
    .outerjoin(Run, Run.job_id == Job.id)
    .outerjoin(StoredConversation, StoredConversation.id == Run.conversation_id)
    .where(or_(Job.status == "running", and_(Job.status == "queued", Job.dispatched_at.is_not(None))))
)


def fair_share(workers: int) -> int:
    """Return how many of these workers one agent's runs may take: all but one."""
    return max(workers - 1, 1)


def user_of(job: Job) -> User:
    assert job.run
    return job.agent_id, job.run.thread.user


def most_workers(job: Job) -> int | None:
    """Return how many workers the user of this run may take, if the agent limits that."""
    return job.agent.limits.user_workers if user_of(job)[1] is not None else None


def next_runs(session: Session, ready: Sequence[Job], workers: int) -> list[Job]:
    """Choose the runs to offer. `ready` are all jobs that could start, by priority and age; `workers` are all hosts'.

    Each free worker goes to the user who has the fewest, and among equals to the one whose last turn was longest ago.
    While a curation waits for a worker, the runs of all agents together leave it one.
    """
    under_way = session.execute(_UNDER_WAY).all()
    by_user = Counter((job.agent_id, job.user) for job in under_way if job.kind == "run")
    by_agent = Counter(job.agent_id for job in under_way if job.kind == "run")
    offered = [job.kind for job in under_way if job.status == "queued"]
    curation_waits = "curation" in offered or any(job.kind == "curation" for job in ready)
    waiting: dict[User, deque[Job]] = {}
    for job in ready:
        if job.kind == "run":
            waiting.setdefault(user_of(job), deque()).append(job)
    last_turn = _last_turns(session, min(job.id for job in ready)) if len(waiting) > 1 else {}

    def place(user: User) -> tuple[int, int, float, int]:
        first = waiting[user][0]
        return first.priority, by_user[user], last_turn[user].timestamp() if user in last_turn else 0, first.id

    share = fair_share(workers)
    chosen = []
    while waiting and not (curation_waits and by_agent.total() >= share):
        user = min(waiting, key=place)
        job = waiting[user].popleft()
        if by_agent[job.agent_id] >= share:
            waiting = {other: jobs for other, jobs in waiting.items() if other[0] != job.agent_id}
            continue
        has_room = by_user[user] < (most_workers(job) or share)
        if has_room:
            chosen.append(job)
            by_user[user] += 1
            by_agent[job.agent_id] += 1
        if not has_room or not waiting[user]:
            del waiting[user]
    return chosen


def _last_turns(session: Session, oldest_waiting: int) -> dict[User, datetime]:
    """Return when a run of each recent user last started."""
    query = (
        select(Job.agent_id, StoredConversation.user, func.max(Job.started_at))
        .join(Run, Run.job_id == Job.id)
        .join(StoredConversation, StoredConversation.id == Run.conversation_id)
        .where(Job.id > oldest_waiting - _LOOKED_BACK)
        .group_by(Job.agent_id, StoredConversation.user)
    )
    return {(agent_id, user): at for agent_id, user, at in session.execute(query) if at}
