"""`open`: the web inbox, signed in."""

import webbrowser
from typing import Annotated

import typer

from memcurator.daemon.cli.context import person, settings_of
from memcurator.daemon.cli.terminal import note, say
from memcurator.storage.access import logins
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.queue import hosts


def open_(
    context: typer.Context,
    only_print: Annotated[bool, typer.Option("--print", help="Print the link, and start no browser.")] = False,
) -> None:
    """Open the web inbox in a browser, signed in as an admin."""
    settings = settings_of(context)
    with settings.database() as db, db.transaction() as session:
        if not (daemons := hosts.running(session)):
            raise CuratorError("No daemon is running, and it serves the inbox. Start one with `memcurator serve`.")
        link = f"{settings.public_url or daemons[0].address}/ui/sign-in?link={logins.link(session, person())}"
    say(link)
    note(f"This link works once, within {logins.LINK_LASTS.seconds // 60} minutes.", "dim")
    if not only_print:
        webbrowser.open(link)
