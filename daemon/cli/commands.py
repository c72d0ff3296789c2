"""The table of commands. Each is imported only when it is run, since all together take over a second."""

from collections.abc import Iterator, Mapping
from copy import copy
from functools import cache
from importlib import import_module
from typing import Any

import typer.main
from typer.core import TyperCommand, TyperGroup

# Where each command is, and its help. A test holds the help to the command's own.
COMMANDS = {
    "curate": ("curate:curate", "Read new conversations, and propose changes to the memory."),
    "review": ("review:review", "Walk through the inbox: approve, edit, reject or skip each proposal."),
    "remember": (
        "remember:remember",
        "Propose changes now, from TEXT or from the current conversation.",
    ),
    "share": (
        "share:share",
        "Pick rules from your coding agent's private notes, and propose them for the project.",
    ),
    "search": (
        "search:search",
        "Search the memory and the stored conversations.",
    ),
    "status": (
        "status:status",
        "Show the memory's size, waiting proposals and failures. Outside an agent's folder, list all agents.",
    ),
    "serve": ("serve:serve", "Run the daemon: schedules, jobs, the web inbox and the HTTP API."),
    "open": ("inbox:open_", "Open the web inbox in a browser, signed in as an admin."),
    "history": ("history:history", "List the memory's revisions, newest first."),
    "blame": ("history:blame", "Show where each entry of a file came from."),
    "revert": ("history:revert", "Undo one approved proposal, and keep the changes made since."),
    "report": (
        "report:report",
        "Show which rules are still being broken, whether each has helped, and what each section costs.",
    ),
    "check": (
        "check:check",
        "Check the memory for outdated names, invalid files and size. With a model, also test its rules.",
    ),
    "doctor": ("doctor:doctor", "Check the model, the settings, the files and the database. No conversation is sent."),
    "proposals": ("proposals:app", "List, show, approve, reject, try and export proposals."),
    "lessons": ("lessons:app", "See what was learnt but not proposed."),
    "conversations": ("conversations:app", "Read a transcript, and list or erase stored conversations."),
    "agents": ("agents:app", "Find, register, list, set up, import, export and remove agents."),
    "jobs": ("jobs:app", "Give an agent work, and follow, answer, cancel and retry jobs."),
    "preferences": ("preferences:app", "Review what end users taught about themselves."),
    "users": ("users:app", "Export or erase all that an agent keeps of an end user."),
    "scenarios": ("scenarios:app", "Save finished jobs as tests, which `check` runs again."),
    "tokens": ("tokens:app", "Create, list and revoke tokens of the HTTP API."),
    "setup": ("setup:app", "Connect a coding agent, or run the daemon under systemd."),
}


class Root(TyperGroup):
    """The `memcurator` command, whose subcommands are those of the table."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands: Any = _Imported()

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_flag_types(self)
        listing = copy(self)
        listing.commands = {name: TyperCommand(name, help=summary) for name, (_, summary) in COMMANDS.items()}
        TyperGroup.format_help(listing, ctx, formatter)


class _Imported(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        return _command(name, COMMANDS[name][0])

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


@cache
def _command(name: str, place: str) -> Any:
    module, _, attribute = place.partition(":")
    found = getattr(import_module(f"{__package__}.{module}"), attribute)
    parent = typer.Typer()
    if isinstance(found, typer.Typer):
        parent.add_typer(found, no_args_is_help=True)
    else:
        parent.command(name)(found)
    command = typer.main.get_group(parent).commands[name]
    for one in (command, *getattr(command, "commands", {}).values()):
        _hide_flag_types(one)
    return command


def _hide_flag_types(command: Any) -> None:
    """Keep Typer's help from showing `<bool>` after a flag, which takes no value."""
    for parameter in command.get_params(command.context_class(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
