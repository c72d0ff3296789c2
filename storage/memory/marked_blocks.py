"""Finds the blocks that the person or another tool has put between markers. No edit may change them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_KEEP = "memcurator keep"
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_MARK = re.compile(r"<!--(.{1,200}?)-->|^\s*<(/?[a-z]+(?:-[a-z]+)+)>\s*$")
_OPENS = {"begin", "start"}
_CLOSES = {"end", "stop"}


class _Opening(NamedTuple):
    name: str
    says_begin: bool
    line: int


def marked_lines(lines: Sequence[str]) -> set[int]:
    """Return the indexes of the lines from each opening marker to its closing one, markers included.

    Tools spell a pair as `x`/`/x`, `BEGIN x`/`END x` or `x:start`/`x:end`, in a comment or a hyphenated tag. Our own
    marker, left open, holds to the end of the file.
    """
    marked: set[int] = set()
    opened: list[_Opening] = []
    for at, line in enumerate(lines):
        if "<" not in line:
            continue
        for mark in _MARK.finditer(_CODE_SPAN.sub("", line)):
            label = (mark[1] or mark[2]).strip().lower()
            words = re.findall(r"[^\W_]+", label)
            name = " ".join(word for word in words if word not in _OPENS | _CLOSES)
            if not label.startswith("/") and _CLOSES.isdisjoint(words):
                opened.append(_Opening(name, not _OPENS.isdisjoint(words), at))
                continue
            # An opening marker often carries more than its closing one: a version, a hash, a warning.
            same_name = [opening for opening in opened if opening.name.startswith(name)]
            pairs = same_name or [opening for opening in opened if opening.says_begin]
            if pairs:
                opened.remove(pairs[-1])
                marked.update(range(pairs[-1].line, at + 1))
    for opening in opened:
        if opening.name == _KEEP:
            marked.update(range(opening.line, len(lines)))
    return marked
