"""Parses a Markdown file into entries: the blocks that an edit can address."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from markdown_it import MarkdownIt

from memcurator.storage.memory.marked_blocks import GENERATOR_MARK, marked_lines

Kind = Literal["front_matter", "heading", "item", "paragraph", "table_head", "row", "code", "rule", "other"]

_LARGE = 16_000
BOM = "\ufeff"
MARKER = re.compile(r"[ \t]*(?:[-+*]|\d{1,9}[.)])(?:[ \t]{1,4}|$)")
# Markdown knows three line endings; str.splitlines knows more.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MARKDOWN = MarkdownIt("commonmark").enable("table").disable("inline")
_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "fence": "code",
    "code_block": "code",
    "hr": "rule",
}


@dataclass(frozen=True)
class Ref:
    """Identifies an entry by its file and text. It survives renumbering, and edits elsewhere in the file.

    `occurrence` tells apart entries with the same text, counting from 0.
    """

    path: str
    text: str
    occurrence: int = 0


@dataclass(frozen=True)
class Entry:
    """One block of a Markdown file, such as a heading, a list item, a paragraph or a table row."""

    ref: Ref
    kind: Kind
    start: int
    """Its first line, counted from 0."""
    end: int
    """The line after its last."""
    marker: str
    """A list item's bullet or number, with the spaces around it."""
    group: int
    """The first line of the list or table that holds the entry; otherwise its own."""
    level: int
    """A heading's level. It is 0 for any other entry."""
    heading: Ref | None
    """The nearest heading above it."""
    locked: bool
    """Whether it is front matter or in a marked block, which no edit may change."""

    @property
    def text(self) -> str:
        return self.ref.text

    @property
    def number(self) -> int | None:
        """Its number in a numbered list, or None."""
        digits = re.search(r"\d+", self.marker)
        return int(digits[0]) if digits else None

    @property
    def is_content(self) -> bool:
        """Whether it says something, unlike structure such as a heading or front matter."""
        return self.kind in ("item", "paragraph", "row", "code", "other")

    @property
    def is_lead_in(self) -> bool:
        """Whether it is a paragraph such as "Never:", without which the list after it means something else."""
        return self.kind == "paragraph" and self.text.rstrip("*_").endswith((":", "："))


@dataclass(frozen=True)
class Document:
    """A parsed Markdown file: its exact lines, and its entries in order."""

    path: str
    bom: str
    lines: tuple[str, ...]
    entries: tuple[Entry, ...]

    @property
    def text(self) -> str:
        return self.bom + "".join(self.lines)

    @cached_property
    def by_ref(self) -> dict[Ref, Entry]:
        return {entry.ref: entry for entry in self.entries}

    @cached_property
    def twins(self) -> dict[str, list[int]]:
        """The positions of the entries that have each text. Entries with the same text are called twins."""
        found: dict[str, list[int]] = {}
        for at, entry in enumerate(self.entries):
            found.setdefault(entry.text, []).append(at)
        return found

    @cached_property
    def newline(self) -> str:
        """The line ending that the file uses most."""
        endings = Counter(ending for line in self.lines if (ending := line[len(line.rstrip("\r\n")) :]))
        return endings.most_common(1)[0][0] if endings else "\n"

    @cached_property
    def headings(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == "heading"]

    def section(self, heading: Ref | None) -> list[Entry]:
        """Return the entries between a heading and the next one of any level."""
        return [entry for entry in self.entries if entry.heading == heading and entry.kind != "heading"]


def split_lines(text: str) -> list[str]:
    """Split a text at Markdown's line endings, and keep the endings."""
    return _LINE.findall(text)


def title(heading: str) -> str:
    """Return a heading's words, without its `#` marks or its underline."""
    return re.sub(r"^\s*#+\s*|\s+#+\s*$", "", heading.partition("\n")[0]).strip()


def bare_lines(lines: Sequence[str], marker: str) -> list[str]:
    """Return an entry's lines without their endings, the list marker and the indent under that marker."""
    indent = re.compile(rf"^(?:\t| {{0,{len(marker)}}})" if marker else "^")
    return [lines[0][len(marker) :].rstrip(), *(indent.sub("", line, count=1).rstrip() for line in lines[1:])]


def front_matter_end(lines: Sequence[str]) -> int:
    """Return the index of the line after the front matter, or 0 where there is none."""
    if not lines or lines[0].rstrip() != "---":
        return 0
    return next((at + 1 for at in range(1, len(lines)) if lines[at].rstrip() in ("---", "...")), 0)


def parse(path: str, text: str) -> Document:
    """Parse a Markdown file into its entries. Results are cached, but only a few of large files."""
    return (_parse_small if len(text) < _LARGE else _parse_large)(path, text)


def _parse(path: str, text: str) -> Document:
    bom = BOM if text.startswith(BOM) else ""
    lines = split_lines(text[len(bom) :])
    blocks = list(_blocks(lines))
    code = {
        at for kind, start, end, *_ in blocks if kind == "code" and lines[start][0] != " " for at in range(start, end)
    }
    marked = marked_lines(["" if at in code else line for at, line in enumerate(lines)])
    entries: list[Entry] = []
    seen: Counter[str] = Counter()
    heading = None
    for kind, start, end, group, level in blocks:
        while end > start + 1 and not lines[end - 1].strip(" \t\r\n"):
            end -= 1
        found = MARKER.match(lines[start].rstrip("\r\n")) if kind == "item" else None
        marker = found[0] if found else ""
        words = "\n".join(bare_lines(lines[start:end], marker))
        if kind == "other" and GENERATOR_MARK.fullmatch(words):
            kind = "rule"  # It divides the text, as a horizontal rule does.
        ref = Ref(path, words, seen[words])
        seen[words] += 1
        locked = kind == "front_matter" or not marked.isdisjoint(range(start, end))
        entries.append(Entry(ref, kind, start, end, marker, group, level, heading, locked))
        if kind == "heading":
            heading = ref
    return Document(path, bom, tuple(lines), tuple(entries))


_parse_small = lru_cache(maxsize=256)(_parse)
_parse_large = lru_cache(maxsize=8)(_parse)


def clear_caches() -> None:
    _parse_small.cache_clear()
    _parse_large.cache_clear()


def _blocks(lines: list[str]) -> Iterator[tuple[Kind, int, int, int, int]]:
    """Yield each entry's kind, first line, end, group and heading level."""
    skipped = front_matter_end(lines)
    if skipped:
        yield "front_matter", 0, skipped, 0, 0
    body = "\n" * skipped + "".join(line.rstrip("\r\n") + "\n" for line in lines[skipped:])
    group = 0
    container = ""
    for token in _MARKDOWN.parse(body):
        if token.map is None:
            continue
        start, end = token.map
        if token.level == 0:
            group = start
            container = token.type
            if token.type == "table_open":
                yield "table_head", start, start + 2, group, 0
            elif not token.type.endswith("list_open"):
                level = int(token.tag[1]) if token.type == "heading_open" else 0
                yield _KINDS.get(token.type, "other"), start, end, group, level
        elif token.type == "list_item_open" and token.level == 1:
            yield "item", start, end, group, 0
        elif token.type == "tr_open" and container == "table_open" and start > group:
            yield "row", start, end, group, 0
