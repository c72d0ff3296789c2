"""`users`: export and erase an end user."""

from typing import Annotated

import typer

from memcurator.daemon.actions import users
from memcurator.daemon.cli.context import AgentName, AsJson, Yes, opened
from memcurator.daemon.cli.terminal import confirm, note, print_json, say
from memcurator.daemon.records.users import ErasureRecord, UserExport
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, storable

app = typer.Typer(name="users", help="Export or erase all that an agent keeps of an end user.")

TheUser = Annotated[str, typer.Argument(metavar="USER", callback=storable, help="The user, as their jobs name them.")]


@app.command()
def export(context: typer.Context, user: TheUser, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """Print all that an agent keeps of a user, as JSON."""
    with opened(context, agent_name) as (db, agent):
        tables = users.exported(db, agent, user)
    if not any(tables.values()) and not as_json:
        note(f"{agent.name} keeps nothing of {user!r}.", "yellow")
    print_json(UserExport(agent=agent.name, user=user, tables=tables))


@app.command()
def erase(
    context: typer.Context, user: TheUser, yes: Yes = False, agent_name: AgentName = None, as_json: AsJson = False
) -> None:
    """Erase all that an agent keeps of a user, and cancel their jobs."""
    with opened(context, agent_name) as (db, agent):
        if not (yes or confirm(f"Erase all that {agent.name} keeps of {user!r}? This cannot be undone.")):
            raise CuratorError("Nothing was erased.")
        erased = ErasureRecord.of(users.erase(db, agent, user))
    if as_json:
        print_json(erased)
        return
    if erased.conversations:
        say(f"Erased {user!r}, who had {counted(erased.conversations, 'conversation')} with {agent.name}.")
    else:
        say(f"{agent.name} had no conversation of {user!r}, and keeps nothing under that name. Check its spelling.")
    if erased.in_shared_memory:
        numbers = ", ".join(erased.in_shared_memory)
        say(
            f"The text of these approved proposals, in which they had a part, stays in the memory's history: {numbers}."
        )
    if erased.proposals:
        say("What rested on them alone is proposed for removal. Next: `memcurator review`.")
