"""Runs one job, from its claim to the record of how it ended."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import tenacity
from sqlalchemy.orm import Session
from structlog.contextvars import bound_contextvars

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions import curating, running
from memcurator.daemon.service import footprint
from memcurator.daemon.settings import Settings
from memcurator.daemon.telemetry import metrics
from memcurator.daemon.telemetry.logs import log
from memcurator.storage.agents import is_readable_here
from memcurator.storage.base.errors import Busy, CuratorError, TransientError
from memcurator.storage.base.tracing import TRACERS, Tracer, span
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Job
from memcurator.storage.queue import dispatch, jobs
from memcurator.storage.queue.dispatch import Superseded, Ticket

Ending = Callable[[Session, Job], None]
"""Records in a transaction how a job ended."""

MOST_FAILURES = 4
_BUSY_PAUSE_S = 5


@dataclass
class Worker:
    settings: Settings
    db: Database
    host: str
    tracers: tuple[Tracer, ...] = ()
    active: set[Ticket] = field(default_factory=set)
    is_stopping: bool = False

    def can_run(self, job: Job) -> bool:
        return is_readable_here(job.agent)

    def work(self, ticket: Ticket) -> None:
        """Claim the job of this ticket, run it and record how it ended. Do nothing if the ticket is out of date."""
        self.active.add(ticket)
        try:
            # If the database stays down, `Queue.recover` later finds the job without a worker, and puts it back.
            with suppress(TransientError):
                if job := self._claim(ticket):
                    with bound_contextvars(job=job.id, agent=job.agent.name, kind=job.kind):
                        self._attempt(job, ticket)
        finally:
            self.active.discard(ticket)
            if not self.active:
                footprint.release()

    def _claim(self, ticket: Ticket) -> Job | None:
        with self.db.transaction() as session:
            job = dispatch.ticketed(session, ticket, "queued")
            if job and (self.is_stopping or not self.can_run(job)):
                jobs.reissue(job)
                return None
            return job if job and dispatch.start(session, job, self.host) else None

    def _attempt(self, job: Job, ticket: Ticket) -> None:
        log.info("job_started", trigger=job.trigger)
        began = time.monotonic()
        cause = None
        TRACERS.set(self.tracers)
        try:
            with span("job", job=job.id, agent=job.agent.name, kind=job.kind):
                ending = self._run(job, self.db.guarded(dispatch.guard(ticket)))
            outcome = self._record(ticket, ending)
        except Superseded:
            outcome = "superseded"
        except Exception as error:  # Whatever a job does, the worker goes on.
            if not isinstance(error, CuratorError):
                log.error("job_crashed", exc_info=error)
            outcome = self._record(ticket, partial(self._fail, error))
            cause = type(error).__name__
        seconds = time.monotonic() - began
        metrics.OUTCOMES.labels(job.kind, outcome).inc()
        metrics.DURATIONS.labels(job.kind).observe(seconds)
        report = log.warning if cause else log.info
        report("job_ended", outcome=outcome, error=cause, seconds=round(seconds, 3))

    def _run(self, job: Job, db: Database) -> Ending:
        """Run the job, and return the function that records its result."""
        if job.kind == "run":
            return partial(running.conclude, self.settings, running.run(self.settings, db, job))
        request = Request(skips_backlog=job.trigger == "remember")
        curation = curating.curate_unattended(self.settings, db, job.agent, request)
        return lambda _, locked: dispatch.end(locked, result=curation.model_dump(mode="json"))

    def _fail(self, error: Exception, _: Session, job: Job) -> None:
        """Postpone the job if the error is transient and tries are left. Otherwise end it as failed."""
        if isinstance(error, Busy):
            dispatch.postpone(job, _BUSY_PAUSE_S)
            return
        fault = f"memcurator failed with {type(error).__name__}. Please report it, with the log's `job_crashed` line."
        job.failures += 1
        job.failure = str(error) if isinstance(error, CuratorError) else fault
        if isinstance(error, TransientError) and job.failures < MOST_FAILURES:
            dispatch.postpone(job, self.settings.retry_seconds * 4 ** (job.failures - 1) * random.uniform(1, 1.2))
        else:
            dispatch.end(job, failure=job.failure)

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(TransientError),
        wait=tenacity.wait_fixed(1),
        stop=tenacity.stop_after_delay(60),
        reraise=True,
    )
    def _record(self, ticket: Ticket, change: Ending) -> str:
        """Apply `change` to the job unless another worker has taken it over, and return the outcome for the log."""
        with self.db.transaction() as session:
            if not (job := dispatch.ticketed(session, ticket, "running")):
                return "superseded"
            change(session, job)
        return "postponed" if job.status == "queued" else job.status
