"""`curate` and `remember`: run the curator, and say what came of it."""

from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

from memcurator.agents.curator.run import Report, Request
from memcurator.daemon.cli.context import AgentName, AsJson, Budget, Folder, Model, person, settings_of
from memcurator.daemon.cli.proposals import print_proposal
from memcurator.daemon.cli.review import walk
from memcurator.daemon.cli.terminal import is_interactive, note, print_json, progress_bar, say
from memcurator.daemon.records import ProposalRecord
from memcurator.daemon.settings import Settings
from memcurator.storage import approval, proposals
from memcurator.storage.agents import add_agent, agent_around, agent_named
from memcurator.storage.conversations import store
from memcurator.storage.conversations.discovery import claude_projects, codex_home
from memcurator.storage.database import Database
from memcurator.storage.tables import BUILTIN, INBOX, Agent, Proposal, now
from memcurator.storage.text import counted

Approving = Literal["nothing", "new", "all"]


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
        agent = add_agent(db, folder) if folder else _agent_here(db, agent_name)
        run_curator(settings, db, agent, request, "all" if yes else "nothing", as_json=as_json)


def remember(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(help="What to remember. By default, the latest conversation.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve what comes of it, unless that is held.")] = False,
    model: Model = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Curate now, from TEXT or from the conversation that you are having."""
    if text is not None and not text.strip():
        raise typer.BadParameter("TEXT is empty.")
    settings = settings_of(context, model=model)
    if not agent_name:
        settings.check_apart_from(Path.cwd())
    with settings.database() as db:
        agent = _agent_here(db, agent_name)
        if text:
            with db.transaction() as session:
                store.save_remembered(session, agent, text, settings.secrets, now())
        request = Request(sources=()) if text else Request(latest_is_finished=True)
        run_curator(settings, db, agent, request, "new" if yes else "nothing", as_json=as_json)


def run_curator(
    settings: Settings, db: Database, agent: Agent, request: Request, approving: Approving, *, as_json: bool
) -> None:
    # LangGraph takes a second to import, which the other commands need not pay.
    from memcurator.agents.curator import graph

    request = replace(
        request, idle=timedelta(minutes=settings.idle_minutes), secrets=settings.secrets, replay=settings.replay
    )
    with progress_bar() as progress:
        report = graph.curate(db, agent, request, settings.endpoint, progress)
    approved = report.approved_ids
    if approving != "nothing":
        approved += approval.approve_all(
            db, agent, lambda p: approving == "all" or _is_asked_for(p, report), by=person()
        )
    with db.transaction() as session:
        listed = [proposals.find(session, agent, key) for key in sorted({*report.proposal_ids, *approved})]
        inbox = len(proposals.with_status(session, agent, INBOX))
        deferred = len(proposals.with_status(session, agent, ["deferred"]))
    listed = [proposal for proposal in listed if proposal.status not in ("withdrawn", "deferred")]
    for warning in report.warnings:
        note(f"Warning: {warning}", "yellow")
    if as_json:
        print_json({**_as_record(agent, report, listed), "inbox": inbox, "deferred": deferred})
        return
    for proposal in listed:
        print_proposal(proposal)
        say()
    for line in _summary(report, request, listed):
        say(line)
    if deferred:
        say(f"{deferred} more wait for room in the inbox, and come in as you decide.")
    if inbox and approving == "nothing" and is_interactive():
        if typer.confirm(f"Review {counted(inbox, 'proposal')} now?", default=True):
            walk(db, agent)
    elif inbox:
        elsewhere = (
            "" if agent_around(db, Path.cwd()) and Path.cwd().is_relative_to(agent.folder) else f" --agent {agent.name}"
        )
        say(f"{counted(inbox, 'proposal')} in the inbox. Next: `memcurator review{elsewhere}`.")


def _is_asked_for(proposal: Proposal, report: Report) -> bool:
    return proposal.id in report.proposal_ids and bool(proposal.lessons)


def _agent_here(db: Database, name: str | None) -> Agent:
    return agent_named(db, name) if name else agent_around(db, Path.cwd()) or add_agent(db, Path.cwd())


def _as_record(agent: Agent, report: Report, listed: list[Proposal]) -> dict[str, object]:
    return {
        "agent": agent.name,
        "engine": report.engine,
        "proposals": [ProposalRecord.of(proposal) for proposal in listed],
        "usage": asdict(report.usage),
        "read": {name: getattr(report, name) for name in ("transcripts", "active", "conversations", "human_turns")},
        "unproposed_lessons": dict(report.lessons),
        "over_budget": report.over_budget,
        "warnings": report.warnings,
    }


def _summary(report: Report, request: Request, listed: list[Proposal]) -> list[str]:
    lines = [] if request.sources == () else [_what_was_read(report, request)]
    if report.active:
        still, minutes = counted(report.active, "conversation"), request.idle.total_seconds() / 60
        lines.append(
            f"Left {still} active in the last {minutes:g} minutes. `memcurator remember` reads the latest now."
        )
    lines += [
        f"{counted(count, 'lesson')} not proposed: {why.rstrip('.')}." for why, count in report.lessons.most_common()
    ]
    if report.lessons:
        lines[-1] += " See `memcurator lessons list`."
    if listed:
        statuses = [proposal.status for proposal in listed]
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        lines.append(f"{counted(len(listed), 'proposal')}: {tally}.")
    else:
        found_none = ": no lasting lesson was found in them" if report.conversations and not report.lessons else ""
        lines.append(f"Nothing to propose{found_none}.")
    if report.usage.calls:
        usage = report.usage
        lines.append(
            f"{counted(usage.calls, 'model call')}: {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out."
        )
    if report.engine == BUILTIN and (report.conversations or listed):
        lines.append(
            "The built-in engine sent nothing anywhere, and takes only plain standing instructions. With "
            "MEMCURATOR_MODEL set, a chat model also learns from corrections and turns case lists into general rules."
        )
    return lines


def _what_was_read(report: Report, request: Request) -> str:
    if report.conversations:
        turns = counted(report.human_turns, "new human turn")
        return f"Read {counted(report.conversations, 'conversation')} with {turns}."
    if report.transcripts or request.sources is not None:
        return f"Found {counted(report.transcripts, 'transcript')}, with nothing new to read."
    return f"Found no conversation for this folder in {claude_projects()} or {codex_home()}. Name one with --from PATH."
