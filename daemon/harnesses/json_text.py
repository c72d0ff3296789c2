"""Edits the text of a valid JSON document, and leaves every other byte as it was."""

import json
import re
from dataclasses import dataclass

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,:\ufeff]*")
_INDENT = re.compile(r"(?<=[\r\n])[ \t]+(?=\S)")
_NEWLINE = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class _Member:
    """A member of an object or list, with the offsets of its start, its value and its end."""

    key: str | int
    start: int
    value: int
    end: int


def source(text: str, place: Place) -> str:
    """Return the text of the value at a place, as it is written."""
    member = _find(text, place)
    return text[member.value : member.end]


def replace(text: str, place: Place, new_source: str) -> str:
    """Return the document with `new_source` as the text of the value at a place."""
    member = _find(text, place)
    return text[: member.value] + new_source + text[member.end :]


def append(text: str, place: Place, key: str | None, value: object) -> str:
    """Add a last member to an object, or with no key to a list, in the layout of its neighbours."""
    container = _find(text, place)
    members = _members(text, container)
    step = found[0] if (found := _INDENT.search(text)) else "  "
    newline = found[0] if (found := _NEWLINE.search(text)) else "\n"
    if members:
        gap = text[len(text[: members[-1].start].rstrip()) : members[-1].start]
        new = _written(key, value, gap, step, newline)
        return f"{text[: members[-1].end]},{gap}{new}{text[members[-1].end :]}"
    line = _NEWLINE.split(text[: container.value])[-1]
    outer = newline + line[: len(line) - len(line.lstrip(" \t"))]
    new = outer + step + _written(key, value, outer + step, step, newline) + outer
    return text[: container.value + 1] + new + text[container.end - 1 :]


def remove(text: str, place: Place) -> str:
    """Return the document without the member at a place.

    This undoes `append`, except for the white space inside a container that it leaves empty.
    """
    container = _find(text, place[:-1])
    member = _find(text, place)
    members = _members(text, container)
    if at := members.index(member):
        return text[: members[at - 1].end] + text[member.end :]
    if len(members) > 1:
        return text[: member.start] + text[members[1].start :]
    return text[: container.value + 1] + text[container.end - 1 :]


def _written(key: str | None, value: object, gap: str, step: str, newline: str) -> str:
    """Return the text of a new member. `gap` is the white space before it, and `step` is one level of indent."""
    *earlier_lines, margin = _NEWLINE.split(gap)
    body = json.dumps(value, ensure_ascii=False, indent=step if earlier_lines else None)
    return ("" if key is None else f"{json.dumps(key)}: ") + body.replace("\n", newline + margin)


def _find(text: str, place: Place) -> _Member:
    start = _skip(text, 0)
    member = _Member("", start, start, _DECODER.raw_decode(text, start)[1])
    for key in place:
        # Of a repeated key the last one counts, as it does for the harness.
        member = {child.key: child for child in _members(text, member)}[key]
    return member


def _members(text: str, container: _Member) -> list[_Member]:
    members: list[_Member] = []
    end = container.value + 1
    while (start := _skip(text, end)) < container.end - 1:
        if text[container.value] == "{":
            key, end = _DECODER.raw_decode(text, start)
        else:
            key = len(members)
            end = start
        value = _skip(text, end)
        end = _DECODER.raw_decode(text, value)[1]
        members.append(_Member(key, start, value, end))
    return members


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at
