"""`serve`: run the daemon."""

import os
import signal
import sys
import threading
from typing import Annotated

import typer

from memcurator.daemon.cli.context import settings_of
from memcurator.daemon.cli.terminal import note


def serve(
    context: typer.Context,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The address to listen on. Overrides MEMCURATOR_HOST.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=65_535, help="The port, or 0 for any free one. Overrides MEMCURATOR_PORT."
        ),
    ] = None,
) -> None:
    """Run the daemon: schedules, jobs, the web inbox and the HTTP API."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # A handler that set the event itself could interrupt the main thread while that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    settings = settings_of(context, host=host, port=port)
    from memcurator.daemon.service import server

    server.serve(settings, stop, _greet)
    sys.stderr.flush()
    os._exit(0)  # A worker may be waiting for a model. Its job is back in the queue, and it can commit nothing.


def _greet(address: str) -> None:
    """Tell a person at a terminal what to do next. A log that is collected stays JSON alone."""
    if sys.stderr.isatty():
        note(f"Serving at {address} until you press Ctrl+C.", "bold")
        note("To review in a browser, run `memcurator open` in another terminal.")
        note("To keep the daemon running in the background, see `memcurator setup systemd`.")
