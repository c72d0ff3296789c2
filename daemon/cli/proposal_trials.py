"""`proposals try`, and how a trial is printed."""

from typing import Annotated

import typer

from memcurator.daemon.actions import trials
from memcurator.daemon.cli.context import AgentName, AsJson, ProposalId, opened, person
from memcurator.daemon.cli.terminal import print_json, print_table, say, warn, when
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.daemon.records.trials import COLUMNS, ENDINGS, finding, rows
from memcurator.storage.database.tables import Trial


def try_(
    context: typer.Context,
    proposal_id: ProposalId,
    share: Annotated[
        int | None,
        typer.Option(metavar="PERCENT", min=0, max=99, help="Of the threads; at first 5. 0 stops the trial."),
    ] = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Make a proposal live for a share of the agent's threads, to compare their scores with the others'."""
    with opened(context, agent_name) as (db, agent):
        proposal = trials.set_share(db, agent, proposal_id, share, by=person())
        if proposal.running_trial and not trials.has_runs(db, agent):
            warn(f"{agent.name} has had no job yet. A trial reaches only jobs, and no coding agent or Python program.")
    if as_json:
        print_json(ProposalRecord.of(proposal))
    elif trial := proposal.running_trial:
        say(f"Proposal {proposal_id} is live for {trial.share}% of the threads of {agent.name}.")
        say(f"`memcurator proposals show {proposal_id} --agent {agent.name}` compares the two sides.")
    else:
        say(f"Proposal {proposal_id} is live for no thread.")


def print_trial(trial: Trial) -> None:
    if trial.ending:
        say(f"  Tried on {trial.share}% of threads until {when(trial.ended_at)}. {ENDINGS[trial.ending]}")
    else:
        say(f"  On trial for {trial.share}% of threads since {when(trial.started_at)}, by {trial.by}.")
    print_table(("", *COLUMNS), ((f"  {side}", *cells) for side, cells in rows(trial).items()))
    say(f"  {finding(trial)}", style="bold")
