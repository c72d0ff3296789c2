"""The reference pages say what the program does. `UPDATE_DOCS=1` writes the command reference anew."""

import os
import re

import typer.main

from memcurator.daemon.cli.app import app
from memcurator.daemon.cli.commands import COMMANDS
from memcurator.daemon.settings import Settings
from memcurator.storage.settings import variable
from support.project import ROOT

HEAD = """# Commands

Results go to stdout, and progress and warnings to stderr. The exit code is 0 for success, also with nothing to propose,
1 for a failure and 2 for wrong usage. Every command that lists or shows takes `--json`. A command acts on the agent of
the current folder, or on `--agent NAME`.
"""


def sections(command, name):
    parameters = [parameter for parameter in command.params if parameter.opts[0] not in ("--json", "--agent")]
    arguments = [p for p in parameters if p.param_type_name == "argument"]
    labels = {p: (p.metavar or p.name.upper()).strip("[]") for p in parameters}
    usage = " ".join([name, *(labels[p] if p.required else f"[{labels[p]}]" for p in arguments)])
    if parameters or not hasattr(command, "commands"):
        yield f"\n## `{usage}`\n\n{command.help}\n" + "\n" * bool(parameters)
    for p in parameters:
        label = labels[p] if p in arguments else p.opts[0] + ("" if p.is_flag else f" {labels[p]}")
        yield f"- `{'`, `'.join([label, *p.secondary_opts])}`: {p.help}\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, f"{name} {child_name}")


def test_the_command_reference_is_the_programs():
    page, text = ROOT / "docs" / "commands.md", HEAD + "".join(sections(typer.main.get_command(app), "memcurator"))
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(text)
    assert page.read_text() == text


def test_every_setting_is_documented():
    rows = re.findall(r"^\| `([A-Z_]+)` \| `(\w+)` \|", (ROOT / "docs" / "settings.md").read_text(), re.MULTILINE)
    assert rows == [(variable(name), name) for name in Settings.model_fields]


def test_the_list_of_commands_has_each_commands_own_help():
    commands = typer.main.get_command(app).commands
    assert {name: summary for name, (_, summary) in COMMANDS.items()} == {n: c.help for n, c in commands.items()}
