"""Turns a unified diff into rows, and marks the words that changed."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

from memcurator.storage.memory.entries import BOM, split_lines

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\s+|.")
_ALIKE = 0.5
# Matching takes quadratic time, and marks help nobody in a long passage.
_MOST_WORDS = 1500

Kind = Literal["same", "removed", "added", "gap"]
_KINDS: dict[str, Kind] = {" ": "same", "-": "removed", "+": "added"}


@dataclass
class Row:
    kind: Kind
    parts: list[tuple[str, bool]]
    """Its text, in pieces that are marked or not."""


@dataclass
class File:
    path: str
    state: Literal["changed", "new", "deleted"]
    rows: list[Row] = field(default_factory=list)


def files(diff: str) -> list[File]:
    """Return the rows of each file in a diff."""
    found: list[File] = []
    source = ""
    left = 0
    for line in (line.rstrip("\r\n") for line in split_lines(diff)):
        if line.startswith("\\"):
            continue
        if left:  # Counted, since a removed line may look like a header.
            found[-1].rows.append(Row(_KINDS[line[:1] or " "], [(line[1:].removeprefix(BOM), False)]))
            left -= 1 if line[:1] in ("+", "-") else 2
        elif hunk := _HUNK.match(line):
            left = int(hunk[1] or 1) + int(hunk[2] or 1)
            if found[-1].rows:
                found[-1].rows.append(Row("gap", []))
        elif line.startswith("--- "):
            source = line[4:]
        elif line == "+++ /dev/null":
            found.append(File(source[2:], "deleted"))
        elif line.startswith("+++ "):
            found.append(File(line[6:], "new" if source == "/dev/null" else "changed"))
    for file in found:
        for _, run in groupby(file.rows, lambda row: row.kind in ("removed", "added")):
            _mark(list(run))
    return found


def _mark(run: list[Row]) -> None:
    """Mark the changed words in a run of rows. Each new line is compared with the old one that is most like it."""
    words = {id(row): _WORD.findall(row.parts[0][0]) for row in run if row.kind in ("removed", "added")}
    if sum(map(len, words.values())) > _MOST_WORDS:
        return
    removed = [row for row in run if row.kind == "removed"]
    for new in (row for row in run if row.kind == "added"):
        pairs = [(SequenceMatcher(str.isspace, words[id(old)], words[id(new)], autojunk=False), old) for old in removed]
        if not pairs:
            return
        matcher, old = max(pairs, key=lambda pair: pair[0].ratio())
        if matcher.ratio() >= _ALIKE:
            codes = matcher.get_opcodes()
            old.parts = _joined([("".join(words[id(old)][a:b]), tag != "equal") for tag, a, b, _, _ in codes])
            new.parts = _joined([("".join(words[id(new)][a:b]), tag != "equal") for tag, _, _, a, b in codes])
            removed = [row for row in removed if row is not old]


def _joined(parts: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """Join neighbouring parts that are marked alike. A space between two marked words is marked too."""
    parts = [part for part in parts if part[0]]
    bridged = [
        (text, marked or (text.isspace() and 0 < at < len(parts) - 1)) for at, (text, marked) in enumerate(parts)
    ]
    return [("".join(text for text, _ in same), marked) for marked, same in groupby(bridged, lambda part: part[1])]
