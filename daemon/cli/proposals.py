"""`proposals`: list, show and decide proposals. The other commands print proposals with the functions here."""

from typing import Annotated

import typer
from rich.text import Text

from memcurator.agents.curator import outline
from memcurator.daemon.actions import proposals
from memcurator.daemon.cli import proposal_export, proposal_trials
from memcurator.daemon.cli.context import AgentName, AsJson, ProposalId, opened, person, settings_of
from memcurator.daemon.cli.terminal import plain, print_diff, print_json, print_table, say, warn, when
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.storage.base.text import counted, shorten
from memcurator.storage.database.tables import STATUSES, Proposal, RepositoryPlace
from memcurator.storage.inbox import evidence
from memcurator.storage.memory.probes import summary
from memcurator.storage.memory.scopes import LABELS, Scope

app = typer.Typer(name="proposals", help="List, show, try, approve, reject and export proposals.")


@app.command("list")
def list_(
    context: typer.Context,
    every: Annotated[
        bool, typer.Option("--all", help="Include those that are deferred, decided or withdrawn.")
    ] = False,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """List the proposals that wait for you, most valuable first."""
    with opened(context, agent_name, or_person=True) as (db, agent):
        found = proposals.with_status(db, agent, STATUSES) if every else proposals.inbox(db, agent).shown
    if as_json:
        print_json([ProposalRecord.of(proposal) for proposal in found])
    elif found:
        rows = ((p.id, p.kind, _status(p), p.scope, f"{p.growth:+}", paths(p), shorten(p.gist, 80)) for p in found)
        print_table(("id", "kind", "status", "scope", "tokens", "files", "text"), rows)
    else:
        say("The inbox is empty. `memcurator curate` looks for more.")


@app.command()
def show(
    context: typer.Context, proposal_id: ProposalId, agent_name: AgentName = None, as_json: AsJson = False
) -> None:
    """Show a proposal with its diff, its evidence and each probe."""
    with opened(context, agent_name, or_person=True) as (db, agent):
        proposal = proposals.get(db, agent, proposal_id)
    if as_json:
        print_json(ProposalRecord.of(proposal))
    else:
        print_proposal(proposal, in_full=True)


@app.command()
def approve(
    context: typer.Context,
    proposal_id: ProposalId,
    text: Annotated[str | None, typer.Option(help="Approve with this wording instead.")] = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Approve a proposal, even a held one, and write it to the files."""
    with opened(context, agent_name, or_person=True) as (db, agent):
        approved = proposals.approve(settings_of(context), db, agent, proposal_id, by=person(), text=text)
    print_decision(approved, as_json)


@app.command()
def reject(
    context: typer.Context,
    proposal_id: ProposalId,
    reason: Annotated[str, typer.Option(help="Why. It guides later proposals.")] = "",
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Reject a proposal."""
    with opened(context, agent_name, or_person=True) as (db, agent):
        rejected = proposals.reject(settings_of(context), db, agent, proposal_id, reason, by=person())
    print_decision(rejected, as_json)


@app.command()
def reopen(
    context: typer.Context, proposal_id: ProposalId, agent_name: AgentName = None, as_json: AsJson = False
) -> None:
    """Put a rejected, reverted or withdrawn proposal back in the inbox."""
    with opened(context, agent_name, or_person=True) as (db, agent):
        reopened = proposals.reopen(db, agent, proposal_id)
    print_decision(reopened, as_json)


@app.command("scope")
def change_scope(
    context: typer.Context,
    proposal_id: ProposalId,
    scope: Annotated[Scope, typer.Argument(metavar="SCOPE", help=f"One of {', '.join(LABELS)}.")],
    pattern: Annotated[str, typer.Argument(metavar="[PATTERN]", help="For `path`: a folder, or a pattern.")] = "",
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Change whom a proposal's rule is for, and so the file that it goes to."""
    with opened(context, agent_name) as (db, agent):
        changed = proposals.change_scope(db, agent, proposal_id, scope, pattern)
    if as_json:
        print_json(ProposalRecord.of(changed))
    else:
        print_proposal(changed)


app.command("try")(proposal_trials.try_)
app.command()(proposal_export.export)


def _status(proposal: Proposal) -> str:
    return f"{proposal.status}, on trial" if proposal.running_trial else proposal.status


def paths(proposal: Proposal) -> str:
    """Return the files that the proposal's diff changes.

    An edit may change nothing, such as an import line that another proposal has added meanwhile.
    """
    return ", ".join(path for path in proposal.paths if f"/{path}\n" in proposal.diff)


def print_evidence(found: evidence.Evidence, indent: str = "  ", *, in_full: bool = False) -> None:
    """Print how often something came up, and the best of its evidence. Every command that shows evidence calls this."""
    if support := found.summary():
        say(f"{indent}{support[0].upper()}{support[1:]}.", style="bold")
    for quote in found.quotes if in_full else found.best_quotes():
        print_quote(quote, indent)
    for failure in found.best_failures():
        print_failure(failure, indent)


def print_quote(quote: evidence.Quote, indent: str = "  ") -> None:
    say(
        f"{indent}{quote.place.author or 'You'} said: ",
        plain(f"“{shorten(quote.text, 400)}”", "italic"),
        _source(quote.place),
    )


def print_failure(failure: evidence.Failure, indent: str = "  ") -> None:
    say(f"{indent}Failed: {failure.call.command}", _source(failure.place))
    say(f"{indent}  tool output: {failure.call.error}", style="dim")
    if failure.call.fix:
        say(f"{indent}  then worked: {failure.call.fix}")


def print_places(places: list[RepositoryPlace], indent: str = "  ") -> None:
    for place in places:
        where = f"{place.file}:{place.line}" if place.line else f"Checked {place.file}"
        say(f"{indent}{where}: ", plain(place.text, "dim"))


def _source(place: evidence.Place) -> Text:
    return plain(f"  ({shorten(place.conversation.name, 40)}, {when(place.at)})", "dim")


def print_proposal(proposal: Proposal, *, in_full: bool = False) -> None:
    """Print a proposal with its evidence and its diff. `in_full` adds every quote, probe and moved line."""
    status = plain(proposal.status, "yellow" if proposal.status == "held" else "")
    facts = f" · {proposal.growth:+} tokens · {LABELS[proposal.scope]}"
    say(plain(f"Proposal {proposal.id}: {proposal.kind}", "bold"), " · ", status, facts)
    say(f"  {proposal.reason}")
    print_evidence(evidence.of_proposal(proposal), in_full=in_full)
    print_places(proposal.places if in_full else proposal.places[: evidence.PLACES_SHOWN])
    for fault in proposal.faults:
        say(f"  Held: {fault}", style="yellow")
    for remark in proposal.notes:
        say(f"  Note: {remark}")
    if proposal.decided_by:
        say(f"  {proposal.status.capitalize()} by {proposal.decided_by}, {when(proposal.decided_at)}.")
    if proposal.why_closed:
        say(f"  {proposal.status.capitalize()}: {proposal.why_closed}")
    reworded = " (under its first wording)" if (proposal.replay or proposal.backtest) and proposal.first_wording else ""
    if proposal.backtest:
        say(f"  Backtest: {proposal.backtest.summary()}{reworded}")
    else:
        say(f"  Replay: {summary(proposal.replay)}{reworded}")
    if in_full:
        _print_probes(proposal)
    if proposal.trials:
        proposal_trials.print_trial(proposal.trials[-1])
    if kept := outline.kept_entry(proposal):
        say(f"  Stays in {kept.path}: {kept.text}")
    move = outline.of_move(proposal)
    if move and not in_full:
        _print_move(move, proposal.id)
    else:
        print_diff(proposal.diff)


def _print_probes(proposal: Proposal) -> None:
    for one in proposal.replay:
        style = "red" if one.outcome == "broken" else "bold"
        say(plain(f"    {one.outcome}: ", style), shorten(one.probe.question, 600))
        say(f"      expected: {one.probe.expected}", style="dim")
        for side, reply in (("old", one.old), ("new", one.new)):
            why = f" ({reply.why})" if reply.why else ""
            say(f"      {side} memory: {reply.answer}{why}", style="dim")


def _print_move(move: outline.MoveOutline, proposal_id: int) -> None:
    print_diff("".join(f"+{line}\n" for text in move.staying for line in text.split("\n")))
    moved = counted(move.moved, "entry", "entries")
    say(f"  These lines stay in the place of {moved}. `memcurator proposals show {proposal_id}` has the whole diff.")
    for sentence in move.leaving_prohibitions:
        say(f"  A prohibition that leaves: {shorten(sentence, 200)}", style="yellow")


def print_decision(proposal: Proposal, as_json: bool = False) -> None:
    if as_json:
        print_json(ProposalRecord.of(proposal))
    elif proposal.status == "approved":
        say(
            f"Approved proposal {proposal.id} and wrote {paths(proposal)}. `memcurator revert {proposal.id}` undoes it."
        )
    elif proposal.status == "deferred":
        say(f"Reopened proposal {proposal.id}. It waits for room in the inbox, but you can decide it by its id.")
    elif proposal.state == "pending":
        say(f"Proposal {proposal.id} is back in the inbox.")
    else:
        say(f"{proposal.status.capitalize()} proposal {proposal.id}.")
        if proposal.status == "reverted" and proposal.why_closed:
            warn(proposal.why_closed)
