"""The `memcurator` command."""

import errno
import gc
import io
import os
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
    """Turn conversations with your agents into small diffs to their memory files, each with its evidence."""
    from memcurator.daemon.cli.context import SettingsFiles

    context.obj = SettingsFiles(config, env_file)


def main(arguments: list[str] | None = None) -> None:
    # With the default, the garbage collector takes a fifth of the time that the imports take.
    gc.set_threshold(50_000)
    _replace_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(arguments, prog_name="memcurator")
    except (CuratorError, OSError, UnicodeEncodeError) as error:
        if not (message := _explained(error)):
            raise
        note(f"Error: {message}", "red")
        sys.exit(1)


def _replace_closed_streams() -> None:
    """Put the null device in place of a standard stream that the caller has closed, as `<&-` does."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115 (it lasts until the exit)


def _explained(error: CuratorError | OSError | UnicodeEncodeError) -> str | None:
    """Return the cause of an error and the next step. None means that it is a bug, which keeps its traceback."""
    if isinstance(error, CuratorError):
        return str(error)
    if isinstance(error, UnicodeEncodeError):
        # Python keeps the undecodable bytes of an argument or a path as surrogates, which no database takes.
        if error.reason != "surrogates not allowed":
            return None
        around = error.object[max(error.start - 60, 0) : error.end + 20]
        return f"{around!r} is not valid UTF-8. Type it again, or rename it if it is a file or folder."
    if error.errno in _CANNOT_WRITE:
        what = error.filename or "a file"
        return f"Cannot write {what}: {error.strerror}. Check that its disk has room and can be written."
    if error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path and its permissions."
    try:
        Path.cwd()
    except FileNotFoundError:
        return "The current folder has been deleted. Change to another one."
    return None
