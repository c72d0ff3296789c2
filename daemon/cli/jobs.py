"""`jobs`: submit, list, show, answer, cancel and retry jobs."""

import json
import sys
from typing import Annotated, Any

import typer

from memcurator.daemon.actions import agents, feedback, jobs, schedules
from memcurator.daemon.cli import job_feedback, job_schedules
from memcurator.daemon.cli.context import AgentName, AsJson, JobId, User, person, settings_of
from memcurator.daemon.cli.job_display import gist, print_job
from memcurator.daemon.cli.terminal import note, print_json, print_table, say, when
from memcurator.daemon.records.jobs import JobRecord
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import shorten
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Decision, Job, JobStatus
from memcurator.storage.runs import agent_runs, pauses

app = typer.Typer(name="jobs", help="Give an agent work, and follow, answer, cancel and retry jobs.")

Wait = Annotated[bool, typer.Option("--wait", help="Show its steps, then its reply. With no daemon, run it here.")]
NO_DAEMON = "No daemon is running, so queued jobs wait. Start one with `memcurator serve`."


@app.command()
def submit(
    context: typer.Context,
    agent_name: Annotated[str, typer.Argument(metavar="AGENT", help="The agent.")],
    text: Annotated[str, typer.Argument(help="What it should do; or `-` to read that from standard input.")],
    thread: Annotated[
        str | None, typer.Option(metavar="T", help="Go on with this thread. By default, a new one.")
    ] = None,
    user: User = None,
    metadata: Annotated[
        str | None, typer.Option(metavar="JSON", help="Facts for its prompt and its MCP calls, as an object.")
    ] = None,
    wait: Wait = False,
    schedule: Annotated[
        str | None, typer.Option(metavar="CRON", help="Instead of now, submit it at these times, such as `0 9 * * 1`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Queue a run of an agent."""
    if wait and schedule is not None:
        raise typer.BadParameter("Give --wait or --schedule, not both.")
    settings = settings_of(context)
    asked = agent_runs.RunRequest(
        _piped() if text == "-" else text, thread, user, _object("--metadata", metadata) or {}
    )
    with settings.database() as db:
        agent = agents.named(db, agent_name)
        if schedule is None:
            _report(settings, db, jobs.submit(settings, db, agent, asked, by=person()), wait=wait, as_json=as_json)
        else:
            added = schedules.add(settings, db, agent, asked, schedule, by=person())
            job_schedules.print_added(added, settings, as_json)


@app.command()
def answer(
    context: typer.Context,
    job_id: JobId,
    approve: Annotated[bool, typer.Option("--approve", help="Let the tool be called.")] = False,
    edit: Annotated[
        str | None, typer.Option(metavar="JSON", help="Call it with these changed; null drops one.")
    ] = None,
    reject: Annotated[bool, typer.Option("--reject", help="Refuse the call.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is refused. The agent reads this.")] = "",
    reply: Annotated[str | None, typer.Option(metavar="TEXT", help="Answer a question, or in a tool's place.")] = None,
    pause: Annotated[int | None, typer.Option(metavar="N", help="Which pause, where several wait.")] = None,
    wait: Wait = False,
    as_json: AsJson = False,
) -> None:
    """Answer a paused job, which then goes on."""
    flags: dict[Decision, bool] = {
        "approve": approve,
        "edit": edit is not None,
        "reject": reject,
        "reply": reply is not None,
    }
    chosen = [decision for decision, is_given in flags.items() if is_given]
    if len(chosen) != 1 or (reason and not reject):
        raise typer.BadParameter("Give one of --approve, --edit JSON, --reject [--reason TEXT] and --reply TEXT.")
    settings = settings_of(context)
    given = pauses.PauseAnswer(chosen[0], reply or reason, _object("--edit", edit), pause)
    with settings.database() as db:
        _report(settings, db, jobs.answer(settings, db, job_id, given, by=person()), wait=wait, as_json=as_json)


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
        agent = agents.find(db, agent_name)
        found = jobs.listed(db, agent, [status] if status else [], limit=limit)
        _warn_if_no_daemon(db, *found)
    if as_json:
        print_json([JobRecord.of(job) for job in found])
    elif found:
        rows = (
            (j.id, j.agent.name, j.kind, j.trigger, j.status, when(j.created_at), shorten(gist(j), 70)) for j in found
        )
        print_table(("id", "agent", "kind", "trigger", "status", "queued", "outcome"), rows)
    elif agent:
        say(f"{agent.name} has no {status or ''} job. --agent NAME lists another agent's.".replace("  ", " "))
    else:
        say("There is no such job." if status else "There is no job yet. `memcurator serve` runs the schedules.")


@app.command()
def show(context: typer.Context, job_id: JobId, as_json: AsJson = False) -> None:
    """Show a job: each step with its time and tokens, and its result or why it failed."""
    with settings_of(context).database() as db:
        job, steps = jobs.with_steps(db, job_id)
        given = feedback.of_job(db, job_id)
        _warn_if_no_daemon(db, job)
    print_job(job, steps, as_json, given)


@app.command()
def cancel(context: typer.Context, job_id: JobId, as_json: AsJson = False) -> None:
    """Cancel a job. One that is running stops at its next step, and keeps what it has stored."""
    settings = settings_of(context)
    with settings.database() as db:
        print_job(jobs.cancel(db, job_id), [], as_json)


@app.command()
def retry(context: typer.Context, job_id: JobId, wait: Wait = False, as_json: AsJson = False) -> None:
    """Queue a failed or cancelled job again, or end the delay before its next try. A run goes on where it stopped."""
    settings = settings_of(context)
    with settings.database() as db:
        if wait and not jobs.get(db, job_id).run:
            raise CuratorError("--wait follows an agent's run. To curate now, run `memcurator curate`.")
        _report(settings, db, jobs.retry(db, job_id), wait=wait, as_json=as_json)


app.command()(job_feedback.feedback)
app.command()(job_schedules.schedules)
app.command()(job_schedules.unschedule)


def _report(settings: Settings, db: Database, job: Job, *, wait: bool, as_json: bool) -> None:
    """Print a job that was just changed. With `wait`, follow it to its end or its pause."""
    if wait:
        from memcurator.daemon.cli.waiting import wait_for  # With the worker come the metrics and the log.

        wait_for(settings, db, job, as_json)
    else:
        _warn_if_no_daemon(db, job)
        print_job(job, [], as_json)


def _warn_if_no_daemon(db: Database, *found: Job) -> None:
    if any(job.status == "queued" for job in found) and not jobs.is_daemon_running(db):
        note(NO_DAEMON, "yellow")


def _piped() -> str:
    try:
        return sys.stdin.read(agent_runs.MOST_CHARACTERS * 2).encode().decode()
    except UnicodeError:
        raise CuratorError("The input is not UTF-8 text. Save it as UTF-8.") from None


def _object(option: str, given: str | None) -> dict[str, Any] | None:
    try:
        value = None if given is None else json.loads(given)
    except (ValueError, RecursionError):
        value = ""
    if not isinstance(value, dict | None):
        raise typer.BadParameter(f"""{option} takes a JSON object, such as '{{"subject": "Hello"}}'.""")
    return value
