"""`remember`: curate now. If a daemon runs, it does the work."""

import os
from pathlib import Path
from typing import Annotated

import typer

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions import agents, foreground, jobs, remembering
from memcurator.daemon.actions.curating import CurationResult
from memcurator.daemon.cli.context import AgentName, AsJson, Model, Provider, person, prefer_flags, settings_of
from memcurator.daemon.cli.curate import conclude, curate_here
from memcurator.daemon.cli.terminal import note, print_json, progress_bar, say
from memcurator.daemon.hook import HANDED_OVER
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.tables import Job
from memcurator.storage.memory.harnesses import HARNESSES


def remember(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(help="What to remember. By default, the latest conversation.")] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Approve the new proposals, as `curate --yes` would.")
    ] = False,
    model: Model = None,
    provider: Provider = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Propose changes now, from TEXT or from the current conversation."""
    if text is not None and not text.strip():
        raise typer.BadParameter("TEXT is empty.")
    settings = settings_of(context).chosen(provider, model)
    if not agent_name:
        settings.check_apart_from(Path.cwd())
    # A sandbox also keeps it from a database server.
    if (_is_in_sandbox() or not settings.database_url) and not remembering.can_write_state(settings):
        _hand_over(settings, text, as_json)
        return
    with settings.database() as db:
        agent = agents.find_or_link(db, agent_name)
        prefer_flags(agent, provider, model)
        if text:
            remembering.store_text(settings, db, agent, text)
        request = Request(sources=() if text else None, latest_is_finished=not text, skips_backlog=True)
        job = None
        if not model and not provider and not settings.attended_only(agent) and jobs.is_daemon_running(db):
            with progress_bar() as progress:
                job = foreground.curate_in_daemon(settings, db, agent, request, progress, by=person(), to_the_end=yes)
        if job and job.status != "done":
            _tell_unfinished(job, as_json)
            return
        curation = CurationResult.model_validate(job.result) if job else curate_here(settings, db, agent, request)
        # A harness runs this command, and some give it a terminal at which nobody would answer.
        conclude(settings, db, agent, request, curation, yes=yes, as_json=as_json, asks=False)


def _is_in_sandbox() -> bool:
    return any(harness.sandbox_variable in os.environ for harness in HARNESSES if harness.sandbox_variable)


def _hand_over(settings: Settings, text: str | None, as_json: bool) -> None:
    """Leave the request to the hook that runs outside a harness's sandbox. Raise if no hook can take it."""
    cause = f"Cannot write in the state folder {settings.home}"
    if not _is_in_sandbox():
        raise CuratorError(f"{cause}. If a sandbox forbids it, run this outside. Otherwise check MEMCURATOR_HOME.")
    if text:
        raise CuratorError(
            f"{cause} from this sandbox, so TEXT was not stored. "
            "Run this without TEXT, and the hook reads the person's words in the conversation."
        )
    note(f"{HANDED_OVER} If no output of it follows, the next `memcurator curate` reads the request.")
    if as_json:
        print_json({"proposals": []})


def _tell_unfinished(job: Job, as_json: bool) -> None:
    if as_json:
        print_json({"agent": job.agent.name, "proposals": [], "job": str(job.id)})
    else:
        say(f"The daemon is still working on this, as job {job.id}. Its proposals will be in `memcurator review`.")
