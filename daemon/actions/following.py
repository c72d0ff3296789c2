"""Following a run to its end or its pause. If no daemon runs, this process does the work."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from memcurator.daemon.service.worker import Worker
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import is_readable_here
from memcurator.storage.base.errors import Busy, CuratorError
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Job, Step
from memcurator.storage.queue import dispatch, hosts, jobs
from memcurator.storage.runs import agent_runs
from memcurator.storage.runs.drafts import Follower, Piece

_HOST = "the command line"
_POLL_S = 0.1


def follow(
    settings: Settings,
    db: Database,
    job: Job,
    *,
    on_news: Callable[[Step | Piece], None],
    on_retry: Callable[[str], None],
) -> Job:
    """Wait until a run ends or pauses, and return its job. `on_retry` gets the cause of each try that failed."""
    assert job.run
    follower = Follower(after=job.run.model_calls + job.run.tool_calls)
    last_failure = ""
    worker = None
    while True:
        with db.transaction() as session:
            job = jobs.find(session, job.id)
            new = agent_runs.steps(session, job, after=follower.after)
            head = dispatch.head_of_lane(session, job)
            is_served = bool(hosts.running(session))
        for news in follower.news(job, new):
            on_news(news)
        if job.status not in ("queued", "running"):
            if worker:
                worker.join(10)
            return job
        if head and head.id != job.id and head.status == "paused":
            raise CuratorError(
                f"Job {job.id} is queued behind job {head.id}, which waits for an answer. "
                f"See `memcurator jobs show {head.id}`."
            )
        if job.status == "queued" and job.failure and job.failure != last_failure:
            last_failure = job.failure
            on_retry(job.failure)
        if not is_served and not (worker and worker.is_alive()):
            if not is_readable_here(job.agent):
                raise CuratorError(
                    f"Job {job.id} stays queued, since the folder {job.agent.folder} is not on this host."
                )
            worker = threading.Thread(target=_work, args=(settings, db, job), daemon=True)
            worker.start()
        time.sleep(_POLL_S)


def _work(settings: Settings, db: Database, job: Job) -> None:
    """Run the job here, unless a daemon has started.

    The lock tells a job that another command is running from one whose command was killed.
    """
    if not structlog.is_configured():
        structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    with suppress(Busy), db.lock(f"runs-{job.agent_id}", wait=1):
        with db.transaction() as session:
            ticket = None if hosts.running(session) else dispatch.claim_head_of_lane(session, job)
        if ticket:
            Worker(settings, db, _HOST).work(ticket)
