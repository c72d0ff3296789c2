"""Prints all output. Text from transcripts, files and models is shown without markup or control characters."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

import typer
from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import UNSAFE, visible
from memcurator.storage.memory.harnesses import HARNESSES

if TYPE_CHECKING:
    from memcurator.agents.curator import run

_DIFF_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "cyan"}


def plain(text: str, style: str = "") -> Text:
    return Text(visible(text), style)


def say(*parts: str | Text, style: str = "") -> None:
    Console(soft_wrap=True).print(Text.assemble(*(plain(p, style) if isinstance(p, str) else p for p in parts)))


def note(text: str | Text, style: str = "") -> None:
    """Print to stderr, which leaves stdout to results."""
    Console(stderr=True, soft_wrap=True).print(plain(text, style) if isinstance(text, str) else text)


def warn(warning: str) -> None:
    note(f"Warning: {warning}", "yellow")


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2, default=to_jsonable_python)
    print(UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_diff(diff: str) -> None:
    for line in re.split(r"\r\n|\r|\n", diff.rstrip("\r\n")):
        say(line, style=next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), "dim"))


def print_table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*(plain(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else "never"


def is_interactive() -> bool:
    """Say whether a person is there to answer a question. The terminal of a harness's shell tool has nobody."""
    if any(harness.terminal_variable in os.environ for harness in HARNESSES if harness.terminal_variable):
        return False
    return sys.stdin.isatty() and sys.stdout.isatty()


def confirm(question: str) -> bool:
    """Ask before a change that `--yes` would make without asking."""
    with needing_answers("No answer came, so nothing was changed. Pass --yes to skip the question."):
        return typer.confirm(question, err=True)


@contextmanager
def needing_answers(advice: str) -> Iterator[None]:
    """Raise CuratorError with this advice if a script's input ends at a question. Ctrl+C on a terminal just aborts."""
    try:
        yield
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        note("")  # Ends the question's line.
        raise CuratorError(advice) from None


@contextmanager
def progress_bar() -> Iterator["run.Progress"]:
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        tasks = {"": bar.add_task("Starting", total=None)}

        def show(doing: str, done: int, total: int) -> None:
            if doing not in tasks:
                bar.remove_task(tasks.popitem()[1])
                tasks[doing] = bar.add_task(doing, total=total or None)
            bar.update(tasks[doing], completed=done)

        yield show
