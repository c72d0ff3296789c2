"""`proposals`: list, show and decide proposals."""

from typing import Annotated

import typer

from memcurator.daemon.actions import proposals
from memcurator.daemon.cli import proposal_export, proposal_trials
from memcurator.daemon.cli.context import AgentName, AsJson, ProposalId, opened, person, settings_of
from memcurator.daemon.cli.proposal_display import paths, print_decision, print_proposal
from memcurator.daemon.cli.terminal import print_json, print_table, say
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.storage.base.text import shorten
from memcurator.storage.database.tables import STATUSES, Proposal
from memcurator.storage.memory.scopes import LABELS, Scope

app = typer.Typer(name="proposals", help="List, show, approve, reject, try and export proposals.")


@app.command("list")
def list_(
    context: typer.Context,
    every: Annotated[
        bool, typer.Option("--all", help="Include those that are deferred, decided or withdrawn.")
    ] = False,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """List the waiting proposals, most valuable first."""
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
    reason: Annotated[str, typer.Option(help="Why you reject it. The model sees this in later curations.")] = "",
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
    """Change who a proposal's rule is for. This decides which file it goes to."""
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
