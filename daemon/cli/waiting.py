"""`--wait`: follow a run to its end or its pause. With no daemon, this process does the work."""

import logging
import threading
import time
from contextlib import suppress

import structlog
import typer

from memcurator.daemon.cli.job_display import pause_lines, print_job, step_line
from memcurator.daemon.cli.terminal import note, say
from memcurator.daemon.service.worker import Worker
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import is_at_hand
from memcurator.storage.base.errors import Busy, CuratorError
from memcurator.storage.base.text import counted
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Job
from memcurator.storage.queue import dispatch, hosts, jobs
from memcurator.storage.runs import agent_runs

_HOST = "the command line"
_POLL_S = 0.1


def wait_for(settings: Settings, db: Database, job: Job, as_json: bool) -> None:
    try:
        job = _follow(settings, db, job)
    except KeyboardInterrupt:
        with suppress(CuratorError), db.transaction() as session:
            jobs.cancel(session, job.id)
        note(f"Cancelled job {job.id}. `memcurator jobs retry {job.id}` goes on with it.")
        raise typer.Exit(130) from None
    assert job.run
    with db.transaction() as session:
        steps, is_served = agent_runs.steps(session, job.id), bool(hosts.running(session))
    if as_json:
        print_job(job, steps, as_json)
    elif job.status == "done":
        say(job.run.reply or "")
        note(f"Job {job.id} is done. To go on, pass --thread {job.run.thread.name}.", "dim")
    else:
        for line in pause_lines(job):
            say(line)
    if job.run.proposals:
        note(f"Its writes to the memory wait in `memcurator review --agent {job.agent.name}`.")
    if job.result.get("curation") and not is_served:
        note(f"A curation is queued, and no daemon runs. `memcurator curate --agent {job.agent.name}` does it now.")
    if job.status in ("failed", "cancelled"):
        done = f" `memcurator jobs show {job.id}` has its {counted(len(steps), 'step')}." * bool(steps)
        raise CuratorError(f"Job {job.id} {f'failed. {job.failure}' if job.failure else 'was cancelled.'}{done}")


def _follow(settings: Settings, db: Database, job: Job) -> Job:
    assert job.run
    shown, told, helper = job.run.model_calls + job.run.tool_calls, "", None
    while True:
        with db.transaction() as session:
            job = jobs.find(session, job.id)
            new, head = agent_runs.steps(session, job.id, after=shown), dispatch.head_of_lane(session, job)
            is_served = bool(hosts.running(session))
        for step in new:
            note(step_line(step))
            shown = step.number
        if job.status not in ("queued", "running"):
            if helper:
                helper.join(10)
            return job
        if head and head.id != job.id and head.status == "paused":
            raise CuratorError(
                f"Job {job.id} is queued behind job {head.id}, which waits for an answer. "
                f"See `memcurator jobs show {head.id}`."
            )
        if job.status == "queued" and job.failure and job.failure != told:
            note(f"{(told := job.failure)} The job will be tried again.", "yellow")
        if not is_served and not (helper and helper.is_alive()):
            if not is_at_hand(job.agent):
                raise CuratorError(
                    f"Job {job.id} stays queued, since the folder {job.agent.folder} is not on this host."
                )
            helper = threading.Thread(target=_work, args=(settings, db, job), daemon=True)
            helper.start()
        time.sleep(_POLL_S)


def _work(settings: Settings, db: Database, job: Job) -> None:
    """The lock tells a job that another command is running from one whose command was killed."""
    if not structlog.is_configured():
        structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    with suppress(Busy), db.lock(f"runs-{job.agent_id}", wait=1):
        with db.transaction() as session:
            ticket = None if hosts.running(session) else dispatch.seize(session, job)
        if ticket:
            Worker(settings, db, _HOST).work(ticket)
