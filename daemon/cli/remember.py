"""`remember`: curate now, through the daemon where one runs."""

import time
from pathlib import Path
from typing import Annotated

import typer

from memcurator.agents.collect.files import collect
from memcurator.agents.curator.run import Intake, Report, Request
from memcurator.daemon.actions.curating import CurationResult, under
from memcurator.daemon.cli.context import AgentName, AsJson, Model, person, settings_of
from memcurator.daemon.cli.curate import agent_here, conclude, curate_here
from memcurator.daemon.cli.terminal import print_json, progress_bar, say
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.conversations import store
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import UNFINISHED, Agent, Job, now
from memcurator.storage.queue import hosts, jobs

# Harnesses end a command after two minutes.
_PATIENCE_S = 100


def remember(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(help="What to remember. By default, the latest conversation.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve what comes of it, unless that is held.")] = False,
    model: Model = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Curate now, from TEXT or from the conversation that you are having. A running daemon does it first of all."""
    if text is not None and not text.strip():
        raise typer.BadParameter("TEXT is empty.")
    settings = settings_of(context, model=model)
    if not agent_name:
        settings.check_apart_from(Path.cwd())
    with settings.database() as db:
        agent = agent_here(db, agent_name)
        if model:
            agent.models = {}
        with db.transaction() as session:
            if text:
                store.save_remembered(session, agent, text, settings.secrets, now())
            is_served = bool(hosts.running(session)) and not model
        request = Request(sources=() if text else None, latest_is_finished=not text, skips_backlog=True)
        job = _through_daemon(settings, db, agent, request, waits_to_the_end=yes) if is_served else None
        if job and job.status != "done":
            _tell_unfinished(job, as_json)
            return
        curation = CurationResult.model_validate(job.result) if job else curate_here(settings, db, agent, request)
        conclude(settings, db, agent, request, curation, "new" if yes else "nothing", as_json=as_json)


def _through_daemon(
    settings: Settings, db: Database, agent: Agent, request: Request, *, waits_to_the_end: bool
) -> Job | None:
    """None where no daemon can do it after all."""
    with progress_bar() as progress:
        # Only this process knows which conversation is meant, and the daemon may not see its transcript.
        collect(Intake(db, agent, under(settings, request), Report(""), progress))
        with db.transaction() as session:
            job = jobs.request_curation(session, agent, "remember", person())
        deadline, failures = time.monotonic() + _PATIENCE_S, job.failures
        while (
            job.status in UNFINISHED and job.failures == failures and (waits_to_the_end or time.monotonic() < deadline)
        ):
            progress(f"Waiting for job {job.id}", 0, 0)
            time.sleep(0.2)
            with db.transaction() as session:
                job = jobs.find(session, job.id)
                if job.status != "done" and not hosts.running(session):
                    return None
    if job.status == "failed" and job.passed_by:
        return None
    if job.status in ("failed", "cancelled") or (job.status != "done" and job.failures > failures):
        again = " The daemon will try again." * (job.status == "queued")
        raise CuratorError(f"{job.failure or f'Job {job.id} was cancelled.'}{again}")
    return job


def _tell_unfinished(job: Job, as_json: bool) -> None:
    if as_json:
        print_json({"agent": job.agent.name, "proposals": [], "job": str(job.id)})
    else:
        say(f"The daemon is still on it, as job {job.id}. Its proposals will be in `memcurator review`.")
