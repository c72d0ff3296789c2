"""`tokens`: create, list and revoke the tokens of the HTTP API."""

from typing import Annotated

import typer

from memcurator.daemon.actions import tokens
from memcurator.daemon.cli.context import AsJson, settings_of
from memcurator.daemon.cli.terminal import note, print_json, print_table, say, when
from memcurator.storage.database.tables import Token, TokenRole

app = typer.Typer(name="tokens", help="Create, list and revoke tokens of the HTTP API.")


@app.command()
def create(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="Who will hold it. Decisions are recorded under this name.")],
    role: Annotated[
        TokenRole,
        typer.Option(help="`submit` posts conversations, `review` also decides proposals, and `admin` may do all."),
    ],
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="NAME", help="Limit it to this agent. May be repeated. By default, all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Create a token and print it. It cannot be shown again."""
    with settings_of(context).database() as db:
        token, secret = tokens.create(db, name, role, agents or ())
    if as_json:
        print_json({**_as_record(token), "token": secret})
    else:
        note(f"Made the {role} token {name}, for {_agent_names(token)}. Keep it now: it cannot be shown again.")
        say(secret)


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """List the named tokens."""
    with settings_of(context).database() as db:
        found = tokens.listed(db)
    if as_json:
        print_json([_as_record(token) for token in found])
    elif found:
        rows = ((token.name, token.role, _agent_names(token), when(token.created_at)) for token in found)
        print_table(("name", "role", "agents", "created"), rows)
    else:
        say("There is no named token. `memcurator tokens create NAME --role submit` makes one.")


@app.command()
def revoke(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The token's name.")],
    as_json: AsJson = False,
) -> None:
    """Revoke a token, on every host."""
    with settings_of(context).database() as db:
        token = tokens.revoke(db, name)
    if as_json:
        print_json(_as_record(token))
    else:
        say(f"Revoked the token {name}.")


def _agent_names(token: Token) -> str:
    return ", ".join(token.agents) or "all agents"


def _as_record(token: Token) -> dict[str, object]:
    return {"name": token.name, "role": token.role, "agents": token.agents, "created_at": token.created_at}
