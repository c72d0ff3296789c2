"""`open`: open the web inbox, already signed in."""

import webbrowser
from typing import Annotated

import typer

from memcurator.daemon.actions import logins
from memcurator.daemon.cli.context import person, settings_of
from memcurator.daemon.cli.terminal import note, say
from memcurator.storage.access.logins import LINK_LASTS


def open_(
    context: typer.Context,
    only_print: Annotated[bool, typer.Option("--print", help="Only print the link.")] = False,
) -> None:
    """Open the web inbox in a browser, signed in as an admin."""
    settings = settings_of(context)
    with settings.database() as db:
        link = logins.one_time_link(settings, db, person())
    say(link)
    note(f"This link works once, within {LINK_LASTS.seconds // 60} minutes.", "dim")
    if not only_print:
        webbrowser.open(link)
