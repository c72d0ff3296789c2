"""`doctor`: find out why the set-up does not work."""

from typing import Annotated

import typer

from memcurator.daemon.actions.doctor import diagnose
from memcurator.daemon.cli.context import AgentName, AsJson, settings_of
from memcurator.daemon.cli.terminal import plain, print_json, say


def doctor(
    context: typer.Context,
    notify: Annotated[bool, typer.Option("--notify", help="Also send a test notification.")] = False,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Check the model, the settings, the files and the database. No conversation is sent."""
    found = diagnose(lambda: settings_of(context), agent_name, notify=notify)
    if as_json:
        print_json([one.model_dump() for one in found])
    else:
        for one in found:
            style = {"ok": "green", "failed": "red", "skipped": "dim"}[one.status]
            say(plain(f"{one.status:<8}", style), f"{one.check:<10}{one.message}")
    if any(one.status == "failed" for one in found):
        raise typer.Exit(1)
