"""The format of a guard: a rule as data, in a JSON file of its own.

The hook imports this before every tool call, so it uses only quick parts of the standard library.
"""

import json
from typing import Literal, NamedTuple

from memcurator.storage.base import json_errors

FOLDER = ".agents/guards"
MARK = "memcurator guard "
"""Starts all that the hook tells an agent, so that nothing is learnt from it when it is read back in a transcript."""
MOST_CHARACTERS = 16_000
_MOST_PATTERNS = 20
_LONGEST_PATTERN = 200
_LONGEST_REASON = 600
# Emoji, Persian and Indic scripts need the joiners, and right-to-left text needs the direction marks.
_WITHOUT_MARKS = str.maketrans("", "", "\u200c\u200d\u200e\u200f")

Kind = Literal["refuse", "protect", "require"]
Moment = Literal["commit", "end_of_turn"]

# For each kind: the field that it needs, then those that it may have.
_FIELDS = {
    "refuse": ("commands", "unless"),
    "protect": ("paths", "unless"),
    "require": ("commands", "before", "paths"),
}


class GuardError(ValueError):
    """A guard is invalid. The message is worded to follow "NAME.json is invalid: "."""


class Guard(NamedTuple):
    name: str
    kind: Kind
    reason: str
    """What the agent is told when the guard fires."""
    commands: tuple[str, ...] = ()
    """The commands that are refused, or those of which one is required."""
    paths: tuple[str, ...] = ()
    """The files that are protected, or those whose edit makes the command required. There, none means any file."""
    unless: tuple[str, ...] = ()
    """Exceptions to the refused commands or the protected paths."""
    before: Moment | None = None

    @property
    def path(self) -> str:
        return f"{FOLDER}/{self.name}.json"

    def text(self) -> str:
        """Return the text of its file, with one line for each field."""
        fields = {key: getattr(self, key) for key in ("kind", *_FIELDS[self.kind], "reason")}
        lines = [f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in fields.items() if value]
        return "{\n" + ",\n".join(lines) + "\n}\n"


def parse(path: str, text: str) -> Guard:
    """Read a guard's file. Raise GuardError if it is invalid."""
    if len(text) > MOST_CHARACTERS:
        raise GuardError(f"it is over {MOST_CHARACTERS:,} characters")
    try:
        fields = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise GuardError(f"it is not JSON ({json_errors.describe(error)})") from error
    return from_fields(path.rpartition("/")[2].removesuffix(".json"), fields)


def from_fields(name: str, fields: object) -> Guard:
    """Make a guard from the fields of its file. Raise GuardError if they are invalid."""
    if not isinstance(fields, dict) or fields.get("kind") not in list(_FIELDS):
        raise GuardError('it must be an object whose `kind` is "refuse", "protect" or "require"')
    kind = fields["kind"]
    known = ("kind", *_FIELDS[kind], "reason")
    if unknown := [key for key in fields if key not in known]:
        raise GuardError(f"a {kind} guard has no field {unknown[0]!r}, only {', '.join(known)}")
    if not _is_line(fields.get("reason"), _LONGEST_REASON):
        raise GuardError(f"its `reason` must be one line of up to {_LONGEST_REASON} visible characters")
    if kind == "require" and fields.get("before") not in ("commit", "end_of_turn"):
        raise GuardError('its `before` must be "commit" or "end_of_turn"')
    commands, paths, unless = (_patterns(key, fields.get(key, [])) for key in ("commands", "paths", "unless"))
    needed = _FIELDS[kind][0]
    if not fields.get(needed):
        raise GuardError(f"a {kind} guard needs `{needed}`")
    for command in commands + (unless if kind == "refuse" else ()):
        if not {"&&", "||", "|", ";"}.isdisjoint(command.replace(";", " ; ").split()):
            raise GuardError(f"{command!r} is several commands, and a pattern matches only one")
    return Guard(name, kind, fields["reason"], commands, paths, unless, fields.get("before"))


def _patterns(key: str, given: object) -> tuple[str, ...]:
    if isinstance(given, list) and len(given) <= _MOST_PATTERNS and all(_is_line(p, _LONGEST_PATTERN) for p in given):
        return tuple(given)
    raise GuardError(
        f"its `{key}` must be a list of up to {_MOST_PATTERNS} patterns, "
        f"each one line of up to {_LONGEST_PATTERN} visible characters"
    )


def _is_line(value: object, longest: int) -> bool:
    """Say whether a value is one line of visible text. Spaces of any kind are allowed."""
    if not isinstance(value, str) or not 0 < len(value.strip()) <= longest:
        return False
    return len(value.splitlines()) == 1 and "".join(value.split()).translate(_WITHOUT_MARKS).isprintable()
