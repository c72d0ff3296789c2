"""The queue: DBOS offers each job to the workers of all hosts, and gives it to one.

The `jobs` table is the record, and a DBOS workflow carries only a ticket: a job's id and a number for this offer.
So a command can queue a job without DBOS, any later version can run it, and a lost or doubled workflow does no harm.
The order of jobs is kept in the table too. DBOS picks among its own partitions at random, so `/remember` could not go
first there.
"""

import contextvars
import threading
from datetime import timedelta
from typing import Any

from dbos import DBOS, DBOSConfig, WorkflowSerializationFormat
from sqlalchemy import event

from memcurator.daemon.service.worker import Worker
from memcurator.daemon.telemetry.logs import log
from memcurator.storage.database.tables import Job, now
from memcurator.storage.queue import dispatch, hosts, jobs
from memcurator.storage.queue.dispatch import Ticket

# Stored with every workflow. A change to one of these would strand those that are queued.
_QUEUE = "jobs"
_WORKFLOW = "job"
_VERSION = "1"

_CLAIMED_WITHIN = timedelta(seconds=10)
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Queue:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.db = worker.db
        self.wake = threading.Event()
        """Wakes the dispatcher. Set it when a job was queued or has ended."""

    def start(self) -> None:
        """Start DBOS, which from now on gives offered jobs to this host's worker."""
        config: DBOSConfig = {
            "name": "memcurator",
            "system_database_url": self.db.url.render_as_string(hide_password=False),
            "application_version": _VERSION,
            "executor_id": self.worker.host,
            "log_level": "WARNING",
            # No workflow waits for a message, and `dispatch` wakes the queue, so an idle daemon need not poll.
            "use_listen_notify": False,
            "notification_listener_polling_interval_sec": 60,
        }
        if not self.db.file:
            # An engine that DBOS made would change the settings of its sessions, which a pooler passes on to others.
            config["system_database_engine"] = self.db.engine
            event.listen(self.db.engine, "before_cursor_execute", _without_session_locks, retval=True)
        DBOS(config=config)

        @DBOS.workflow(name=_WORKFLOW, serialization_type=WorkflowSerializationFormat.PORTABLE)
        def job(job_id: int, ticket: int) -> None:
            try:
                self.worker.work((job_id, ticket))
            finally:
                self.wake.set()

        with self.db.lock("queue-schema"):
            contextvars.Context().run(DBOS.launch)  # Its threads must not take this lock for their own.
        workers = self.worker.settings.workers
        DBOS.register_queue(_QUEUE, worker_concurrency=workers, polling_interval_sec=10, on_conflict="always_update")

    def dispatch(self) -> bool:
        """Offer the jobs that are next in their lanes to the workers, and return whether any job is due."""
        with self.db.transaction() as session:
            if not dispatch.is_work_due(session):
                return False
            offers: list[Job] = []
            for job in dispatch.next_in_line(session, self.worker.settings.workers):
                if self.worker.can_run(job):
                    job.dispatched_at = now()
                    offers.append(job)
                else:
                    why = f"No running daemon has the folder {job.agent.folder}. Restore it, or serve where it is."
                    dispatch.decline(session, job, self.worker.host, why)
        for job in offers:
            DBOS.enqueue_workflow_with_options(
                {
                    "queue_name": _QUEUE,
                    "workflow_name": _WORKFLOW,
                    "workflow_id": _workflow_id((job.id, job.ticket)),
                    "app_version": _VERSION,
                    "priority": dispatch.rank(job),
                    "serialization_type": WorkflowSerializationFormat.PORTABLE,
                },
                job.id,
                job.ticket,
            )
        if len(self.worker.active) < self.worker.settings.workers:
            DBOS.wake_queue(_QUEUE)
        return True

    def recover(self) -> None:
        """Put back every job that has lost its worker or its workflow."""
        with self.db.transaction() as session:
            orphans = dispatch.take_over(session, self.worker.host, self.worker.active.copy)
            offered = dispatch.offered(session, _CLAIMED_WITHIN)
        for job in orphans:
            log.warning("job_recovered", job=job.id, agent=job.agent.name, lost_by=job.host, status=job.status)
        waiting = set(_workflows(["ENQUEUED"])) if offered else set()
        for ticket in offered:
            if _workflow_id(ticket) in waiting:
                continue
            with self.db.transaction() as session:
                if lost := dispatch.ticketed(session, ticket, "queued"):
                    jobs.reissue(lost)
        self.wake.set()

    def clear(self) -> None:
        """Delete the workflows that have ended, and those whose host is dead."""
        begun = _workflows(["PENDING"])
        alive = hosts.last_seen(self.db)
        needless = [*_workflows(_ENDED), *(key for key, host in begun.items() if host not in alive)]
        for start in range(0, len(needless), 500):
            DBOS.delete_workflows(needless[start : start + 500])


def _without_session_locks(_connection: Any, _cursor: Any, statement: str, parameters: Any, *_: Any) -> tuple[str, Any]:
    """Drop the session lock that DBOS migrates under, which would stay in a pooler. `start` holds ours in its place."""
    if statement.startswith(("SELECT pg_try_advisory_lock(", "SELECT pg_advisory_unlock(")):
        return "SELECT true", {}
    return statement, parameters


def _workflows(statuses: list[str]) -> dict[str, str | None]:
    """Return the id and the host of each workflow that has one of these statuses."""
    found = DBOS.list_workflows(status=statuses, name=_WORKFLOW, load_input=False, load_output=False)
    return {workflow.workflow_id: workflow.executor_id for workflow in found}


def _workflow_id(ticket: Ticket) -> str:
    return "job-{}-{}".format(*ticket)
