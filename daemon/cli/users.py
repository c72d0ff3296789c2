"""`users`: review end users' preferences, and export and erase a user."""

from typing import Annotated, get_args

import typer

from memcurator.daemon.actions import users
from memcurator.daemon.cli.context import AgentName, AsJson, OnlyUser, Yes, opened, person
from memcurator.daemon.cli.terminal import confirm, note, print_json, print_table, say
from memcurator.daemon.records.users import ErasureRecord, PreferenceRecord, UserExport
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, storable
from memcurator.storage.database.tables import Preference, PreferenceStatus

app = typer.Typer(name="users", help="Review what end users taught about themselves, and export or erase a user.")

Ids = Annotated[list[int], typer.Argument(metavar="ID...", help="The preferences.")]
TheUser = Annotated[str, typer.Argument(metavar="USER", callback=storable, help="The user, as their jobs name them.")]


@app.command()
def preferences(
    context: typer.Context,
    user: OnlyUser = None,
    every: Annotated[bool, typer.Option("--all", help="Also those that were rejected or have ended.")] = False,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """List what end users taught about themselves, newest first."""
    with opened(context, agent_name) as (db, agent):
        found = users.listed(db, agent, get_args(PreferenceStatus) if every else ["pending", "approved"], user=user)
    _print(found, as_json)


@app.command()
def approve(context: typer.Context, ids: Ids, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """Let their users' jobs load these preferences."""
    with opened(context, agent_name) as (db, agent):
        _print(users.decide(db, agent, ids, "approved", by=person()), as_json)


@app.command()
def reject(context: typer.Context, ids: Ids, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """Keep these preferences out of their users' jobs, even if they were approved."""
    with opened(context, agent_name) as (db, agent):
        _print(users.decide(db, agent, ids, "rejected", by=person()), as_json)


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
    say(f"Erased {user!r}, who had {counted(erased.conversations, 'conversation')} with {agent.name}.")
    if erased.in_shared_memory:
        numbers = ", ".join(erased.in_shared_memory)
        say(
            f"The text of these approved proposals, in which they had a part, stays in the memory's history: {numbers}."
        )
    if erased.proposals:
        say("What rested on them alone is proposed for removal. Next: `memcurator review`.")


def say_pending(count: int) -> None:
    if count:
        say(f"Users' preferences: {count:,} pending. Next: `memcurator users preferences`.")


def _print(found: list[Preference], as_json: bool) -> None:
    if as_json:
        print_json([PreferenceRecord.of(one) for one in found])
    elif found:
        rows = ((one.id, one.user, one.status, one.text, one.quote) for one in found)
        print_table(("id", "user", "status", "preference", "they said"), rows)
    else:
        say("There are no preferences.")
