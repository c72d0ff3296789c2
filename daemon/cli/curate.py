"""`curate`: run a curation and show its proposals. `remember`, `share` and `lessons promote` end the same way."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions import agents, curating, foreground, memory, private_files, users
from memcurator.daemon.actions.curating import CurationResult
from memcurator.daemon.actions.dry_run import dry_run, dry_run_unregistered
from memcurator.daemon.cli import subscriptions
from memcurator.daemon.cli.context import (
    AgentName,
    AsJson,
    Budget,
    Folder,
    Model,
    Provider,
    person,
    prefer_flags,
    settings_of,
)
from memcurator.daemon.cli.curation_summary import HOW_TO_READ_NOW, left_for_later, summary
from memcurator.daemon.cli.dry_run import print_dry_run
from memcurator.daemon.cli.preferences import say_pending
from memcurator.daemon.cli.proposal_display import print_proposal
from memcurator.daemon.cli.review import walk
from memcurator.daemon.cli.status import print_offers
from memcurator.daemon.cli.terminal import is_interactive, note, print_json, progress_bar, say, warn
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.daemon.settings import Settings
from memcurator.storage.base.text import counted
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent


def curate(
    context: typer.Context,
    folder: Folder = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="PATH", help="Read only this transcript, folder or Entire branch."),
    ] = None,
    teachers: Annotated[
        list[str] | None,
        typer.Option("--teacher", metavar="NAME", help="Learn only from user messages with this `name`."),
    ] = None,
    budget: Budget = None,
    yes: Annotated[
        bool,
        typer.Option(
            "--yes", "-y", help="Approve all waiting proposals, except held ones and others that need a person."
        ),
    ] = False,
    is_dry: Annotated[bool, typer.Option("--dry-run", help="Show what a chat model would be sent, and stop.")] = False,
    model: Model = None,
    provider: Provider = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Read new conversations, and propose changes to the memory."""
    if folder and agent_name:
        raise typer.BadParameter("Give DIR or --agent, not both.")
    settings = settings_of(context).chosen(provider, model)
    request = Request(sources=tuple(sources) if sources else None, teachers=tuple(teachers or ()), budget=budget)
    if yes:
        request = replace(request, approves_as=person())
    if not agent_name:
        settings.check_apart_from(folder or Path.cwd())
    with settings.database() as db:
        if is_dry:
            if known := agents.find(db, agent_name, folder):
                prefer_flags(known, provider, model)
                print_dry_run(dry_run(settings, db, known, request), as_json)
            else:
                print_dry_run(dry_run_unregistered(settings, folder or Path.cwd(), request), as_json)
            return
        agent = agents.find_or_link(db, agent_name, folder)
        may_ask = is_interactive() and not (yes or as_json)
        was_offered = may_ask and not provider and subscriptions.ask_once(settings, db, agent, request)
        prefer_flags(agent, provider, model)
        if not provider:
            subscriptions.withhold_if_unattended(agent)
        subscriptions.mention_terms(settings, agent)
        # After the offer of a model, the question about the repository can wait for the next run.
        if may_ask and not was_offered and curating.needs_consent(settings, db, agent):
            _ask_for_consent(db, agent)
        curation = curate_here(settings, db, agent, request)
        if may_ask and _wants_active_read(settings, curation):
            settings = settings.model_copy(update={"idle_minutes": 0})
            if not provider:
                subscriptions.ask_once(settings, db, agent, request)
            curation = curate_here(settings, db, agent, request).after(curation)
        conclude(settings, db, agent, request, curation, yes=yes, as_json=as_json)
        if not as_json and agent.folder:
            print_offers(private_files.beside(settings, db, agent, memory.sync(db, agent)))


def _wants_active_read(settings: Settings, curation: CurationResult) -> bool:
    """Ask whether to read the conversations that are not idle yet, if the curation found nothing else to read."""
    active = curation.read.active
    if not active or curation.read.human_turns:
        return False
    them = "it" if active == 1 else "them"
    return typer.confirm(f"{left_for_later(active, settings.idle)} Read {them} now?", default=True)


def _ask_for_consent(db: Database, agent: Agent) -> None:
    say("The chat model can check the memory against your code. It is then sent parts of tracked files, redacted.")
    answer = typer.confirm("Let it read this repository?", default=False)
    agents.change(db, agent, {"read_repository": answer})
    say(f"To change that later: `memcurator agents set --{'no-' if answer else ''}read-repository`.")


def curate_here(settings: Settings, db: Database, agent: Agent, request: Request) -> CurationResult:
    """Curate in this process, with a progress bar."""
    with progress_bar() as progress:
        return foreground.curate_here(settings, db, agent, replace(request, announce=note), progress)


def conclude(
    settings: Settings,
    db: Database,
    agent: Agent,
    request: Request,
    curation: CurationResult,
    *,
    yes: bool,
    as_json: bool,
    asks: bool = True,
) -> None:
    """Print the result of a curation. With `yes`, first approve its proposals. With `asks`, offer a review."""
    outcome = curating.conclude(db, agent, curation, approves_new=yes and not request.approves_as, by=person())
    listed, inbox, deferred = outcome.proposals, outcome.inbox, outcome.deferred
    for warning in curation.warnings:
        warn(warning)
    if as_json:
        if curation.read.active:
            note(f"{left_for_later(curation.read.active, settings.idle)} {HOW_TO_READ_NOW}")
        record = curation.model_dump(exclude={"approved"}) | {"proposals": [ProposalRecord.of(p) for p in listed]}
        print_json({"agent": agent.name, **record, "inbox": inbox, "deferred": deferred})
        return
    for proposal in listed:
        print_proposal(proposal)
        say()
    for line in summary(agent, curation, curating.under(settings, request), outcome):
        say(line)
    say_pending(users.count_pending(db, agent))
    if deferred:
        say(f"{deferred} more wait for room in the inbox. They appear as you decide on the others.")
    if inbox and not yes and asks and is_interactive():
        if typer.confirm(f"Review {counted(inbox, 'proposal')} now?", default=True):
            walk(settings, db, agent)
    elif inbox:
        here = agents.find(db, None)
        elsewhere = "" if here and here.id == agent.id else f" --agent {agent.name}"
        say(f"{counted(inbox, 'proposal')} in the inbox. Next: `memcurator review{elsewhere}`.")
