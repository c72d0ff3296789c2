"""`search`: show what the agent's `search_memory` tool would find."""

from typing import Annotated

import typer

from memcurator.daemon.actions import memory
from memcurator.daemon.cli.context import AgentName, AsJson, User, opened, settings_of
from memcurator.daemon.cli.terminal import note, print_json, say, when
from memcurator.storage.base.text import shorten


def search(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="A few words or a sentence.")],
    user: User = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="The maximum number of results.")] = 8,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Search the memory and the stored conversations."""
    if not query.strip():
        raise typer.BadParameter("QUERY is empty.")
    with opened(context, agent_name) as (db, agent):
        found = memory.search(settings_of(context), db, agent, query, user=user, limit=limit)
    if found.note:
        note(found.note, "dim")
    if as_json:
        print_json(found)
        return
    for hit in found.hits:
        say(f"{hit.file}:{hit.line}" if hit.file else f"{hit.conversation}, {when(hit.at)}, {hit.role}", style="bold")
        say(f"  {shorten(hit.text, 300)}")
    if not found.hits:
        say("Nothing was found.")
