"""Curating while a person waits for the result: in this process, or through the daemon."""

import time
from dataclasses import replace

from memcurator.agents.collect.files import collect
from memcurator.agents.curator.run import CollectContext, Progress, Report, Request
from memcurator.daemon.actions import curating, ended_sessions, jobs, remembering
from memcurator.daemon.actions.curating import CurationResult
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import Busy, CuratorError
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import UNFINISHED, Agent, Job

_WAIT_FOR_LOCK_S = 3600
# Harnesses end a command after two minutes.
_WAIT_FOR_DAEMON_S = 100


def curate_here(settings: Settings, db: Database, agent: Agent, request: Request, progress: Progress) -> CurationResult:
    """Curate in this process. If another curation of the agent is under way, announce that and wait for it."""
    if request.sources is None and not jobs.is_daemon_running(db):
        ended_sessions.take_in(settings, db)
    try:
        return curating.curate(settings, db, agent, request, progress)
    except Busy:
        if request.announce:
            request.announce(f"Waiting for another curation of {agent.name} to end.")
        return curating.curate(settings, db, agent, replace(request, patience=_WAIT_FOR_LOCK_S), progress)


def curate_in_daemon(
    settings: Settings, db: Database, agent: Agent, request: Request, progress: Progress, *, by: str, to_the_end: bool
) -> Job | None:
    """Queue a curation ahead of all other work, wait for it, and return its job. Raise if it fails.

    Without `to_the_end` the wait is limited, so the job may be unfinished. None means that no daemon can do it.
    """
    # Only this process knows which conversation is meant, and the daemon may not see its transcript.
    collect(CollectContext(db, agent, curating.under(settings, request), Report(""), progress))
    job = remembering.queue(db, agent, by=by)
    deadline = time.monotonic() + _WAIT_FOR_DAEMON_S
    failures = job.failures
    while job.status in UNFINISHED and job.failures == failures and (to_the_end or time.monotonic() < deadline):
        progress(f"Waiting for job {job.id}", 0, 0)
        time.sleep(0.2)
        job = jobs.get(db, job.id)
        if job.status != "done" and not jobs.is_daemon_running(db):
            return None
    if job.status == "failed" and job.passed_by:
        return None
    if job.status in ("failed", "cancelled") or (job.status != "done" and job.failures > failures):
        message = job.failure or f"Job {job.id} was cancelled."
        if job.status == "queued":
            message += " The daemon will try again."
        raise CuratorError(message)
    return job
