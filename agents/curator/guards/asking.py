"""Asks a chat model which themes can be checked, and for the data of their guards."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from pydantic import BaseModel

from memcurator.agents.curator.engines.excerpts import labelled
from memcurator.agents.curator.guards.backtest import Past
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import counted, shorten
from memcurator.storage.database.tables import Theme
from memcurator.storage.guards.steps import Edited, Ran
from memcurator.storage.inbox import evidence
from memcurator.storage.memory import guards
from memcurator.storage.memory.guards import Guard
from memcurator.storage.transcripts import shell

_COMMANDS_SHOWN = 60
_SUFFIXES_SHOWN = 10
_PLAIN_WORD = re.compile(r"[A-Za-z][\w:.-]{0,29}")
_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")


class Suggestion(BaseModel):
    themes: list[int]
    name: str
    kind: guards.Kind
    commands: list[str] = []
    paths: list[str] = []
    unless: list[str] = []
    before: guards.Moment | None = None
    reason: str

    def guard(self) -> Guard:
        """Return its guard. Raise ValueError if that is invalid."""
        if len(self.name) > 60 or not _NAME.fullmatch(self.name):
            raise ValueError(f"the name {self.name!r} is not a few lowercase words with hyphens")
        fields = self.model_dump(exclude={"themes", "name"})
        return guards.from_fields(self.name, {key: value for key, value in fields.items() if value})


class Suggestions(BaseModel):
    guards: list[Suggestion]

    def check(self) -> None:
        """Raise ValueError if a guard is invalid, so that the model is asked once more."""
        for suggestion in self.guards:
            suggestion.guard()


def describe(theme: Theme) -> str:
    """Return a theme's statement and the best of its evidence."""
    found = evidence.of_sightings(theme.sightings)
    lines = [f"({counted(found.conversations, 'conversation')}) {theme.statement}"]
    lines += [f"the person said: {shorten(quote.text, 200)}" for quote in found.best_quotes()]
    for call in (failure.call for failure in found.best_failures()):
        worked = f"; then worked: {shorten(call.fix, 100)}" if call.fix else ""
        lines.append(f"ran: {shorten(call.command, 100)}; error: {shorten(call.error, 160)}{worked}")
    return "\n".join(lines)


def render(
    themes: Sequence[Theme], history: Sequence[Past], known: Sequence[Guard], secrets: frozenset[str]
) -> Iterator[str]:
    """Yield the parts of the request. `known` are the guards that exist, wait or were refused."""
    yield "RULES\n"
    for number, theme in enumerate(themes, 1):
        yield labelled(f"T{number}", describe(theme))
    commands, suffixes = _habits(history)
    yield f"\nCOMMANDS, each with the number of the {len(history)} conversations that ran it\n"
    yield from (f"{count} {command}\n" for command, count in commands.most_common(_COMMANDS_SHOWN))
    yield "\nEDITED FILES, likewise\n"
    yield from (f"{count} *{suffix}\n" for suffix, count in suffixes.most_common(_SUFFIXES_SHOWN))
    if known:
        yield "\nGUARDS THAT EXIST OR WERE REFUSED\n"
        yield from (f"{guard.name}: {shorten(redact(guard.text(), secrets), 300)}\n" for guard in known)


def _habits(history: Sequence[Past]) -> tuple[Counter[str], Counter[str]]:
    """Count the conversations that ran each command with success, and those that edited each kind of file."""
    commands: Counter[str] = Counter()
    suffixes: Counter[str] = Counter()
    for past in history:
        steps = [step for event in past.events if event.outcome == "ok" for step in event.steps]
        heads = {_head(step.words) for step in steps if isinstance(step, Ran)}
        commands.update(sorted(head for head in heads if not shell.only_shows(head)))
        endings = {PurePosixPath(step.path).suffix for step in steps if isinstance(step, Edited)}
        suffixes.update(sorted(ending for ending in endings if ending[1:].isalnum()))
    return commands, suffixes


def _head(words: list[str]) -> str:
    """Return a command's program and subcommands, without options, paths and free text."""
    return " ".join([shorten(words[0], 60), *takewhile(_PLAIN_WORD.fullmatch, words[1:3])])
