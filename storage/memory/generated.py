"""Memory files that Ruler, rulesync or a script generates, and the sources that they are made from.

A generator copies each source's text into its outputs. So a source is found by its text, and no generator is ever run.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from memcurator.storage.base.text import normalized, shorten
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import front_matter_end, parse, split_lines

FOLDERS = (".ruler", ".rulesync")
SOURCES = r"(?-i:\.ruler/(?!skills/|agents/).+\.md|\.rulesync/rules/.+\.md)"
"""The pattern of a source's path."""

_RULER_SOURCE = re.compile(r"^<!-- Source: (\S*\.ruler/.+?) -->", re.MULTILINE)
_COMMENT = re.compile(r"<!--(.*?)-->", re.DOTALL)
_GENERATED = re.compile(r"generated (?:by|from|file)\b|auto-?generated|@generated|is generated", re.IGNORECASE)
_HANDS_OFF = re.compile(r"(?:do not|don't|never) (?:hand-)?(?:edit|modify) (?:this file|it|directly|by hand|manually)")
_ONE_BLOCK = re.compile(r"\b(?:begin|start|end|section|block|table of contents|toc)\b", re.IGNORECASE)
_HEADER_LINES = 6
_HEADER_CHARACTERS = 10_000


class Span(NamedTuple):
    """Where a source's text stands in an output."""

    start: int
    end: int
    source: str


def bodies(files: Files) -> dict[str, str]:
    """Return the text that each source gives to its outputs, by the source's path."""
    found = {path: _body(path, text) for path, text in files.items() if re.fullmatch(SOURCES, path)}
    return {path: body for path, body in found.items() if body}


def spans(text: str, sources: dict[str, str]) -> list[Span]:
    """Return the places of the sources that a text holds whole and once, in order. `sources` is from `bodies`."""
    lines = f"\n{normalized(text)}\n"
    found = sorted(
        Span(start := lines.index(f"\n{body}\n"), start + len(body), path)
        for path, body in sources.items()
        if lines.count(f"\n{body}\n") == 1
    )
    return [] if any(first.end > second.start for first, second in pairwise(found)) else found


def new_bodies(old: str, new: str, sources: dict[str, str]) -> dict[str, str]:
    """Return the texts that sources need, so that a generator makes `new` where it made `old`.

    The result is empty if the change is not all inside the sources' texts.
    """
    if not sources:
        return {}
    places = spans(old, sources)
    for changing in (*([place] for place in places), places):
        found = _between(normalized(old), normalized(new), changing)
        if found:
            return {path: body for path, body in found.items() if body != sources[path]}
    return {}


def with_bodies(path: str, text: str, sources: dict[str, str], changed: dict[str, str]) -> str:
    """Return a source or an output with the `changed` texts in place of the sources' old ones."""
    result = normalized(text)
    if path in sources:
        head, _, tail = result.rpartition(sources[path])
        result = head + changed.get(path, sources[path]) + tail
    else:
        for place in reversed(spans(text, sources)):
            result = result[: place.start] + changed.get(place.source, sources[place.source]) + result[place.end :]
    if result == normalized(text):
        return text
    document = parse(path, text)
    return document.bom + result.replace("\n", document.newline)


def origin(text: str, sources: dict[str, str]) -> str | None:
    """Return what a file is generated from, in words for a person. None means that people write it."""
    marked = _RULER_SOURCE.findall(text) if ".ruler/" in text else []
    named = marked or [path for path, body in sources.items() if _mostly_in(body, text)]
    if named:
        return f"from {shorten(', '.join(named), 200)}"
    notice = next(_notices(normalized(text[:_HEADER_CHARACTERS])), None)
    return f"(it says “{shorten(notice, 200)}”)" if notice else None


def _body(path: str, text: str) -> str:
    lines = split_lines(normalized(text))
    # Ruler copies front matter too.
    start = front_matter_end(lines) if path.startswith(".rulesync/") else 0
    return "".join(lines[start:]).strip()


def _between(old: str, new: str, places: list[Span]) -> dict[str, str] | None:
    """Return what stands in `new` at each of these places of `old`, or None if the text around them has changed."""
    if not places:
        return None
    first, last = old[: places[0].start].strip(), old[places[-1].end :].strip()
    rest = new.strip()
    if not rest.startswith(first) or not rest[len(first) :].endswith(last):
        return None
    rest = rest[len(first) :].removesuffix(last)
    found = {}
    for place, following in pairwise(places):
        divider = old[place.end : following.start].strip()
        if not divider or rest.count(divider) != 1:
            return None
        body, _, rest = rest.partition(divider)
        found[place.source] = body.strip()
    return found | {places[-1].source: rest.strip()}


def _mostly_in(body: str, text: str) -> bool:
    """Say whether a text has most lines of a source. It may have been generated before the source's last change."""
    lines = {line for line in map(str.strip, body.splitlines()) if line and not line.startswith("#")}
    return 2 * len(lines.intersection(map(str.strip, text.splitlines()))) > len(lines)


def _notices(text: str) -> Iterator[str]:
    """Yield the remarks at the top of a file that call the whole of it generated."""
    lines = split_lines(text)
    opening = [line for line in lines[front_matter_end(lines) :] if line.strip()]
    header = "".join(opening[:_HEADER_LINES])
    for comment in _COMMENT.findall(header):
        if _GENERATED.search(comment) and not _ONE_BLOCK.search(comment):
            yield " ".join(comment.split())
    for line in header.splitlines():
        is_about_itself = re.match(r"\W*(?:this (?:file|document)|auto-?generated|generated)\b", line, re.IGNORECASE)
        if is_about_itself and _GENERATED.search(line) and _HANDS_OFF.search(line.lower()):
            yield line.strip("> *_")
