"""The `memcurator` command."""

import errno
import gc
import io
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from memcurator.daemon.cli.commands import Root
from memcurator.daemon.cli.terminal import note
from memcurator.storage.base.errors import CuratorError

_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)

# A traceback with local variables would print conversations.
app = typer.Typer(cls=Root, no_args_is_help=True, pretty_exceptions_enable=False, add_completion=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"memcurator {version('memcurator')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Read settings from this TOML file.")] = None,
    env_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Read settings from this .env file.")] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn conversations with your agents into small, evidenced diffs to their memory files."""
    from memcurator.daemon.cli.context import SettingsFiles

    context.obj = SettingsFiles(config, env_file)


def main(arguments: list[str] | None = None) -> None:
    # With the default, the garbage collector takes a fifth of the time that the imports take.
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(arguments, prog_name="memcurator")
    except CuratorError as error:
        note(f"Error: {error}", "red")
        sys.exit(1)
    except OSError as error:
        if error.errno not in _CANNOT_WRITE:
            raise
        what = error.filename or "a file"
        note(f"Error: Cannot write {what}: {error.strerror}. Check that its disk has room and can be written.", "red")
        sys.exit(1)
