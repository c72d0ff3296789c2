"""`jobs`: the queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy.orm import Session

from memcurator.daemon.cli.context import AgentName, AsJson, settings_of
from memcurator.daemon.cli.terminal import note, print_json, print_table, say, when
from memcurator.daemon.curating import Curation
from memcurator.daemon.records import JobRecord
from memcurator.storage import hosts, jobs
from memcurator.storage.agents import agent_around, agent_named
from memcurator.storage.tables import Job, JobStatus, now
from memcurator.storage.text import counted, shorten

app = typer.Typer(name="jobs", help="List, show, cancel and retry the daemon's jobs.")

JobId = Annotated[int, typer.Argument(metavar="ID", help="The job.")]
NO_DAEMON = "No daemon is running, so queued jobs wait. Start one with `memcurator serve`."


@app.command("list")
def list_(
    context: typer.Context,
    status: Annotated[JobStatus | None, typer.Option(metavar="STATUS", help="Only those with this status.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="The most to list.")] = 20,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first. Outside an agent's folder, those of all agents."""
    with settings_of(context).database() as db:
        agent = agent_named(db, agent_name) if agent_name else agent_around(db, Path.cwd())
        with db.transaction() as session:
            found = jobs.listed(session, agent, [status] if status else [], limit=limit)
            _warn_if_unserved(session, *found)
    if as_json:
        print_json([JobRecord.of(job) for job in found])
    elif found:
        rows = (
            (j.id, j.agent.name, j.kind, j.trigger, j.status, when(j.created_at), shorten(_gist(j), 70)) for j in found
        )
        print_table(("id", "agent", "kind", "trigger", "status", "queued", "outcome"), rows)
    else:
        say("There is no such job." if status else "There is no job yet. `memcurator serve` runs the schedules.")


@app.command()
def show(context: typer.Context, job_id: JobId, as_json: AsJson = False) -> None:
    """Show a job, with its result or why it failed."""
    with _session(context) as session:
        job = jobs.find(session, job_id)
        _warn_if_unserved(session, job)
    _print(job, as_json)


@app.command()
def cancel(context: typer.Context, job_id: JobId, as_json: AsJson = False) -> None:
    """Cancel a job. One that is running stops at its next step, and keeps what it has stored."""
    with _session(context) as session:
        job = jobs.cancel(session, job_id)
    _print(job, as_json)


@app.command()
def retry(context: typer.Context, job_id: JobId, as_json: AsJson = False) -> None:
    """Queue a failed or cancelled job again, or end a job's pause before its next try."""
    with _session(context) as session:
        job = jobs.retry(session, job_id)
        _warn_if_unserved(session, job)
    _print(job, as_json)


@contextmanager
def _session(context: typer.Context) -> Iterator[Session]:
    with settings_of(context).database() as db, db.transaction() as session:
        yield session


def _warn_if_unserved(session: Session, *found: Job) -> None:
    if any(job.status == "queued" for job in found) and not hosts.running(session):
        note(NO_DAEMON, "yellow")


def _gist(job: Job) -> str:
    if job.status == "queued" and job.due_at > now():
        return f"Next try at {when(job.due_at)}. {job.failure or ''}".strip()
    if job.status != "done":
        return job.failure or ""
    curation = Curation.model_validate(job.result)
    return f"{counted(curation.read.conversations, 'conversation')}, {counted(len(curation.proposals), 'proposal')}."


def _print(job: Job, as_json: bool) -> None:
    if as_json:
        print_json(JobRecord.of(job))
        return
    say(f"Job {job.id}: {job.kind} of {job.agent.name} · {job.status}", style="bold")
    say(f"  Queued {when(job.created_at)} ({job.trigger}{f', by {job.by}' if job.by else ''}).")
    if job.started_at:
        took = f", took {(job.ended_at - job.started_at).total_seconds():.1f} s" if job.ended_at else ""
        say(f"  Started {when(job.started_at)} on {job.host}{took}.")
    if job.failures:
        say(f"  {counted(job.failures, 'try', 'tries')} failed.")
    if gist := _gist(job):
        say(f"  {gist}", style="red" * bool(job.failure))
    if job.status == "done":
        curation = Curation.model_validate(job.result)
        if curation.proposals:
            say(f"  Proposals: {', '.join(curation.proposals)}.")
        if curation.usage.calls:
            say(f"  {curation.usage}.")
        for warning in curation.warnings:
            say(f"  Warning: {warning}", style="yellow")
