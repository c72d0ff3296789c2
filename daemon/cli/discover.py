"""`agents discover`: list the projects that have conversations, and register those that the person picks."""

import re
from typing import Annotated

import typer

from memcurator.daemon.actions import projects
from memcurator.daemon.actions.projects import Discovered
from memcurator.daemon.cli.context import AsJson, settings_of
from memcurator.daemon.cli.terminal import note, print_json, print_table, progress_bar, say, warn
from memcurator.storage.base.text import counted


def discover(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Register them all without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the folders that have conversations with coding agents, and register those that you pick."""
    settings = settings_of(context)
    with settings.database() as db:
        with progress_bar() as progress:
            found = projects.discover(settings, db, progress)
        if not as_json:
            _print_found(found)
        picked = [one for one in found if not one.agent]
        if picked and not yes:
            picked = [] if as_json else _ask(found)
        for warning in projects.register(settings, db, picked):
            warn(warning)
    if as_json:
        print_json(
            [{"folder": str(one.folder), "agent": one.agent, "conversations": one.conversations} for one in found]
        )
    elif names := [one.agent for one in picked if one.agent]:
        say(f"Registered {counted(len(names), 'agent')}: {', '.join(names)}.")
        say(
            "A running daemon curates them nightly, or run `memcurator curate --agent NAME`. "
            "Then: `memcurator review --all`."
        )


def _print_found(found: list[Discovered]) -> None:
    if not found:
        say("Found no conversation of a coding agent in any project that still exists.")
        return
    rows = (
        (
            number,
            one.folder,
            one.conversations.total(),
            ", ".join(f"{name} {count}" for name, count in one.conversations.most_common()),
            one.agent or "",
        )
        for number, one in enumerate(found, 1)
    )
    print_table(("", "folder", "conversations", "of", "agent"), rows)


def _ask(found: list[Discovered]) -> list[Discovered]:
    """Ask which projects to register. No answer means none."""
    by_number = {str(number): one for number, one in enumerate(found, 1)}
    while True:
        try:
            typed = typer.prompt("Register which? Numbers such as 1 3, or all", default="none", err=True).lower()
        except typer.Abort:
            return []
        numbers = list(by_number) if typed.strip() == "all" else re.findall(r"[^\s,]+", typed)
        if numbers == ["none"]:
            return []
        if set(numbers) <= by_number.keys():
            return [one for number, one in by_number.items() if number in numbers and not one.agent]
        note(f"Type numbers from 1 to {len(found)}, all, or none.")
