"""Reading the queue, and submitting, answering, cancelling and retrying jobs.

Where a function takes an `agent`, the jobs of other agents are not found. `key` is an idempotency key.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sqlalchemy.orm import Session

from memcurator.daemon.actions import running
from memcurator.daemon.settings import Settings
from memcurator.storage.access import idempotency
from memcurator.storage.access.idempotency import Key
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Job, JobStatus, Step
from memcurator.storage.queue import hosts, jobs, search, waiting
from memcurator.storage.queue.search import JobFilter as JobFilter
from memcurator.storage.runs import agent_runs, pauses
from memcurator.storage.runs.agent_runs import RunRequest
from memcurator.storage.runs.pauses import PauseAnswer


def get(db: Database, job_id: int, agent: Agent | None = None) -> Job:
    with db.transaction() as session:
        return jobs.find(session, job_id, agent)


def with_steps(db: Database, job_id: int, *, after: int = 0, limit: int | None = None) -> tuple[Job, list[Step]]:
    """Return a job and its steps, oldest first. `after` and `limit` give one page of the steps."""
    with db.transaction() as session:
        job = jobs.find(session, job_id)
        return job, agent_runs.steps(session, job, after=after, limit=limit)


def listed(
    db: Database,
    agent: Agent | None,
    statuses: Iterable[JobStatus],
    *,
    before: int | None = None,
    limit: int,
    only_of: Sequence[str | None] = (),
) -> list[Job]:
    """Return jobs, newest first. `only_of` names the users whose runs are included; by default, all are."""
    with db.transaction() as session:
        return jobs.listed(session, agent, statuses, before=before, limit=limit, only_of=only_of)


def matching(db: Database, wanted: JobFilter, *, before: int | None = None, limit: int) -> list[Job]:
    """Return one page of the jobs that pass a filter, newest first."""
    with db.transaction() as session:
        return search.matching(session, wanted, before=before, limit=limit)


def count_by_status(db: Database, wanted: JobFilter) -> dict[JobStatus, int]:
    """Return how many jobs would pass a filter with each status."""
    with db.transaction() as session:
        return search.count_by_status(session, wanted)


def why_waiting(settings: Settings, db: Database, job: Job) -> waiting.Reason:
    """Return why a queued job has not started."""
    with db.transaction() as session:
        return waiting.reason(session, job, settings.workers)


def is_daemon_running(db: Database) -> bool:
    with db.transaction() as session:
        return bool(hosts.running(session))


def queue_curation(db: Database, agent: Agent, *, by: str, key: Key | None = None) -> Job:
    """Queue a curation, or return the one that is queued already."""
    return change_once(db, key, lambda session: jobs.request_curation(session, agent, "request", by))


def submit(
    settings: Settings, db: Database, agent: Agent, asked: RunRequest, *, by: str, key: Key | None = None
) -> Job:
    """Queue a run of the agent. Its text is stored without secrets."""
    checked = running.checked(settings, db, agent, asked)
    return change_once(db, key, lambda session: agent_runs.submit(session, agent, checked, by=by))


def answer(
    settings: Settings,
    db: Database,
    job_id: int,
    given: PauseAnswer,
    *,
    by: str,
    speaker: str | None = None,
    key: Key | None = None,
) -> Job:
    """Answer one pause of a job. The text is stored without secrets. The job goes on once no pause waits."""
    cleaned = replace(given, text=running.cleaned(settings, get(db, job_id).agent, given.text))
    return change_once(db, key, lambda session: pauses.answer(session, job_id, cleaned, by=by, speaker=speaker))


def cancel(db: Database, job_id: int, agent: Agent | None = None, *, key: Key | None = None) -> Job:
    """Cancel a job. A running job commits nothing more, and stops at its next step."""
    return change_once(db, key, lambda session: jobs.cancel(session, job_id, agent))


def retry(db: Database, job_id: int, agent: Agent | None = None, *, key: Key | None = None) -> Job:
    """Queue a job again. Return the job that will do the work, which may be a curation that is queued already."""
    return change_once(db, key, lambda session: jobs.retry(session, job_id, agent))


def change_once(db: Database, key: Key | None, change: Callable[[Session], Job]) -> Job:
    """Commit a change to a job together with its idempotency key. A repeated key only returns the job."""
    with db.transaction() as session:
        return jobs.find(session, int(idempotency.once(session, key, lambda: str(change(session).id))))
