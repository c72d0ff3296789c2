"""`proposals export`: give the inbox to git, for review in a pull request."""

import sys
from typing import Annotated

import typer

from memcurator.daemon.actions import proposals
from memcurator.daemon.cli.context import AgentName, opened
from memcurator.daemon.cli.terminal import note, print_diff, say, warn
from memcurator.storage.base.text import counted


def export(
    context: typer.Context,
    as_patch: Annotated[bool, typer.Option("--patch", help="Print a patch that `git apply` takes.")] = False,
    branch: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Create this branch from HEAD, with one commit for each proposal."),
    ] = None,
    quotes: Annotated[bool, typer.Option("--quotes", help="Put the quoted words in the commit messages.")] = False,
    agent_name: AgentName = None,
) -> None:
    """Export the open proposals as a patch or a branch. A change that reaches the folder counts as approved."""
    if as_patch == (branch is not None) or (quotes and as_patch):
        raise typer.BadParameter("Give either --patch, or --branch NAME with or without --quotes.")
    with opened(context, agent_name) as (db, agent):
        if branch is None:
            text, series = proposals.export_patch(db, agent)
            if sys.stdout.isatty():
                print_diff(text)
            else:
                sys.stdout.write(text)
        else:
            series = proposals.export_branch(db, agent, branch, with_quotes=quotes)
    for proposal, why in series.left_out:
        advice = " Commit the memory's own changes first." if branch and not proposal.changes_guard else ""
        warn(f"proposal {proposal.id} was left out. {why}{advice}")
    if not series.steps:
        note("There is nothing to export.")
    elif branch:
        say(f"Made the branch {branch}, with {counted(len(series.steps), 'commit')}.")
