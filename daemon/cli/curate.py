"""`curate`: run the curator, and say what came of it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions import curating, ended
from memcurator.daemon.actions.curating import CurationResult
from memcurator.daemon.cli.context import AgentName, AsJson, Budget, Folder, Model, person, settings_of
from memcurator.daemon.cli.dry_run import dry_run, unregistered
from memcurator.daemon.cli.proposals import print_proposal
from memcurator.daemon.cli.review import walk
from memcurator.daemon.cli.terminal import is_interactive, note, print_json, progress_bar, say
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import add_agent, agent_around, agent_named
from memcurator.storage.base.errors import Busy
from memcurator.storage.base.text import counted
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import BUILTIN, INBOX, Agent, Proposal
from memcurator.storage.inbox import approval, proposals
from memcurator.storage.queue import hosts

Approving = Literal["nothing", "new", "all"]
_PATIENCE_S = 3600


def curate(
    context: typer.Context,
    folder: Folder = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="PATH", help="Read this transcript or folder, instead of looking for any."),
    ] = None,
    teachers: Annotated[
        list[str] | None,
        typer.Option("--teacher", metavar="NAME", help="Learn only from user messages with this `name`."),
    ] = None,
    budget: Budget = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve every proposal that is not held.")] = False,
    is_dry: Annotated[bool, typer.Option("--dry-run", help="Show what a chat model would be sent, and stop.")] = False,
    model: Model = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Read new conversations, and propose changes to the memory."""
    if folder and agent_name:
        raise typer.BadParameter("Give DIR or --agent, not both.")
    settings = settings_of(context, model=model)
    request = Request(sources=tuple(sources) if sources else None, teachers=tuple(teachers or ()), budget=budget)
    if not agent_name:
        settings.check_apart_from(folder or Path.cwd())
    with settings.database() as db:
        if is_dry:
            place = folder or Path.cwd()
            known = agent_named(db, agent_name) if agent_name else agent_around(db, place, above=not folder)
            dry_run(settings, db, known or unregistered(place), request, as_json=as_json)
            return
        agent = add_agent(db, folder) if folder else agent_here(db, agent_name)
        if model:
            agent.models = {}
        curation = curate_here(settings, db, agent, request)
        conclude(settings, db, agent, request, curation, "all" if yes else "nothing", as_json=as_json)


def run_curator(
    settings: Settings, db: Database, agent: Agent, request: Request, approving: Approving, *, as_json: bool
) -> None:
    conclude(settings, db, agent, request, curate_here(settings, db, agent, request), approving, as_json=as_json)


def curate_here(settings: Settings, db: Database, agent: Agent, request: Request) -> CurationResult:
    """In this process, after any curation of the same agent that is under way."""
    with db.transaction() as session:
        is_served = bool(hosts.running(session))
    if request.sources is None and not is_served:
        ended.take_in(settings, db)
    request = replace(request, announce=note)
    with progress_bar() as progress:
        try:
            return curating.curate(settings, db, agent, request, progress)
        except Busy:
            note(f"Waiting for another curation of {agent.name} to end.")
            return curating.curate(settings, db, agent, replace(request, patience=_PATIENCE_S), progress)


def conclude(
    settings: Settings,
    db: Database,
    agent: Agent,
    request: Request,
    curation: CurationResult,
    approving: Approving,
    *,
    as_json: bool,
) -> None:
    """Approve what the person asked to, and say what came of the curation."""
    made, approved = set(map(int, curation.proposals)), list(map(int, curation.approved))
    if approving != "nothing":
        approved += approval.approve_all(
            db, agent, lambda p: approving == "all" or (p.id in made and bool(p.lessons)), by=person()
        )
    with db.transaction() as session:
        listed = [proposals.find(session, agent, key) for key in sorted({*made, *approved})]
        inbox = len(proposals.with_status(session, agent, INBOX))
        deferred = len(proposals.with_status(session, agent, ["deferred"]))
    listed = [proposal for proposal in listed if proposal.status not in ("withdrawn", "deferred")]
    for warning in curation.warnings:
        note(f"Warning: {warning}", "yellow")
    if as_json:
        record = curation.model_dump(exclude={"approved"}) | {"proposals": [ProposalRecord.of(p) for p in listed]}
        print_json({"agent": agent.name, **record, "inbox": inbox, "deferred": deferred})
        return
    for proposal in listed:
        print_proposal(proposal)
        say()
    for line in _summary(agent, curation, curating.under(settings, request), listed):
        say(line)
    if deferred:
        say(f"{deferred} more wait for room in the inbox, and come in as you decide.")
    if inbox and approving == "nothing" and is_interactive():
        if typer.confirm(f"Review {counted(inbox, 'proposal')} now?", default=True):
            walk(db, agent)
    elif inbox:
        here = agent_around(db, Path.cwd())
        elsewhere = "" if here and here.id == agent.id else f" --agent {agent.name}"
        say(f"{counted(inbox, 'proposal')} in the inbox. Next: `memcurator review{elsewhere}`.")


def agent_here(db: Database, name: str | None) -> Agent:
    return agent_named(db, name) if name else agent_around(db, Path.cwd()) or add_agent(db, Path.cwd())


def _summary(agent: Agent, curation: CurationResult, request: Request, listed: list[Proposal]) -> list[str]:
    lines = [] if request.sources == () else [_what_was_read(agent, curation, request)]
    if curation.read.active:
        still, minutes = counted(curation.read.active, "conversation"), request.idle.total_seconds() / 60
        lines.append(
            f"Left {still} active in the last {minutes:g} minutes. `memcurator remember` reads the latest now."
        )
    lines += [
        f"{counted(count, 'lesson')} not proposed: {why.rstrip('.')}."
        for why, count in curation.unproposed_lessons.items()
    ]
    if curation.unproposed_lessons:
        lines[-1] += " See `memcurator lessons list`."
    if listed:
        statuses = [proposal.status for proposal in listed]
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        lines.append(f"{counted(len(listed), 'proposal')}: {tally}.")
    else:
        found_none = (
            ": no lasting lesson was found in them"
            if curation.read.conversations and not curation.unproposed_lessons
            else ""
        )
        lines.append(f"Nothing to propose{found_none}.")
    if curation.usage.calls:
        lines.append(f"{curation.usage}.")
    if curation.engine == BUILTIN and (curation.read.conversations or listed):
        lines.append(
            "The built-in engine sent nothing anywhere, and takes only plain standing instructions. With "
            "MEMCURATOR_MODEL set, a chat model also learns from corrections and turns case lists into general rules."
        )
    return lines


def _what_was_read(agent: Agent, curation: CurationResult, request: Request) -> str:
    if curation.read.conversations:
        turns = counted(curation.read.human_turns, "new human turn")
        return f"Read {counted(curation.read.conversations, 'conversation')} with {turns}."
    if curation.read.transcripts or request.sources is not None:
        return f"Found {counted(curation.read.transcripts, 'transcript')}, with nothing new to read."
    if not agent.folder:
        return "Found no new conversation."
    return (
        "Found no conversation of Claude Code, Codex, Gemini CLI or the Deep Agents CLI in this folder. "
        "Name a transcript with --from PATH."
    )
