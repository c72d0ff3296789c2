"""Lists a memory's skills, subagents and knowledge files, each with its name and description."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import yaml

from memcurator.storage.base.text import normalized, shorten
from memcurator.storage.memory.entries import front_matter_end, parse, split_lines, title
from memcurator.storage.memory.layout import Memory, Role, role


@dataclass(frozen=True)
class Part:
    """One skill, subagent or knowledge file."""

    path: str
    name: str
    description: str
    body: str
    fields: dict[str, Any]
    """Its front matter."""

    @property
    def tools(self) -> list[str] | None:
        """The tools that a subagent's front matter lists, or None where it has no such list."""
        given = self.fields.get("tools")
        names = given.replace(",", " ").split() if isinstance(given, str) else given
        return [str(name) for name in names] if isinstance(names, list) else None


def skills(memory: Memory) -> list[Part]:
    """Return the memory's skills, one for each name."""
    return _by_name(_parts(memory, "skill", "flat skill"))


def subagents(memory: Memory) -> list[Part]:
    """Return the memory's subagents, one for each name."""
    return _by_name(_parts(memory, "subagent"))


def knowledge(memory: Memory) -> list[Part]:
    """Return the memory's knowledge files, in the order of their paths."""
    return _parts(memory, "knowledge")


def _by_name(parts: list[Part]) -> list[Part]:
    """Keep the last part of each name. A harness's folder sorts first, so the agent's own file wins."""
    return list({part.name: part for part in parts}.values())


def _parts(memory: Memory, *roles: Role) -> list[Part]:
    paths = sorted(path for path in (*memory.files, *memory.aliases) if role(path) in roles)
    return [_part(path, normalized(memory.files[memory.aliases.get(path, path)])) for path in paths]


def _part(path: str, text: str) -> Part:
    lines = split_lines(text)
    end = front_matter_end(lines)
    try:
        given = yaml.safe_load("".join(lines[1 : end - 1])) if end else None
    except (yaml.YAMLError, ValueError, RecursionError):
        given = None  # Validation reports it. The body still serves.
    # A list of tools that cannot be read must not pass for none, which means all.
    unread: dict[str, Any] = {"tools": []} if any(line.startswith("tools") for line in lines[:end]) else {}
    fields = unread | (given if isinstance(given, dict) else {})
    body = "".join(lines[end:]).strip()
    place = PurePosixPath(path)
    own_name = place.parent.name if place.name.lower() in ("skill.md", "agents.md") else place.stem
    name = _text_field(fields, "name") or own_name
    description = _text_field(fields, "description") or _opening(body)
    return Part(path, shorten(name, 64), shorten(description, 1024), body, fields)


def _text_field(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def _opening(body: str) -> str:
    """Return a file's title and first words, to use where it has no description."""
    first = parse("", body[:2000]).entries[:2]
    if first and first[0].kind == "heading":
        return shorten(": ".join(title(entry.text) if entry.level else entry.text for entry in first), 200)
    return shorten(first[0].text, 200) if first else ""
