"""`proposals export`: the inbox, for review in a pull request."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from memcurator.daemon.cli.context import AgentName, opened
from memcurator.daemon.cli.terminal import note, print_diff, say
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted
from memcurator.storage.inbox import patches, proposals, sync


def export(
    context: typer.Context,
    as_patch: Annotated[bool, typer.Option("--patch", help="Print a patch that `git apply` takes.")] = False,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Make this branch from HEAD, with a commit for each.")
    ] = None,
    quotes: Annotated[bool, typer.Option("--quotes", help="Put the quoted words in the commit messages.")] = False,
    agent_name: AgentName = None,
) -> None:
    """Give the open proposals that are not held to git. Once a change arrives in the folder, it counts as approved."""
    if as_patch == (branch is not None) or (quotes and as_patch):
        raise typer.BadParameter("Give either --patch, or --branch NAME with or without --quotes.")
    with opened(context, agent_name) as (db, agent), sync.locked_memory(db, agent) as memory:
        with db.transaction() as session:
            chosen = proposals.with_status(session, agent, ["open"])
        folder = Path(agent.folder) if agent.folder else None
    if branch is None:
        text, series = patches.patch(chosen, memory.files, folder)
        (print_diff if sys.stdout.isatty() else sys.stdout.write)(text)
    elif folder is None:
        raise CuratorError(f"The agent {agent.name!r} is hosted, so it has no repository. Use --patch instead.")
    else:
        series = patches.branch(chosen, memory.files, folder, branch, with_quotes=quotes)
    for proposal, why in series.left_out:
        advice = " Commit the memory's own changes first." * bool(branch)
        note(f"Warning: proposal {proposal.id} was left out. {why}{advice}", "yellow")
    if not series.steps:
        note("There is nothing to export.")
    elif branch:
        say(f"Made the branch {branch}, with {counted(len(series.steps), 'commit')}.")
