"""`setup`: put the skill and the hook into a harness, or the daemon under systemd."""

import shlex
from typing import Annotated

import typer

from memcurator.daemon.cli.context import SettingsFiles, Yes, settings_of
from memcurator.daemon.cli.terminal import confirm, is_interactive, print_diff, say, warn
from memcurator.daemon.harnesses import plans, systemd
from memcurator.daemon.harnesses.changes import FileChange, apply
from memcurator.storage.base.text import counted
from memcurator.storage.memory.harnesses import BY_NAME, WITH_HOOKS

app = typer.Typer(name="setup", help="Connect a coding agent, or run the daemon under systemd.")

Reminder = Annotated[
    bool, typer.Option("--reminder", help="Also show a reminder at the start of a session when proposals are waiting.")
]
Guards = Annotated[bool, typer.Option("--guards", help="Also check commands and edits against guards.")]
Undo = Annotated[bool, typer.Option("--undo", help="Remove what this command installed.")]


def _set_up_harness(context: typer.Context, reminder: Reminder = False, yes: Yes = False, undo: Undo = False) -> None:
    _set_up_harness_with_guards(context, reminder=reminder, guards=False, yes=yes, undo=undo)


def _set_up_harness_with_guards(
    context: typer.Context, reminder: Reminder = False, guards: Guards = False, yes: Yes = False, undo: Undo = False
) -> None:
    harness = BY_NAME[str(context.info_name)]
    settings = settings_of(context)
    if not (reminder or yes or undo or settings.notify) and is_interactive():
        reminder = confirm("Show a reminder at the start of a session when proposals are waiting?")
    if undo:
        changes = plans.undo(harness, settings.home)
    else:
        changes = plans.install(harness, settings.home, reminder=reminder, guards=guards)
    if _offer(changes, yes=yes, undo=undo) and not undo:
        say(harness.after_setup)


for _harness in WITH_HOOKS:
    app.command(_harness.name, help=f"Install the remember skill and a session-end hook in {_harness.title}.")(
        _set_up_harness_with_guards if _harness.guard_events else _set_up_harness
    )


@app.command("systemd")
def set_up_systemd(context: typer.Context, yes: Yes = False, undo: Undo = False) -> None:
    """Install a user unit that keeps `memcurator serve` running."""
    named: SettingsFiles = context.obj
    changes = systemd.undo() if undo else systemd.install(settings_of(context).home, named.config, named.env_file)
    if not _offer(changes, yes=yes, undo=undo):
        return
    if undo:
        say("To stop the daemon, run:\n  systemctl --user stop memcurator")
        if (link := systemd.enabling_link()).is_symlink():
            say(f"  rm {shlex.quote(str(link))}")
        say("  systemctl --user daemon-reload")
        return
    say("To start the daemon, now and at every login, run:")
    say("  systemctl --user daemon-reload\n  systemctl --user enable memcurator\n  systemctl --user restart memcurator")
    say("To keep it running while you are logged out, also run:\n  loginctl enable-linger")
    if names := systemd.left_out():
        warn(
            f"the daemon will not see this shell's {', '.join(names)}. Put what it needs in "
            f"{systemd.config_home() / 'memcurator' / 'env'} as NAME=value lines, readable only by you."
        )


def _offer(planned: list[FileChange], *, yes: bool, undo: bool) -> bool:
    """Show the changes, ask, and make them. Return whether the person should be told the next step."""
    changes = [change for change in planned if change.before != change.after]
    if not changes:
        say("There is nothing to undo." if undo else "This is already set up.")
        return not undo
    for change in changes:
        print_diff(change.diff())
        say()
    count = counted(len(changes), "file")
    agreed = yes or confirm(f"Change {count}?")
    if agreed:
        apply(changes)
    say(f"Changed {count}." if agreed else "Nothing was changed.")
    return agreed
