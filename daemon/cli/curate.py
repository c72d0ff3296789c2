"""`curate`: run the curator, and say what came of it."""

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
from memcurator.daemon.cli.dry_run import print_dry_run
from memcurator.daemon.cli.preferences import say_pending
from memcurator.daemon.cli.proposals import print_proposal
from memcurator.daemon.cli.review import walk
from memcurator.daemon.cli.status import print_offers
from memcurator.daemon.cli.terminal import is_interactive, note, print_json, progress_bar, say, warn
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.daemon.settings import Settings
from memcurator.storage.base.text import counted
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import BUILTIN, Agent, Proposal
from memcurator.storage.memory.harnesses import HARNESSES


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
        bool, typer.Option("--yes", "-y", help="Approve all but held proposals, guards and rules for all projects.")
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
        if may_ask and not provider and subscriptions.ask_once(settings, db, agent, request):
            may_ask = False  # The question about the repository can wait for the next run.
        prefer_flags(agent, provider, model)
        if not provider:
            subscriptions.withhold_if_unattended(agent)
        subscriptions.mention_terms(settings, agent)
        if may_ask and curating.needs_consent(settings, db, agent):
            _ask_for_consent(db, agent)
        curation = curate_here(settings, db, agent, request)
        conclude(settings, db, agent, request, curation, yes=yes, as_json=as_json)
        if not as_json and agent.folder:
            print_offers(private_files.beside(settings, db, agent, memory.sync(db, agent)))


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
    """Approve what the person asked to, and say what came of the curation. With `asks`, offer a review."""
    outcome = curating.conclude(db, agent, curation, approves_new=yes and not request.approves_as, by=person())
    listed, inbox, deferred = outcome.proposals, outcome.inbox, outcome.deferred
    for warning in curation.warnings:
        warn(warning)
    if as_json:
        record = curation.model_dump(exclude={"approved"}) | {"proposals": [ProposalRecord.of(p) for p in listed]}
        print_json({"agent": agent.name, **record, "inbox": inbox, "deferred": deferred})
        return
    for proposal in listed:
        print_proposal(proposal)
        say()
    for line in _summary(agent, curation, curating.under(settings, request), listed):
        say(line)
    say_pending(users.count_pending(db, agent))
    if deferred:
        say(f"{deferred} more wait for room in the inbox, and come in as you decide.")
    if inbox and not yes and asks and is_interactive():
        if typer.confirm(f"Review {counted(inbox, 'proposal')} now?", default=True):
            walk(settings, db, agent)
    elif inbox:
        here = agents.find(db, None)
        elsewhere = "" if here and here.id == agent.id else f" --agent {agent.name}"
        say(f"{counted(inbox, 'proposal')} in the inbox. Next: `memcurator review{elsewhere}`.")


def _summary(agent: Agent, curation: CurationResult, request: Request, listed: list[Proposal]) -> list[str]:
    lines = [] if request.sources == () else [_what_was_read(agent, curation, request)]
    if curation.read.active:
        still = counted(curation.read.active, "conversation is", "conversations are")
        minutes = request.idle.total_seconds() / 60
        lines.append(
            f"{still} left for later, until idle for {minutes:g} minutes. `memcurator remember` reads the latest now."
        )
    if curation.read.from_programs and not curation.read.conversations:
        lines.append(
            f"Skipped {counted(curation.read.from_programs, 'conversation')} that a program started, as with "
            "`claude -p` or `codex exec`. MEMCURATOR_LEARN_FROM_PROGRAMS=true learns from those too."
        )
    lines += [
        f"{counted(count, 'lesson')} not proposed: {why.rstrip('.')}."
        for why, count in curation.unproposed_lessons.items()
    ]
    if curation.unproposed_lessons:
        lines[-1] += " See `memcurator lessons list`."
    for failure in curation.recurring_failures:
        worked = f" Then this worked: `{failure.fix}`." if failure.fix else ""
        lines.append(f"`{failure.command}` failed in {failure.conversations} conversations ({failure.error}).{worked}")
    if curation.preferences:
        lines.append(f"{counted(curation.preferences, 'new preference')} for single users.")
    if listed:
        statuses = [proposal.status for proposal in listed]
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        lines.append(f"{counted(len(listed), 'proposal')}: {tally}.")
    elif curation.read.human_turns and not curation.unproposed_lessons and not curation.preferences:
        lines.append("Nothing to propose: no lasting lesson was found.")
    else:
        lines.append("Nothing to propose.")
    if curation.usage.calls:
        lines.append(f"{curation.usage}.")
    if curation.engine == BUILTIN and (curation.read.human_turns or listed):
        lines.append("The built-in engine sent nothing anywhere, and takes only plain standing instructions.")
        if not agent.provider_from:
            lines.append(
                "With MEMCURATOR_MODEL set, or a coding agent as --provider, a chat model also learns from what you "
                "keep correcting and from failed commands."
            )
    return lines


def _what_was_read(agent: Agent, curation: CurationResult, request: Request) -> str:
    if curation.read.conversations:
        turns = counted(curation.read.human_turns, "new human turn")
        return f"Read {counted(curation.read.conversations, 'conversation')} with {turns}."
    if curation.read.transcripts and (curation.read.active or curation.read.from_programs):
        return f"Found {counted(curation.read.transcripts, 'transcript')}."
    if curation.read.transcripts or request.sources is not None:
        return f"Found {counted(curation.read.transcripts, 'transcript')}, with nothing new to read."
    if not agent.folder:
        return "Found no new conversation."
    *others, last = (harness.title for harness in HARNESSES)
    return f"Found no conversation of {', '.join(others)} or {last} in this folder. Name a transcript with --from PATH."
