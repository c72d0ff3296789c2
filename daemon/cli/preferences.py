"""`preferences`: review what end users taught about themselves."""

from typing import Annotated, get_args

import typer

from memcurator.daemon.actions import users
from memcurator.daemon.cli.context import AgentName, AsJson, OnlyUser, opened, person
from memcurator.daemon.cli.terminal import print_json, print_table, say
from memcurator.daemon.records.users import PreferenceRecord
from memcurator.storage.database.tables import Preference, PreferenceStatus

app = typer.Typer(name="preferences", help="Review what end users taught about themselves.")

Ids = Annotated[list[int], typer.Argument(metavar="ID...", help="The preferences.")]


@app.command("list")
def list_(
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


def say_pending(count: int) -> None:
    if count:
        say(f"Users' preferences: {count:,} pending. Next: `memcurator preferences list`.")


def _print(found: list[Preference], as_json: bool) -> None:
    if as_json:
        print_json([PreferenceRecord.of(one) for one in found])
    elif found:
        rows = ((one.id, one.user, one.status, one.text, one.quote) for one in found)
        print_table(("id", "user", "status", "preference", "they said"), rows)
    else:
        say("There are no preferences.")
