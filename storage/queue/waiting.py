"""Says why a queued job has not started. The rules themselves are in `dispatch` and `sharing`."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Job, now
from memcurator.storage.queue import dispatch, hosts, sharing

_AHEAD = {"paused": "waits for an answer", "running": "is running", "queued": "is queued"}


@dataclass(frozen=True)
class Reason:
    text: str
    behind: int | None = None
    """The job that must end first."""
    until: datetime | None = None


def reason(session: Session, job: Job, workers: int) -> Reason:
    """Return why a queued job waits. `workers` is the number of workers on one host."""
    head = dispatch.head_of_lane(session, job)
    if head and head.id != job.id:
        ahead = "An earlier job on its thread" if job.run else "Another curation of this agent"
        return Reason(f"{ahead} {_AHEAD[head.status]}.", behind=head.id)
    if job.due_at > now():
        return Reason(
            "Its last try failed." if job.failure else "Another process works on this agent.", until=job.due_at
        )
    daemons = hosts.running(session)
    if not daemons:
        return Reason("No daemon is running.")
    if job.passed_by:
        return Reason(f"It needs a daemon that has the folder {job.agent.folder}.")
    running = session.scalars(select(Job).where(Job.status == "running")).all()
    if len(running) >= workers * len(daemons):
        return Reason("Every worker is busy.")
    own = [other for other in running if other.run and other.agent_id == job.agent_id]
    if job.run and len(own) >= sharing.fair_share(workers * len(daemons)):
        return Reason("This agent's other jobs take its share of the workers.")
    if job.run and (most := sharing.most_workers(job)):
        theirs = [other for other in own if sharing.user_of(other) == sharing.user_of(job)]
        if len(theirs) >= most:
            return Reason("This user's other jobs take all the workers that one user may have.")
    return Reason("It is about to start.")
