"""Recognizes the prompts of custom commands, which some harnesses store as if the person had typed them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.packed_list import compact
from memcurator.storage.base.text import normalized
from memcurator.storage.memory.entries import front_matter_end, split_lines
from memcurator.storage.memory.folder import read_text
from memcurator.storage.memory.harnesses import BY_FORMAT, Harness
from memcurator.storage.transcripts.turns import Conversation, Turn

# An argument, or a shell command whose output takes its place.
_PLACEHOLDER = re.compile(r"(\$(?:ARGUMENTS|@|\d+|\{[^}\n]*\})|!`[^`]*`)")
_FEWEST_CHARACTERS = 20
"""A person may well type the words of a shorter template."""


def as_typed(conversation: Conversation, project: Path) -> Conversation:
    """Return the conversation with each prompt that fits the file of a command written as `/name arguments`."""
    harness = BY_FORMAT.get(conversation.format)
    if not harness or not (templates := dict(_templates(harness, project))):
        return conversation
    return replace(conversation, turns=compact(_as_command(turn, templates) for turn in conversation.turns))


def _templates(harness: Harness, project: Path) -> Iterator[tuple[str, str]]:
    for folder in harness.command_paths(project):
        for file in filter(Path.is_file, sorted(folder.glob("**/*.md"))):
            with suppress(CuratorError):
                lines = split_lines(normalized(read_text(file)))
                body = "".join(lines[front_matter_end(lines) :]).strip()
                if len(_PLACEHOLDER.sub("", body)) >= _FEWEST_CHARACTERS:
                    yield file.relative_to(folder).with_suffix("").as_posix(), body


def _as_command(turn: Turn, templates: dict[str, str]) -> Turn:
    if turn.role == "human":
        for name, template in templates.items():
            if (arguments := _arguments(turn.text, template)) is not None:
                return turn._replace(text=" ".join([f"/{name}", *arguments]))
    return turn


def _arguments(prompt: str, template: str) -> list[str] | None:
    """Return what the person gave to make this prompt of the template, or None if it does not fit."""
    opening, *rest = (part.strip() for part in _PLACEHOLDER.split(template))
    if not prompt.startswith(opening):
        return None
    found = []
    left = prompt.removeprefix(opening)
    is_typed = True  # Without a placeholder, the arguments follow the template.
    for placeholder, text in zip(rest[::2], rest[1::2], strict=True):
        is_typed = is_typed and placeholder.startswith("$")
        if not text:
            continue
        value, fits, left = left.partition(text)
        if not fits:
            return None
        if is_typed:
            found.append(value.strip())
        is_typed = True
    if is_typed:
        found.append(left.strip())
    return list(filter(None, dict.fromkeys(found)))
