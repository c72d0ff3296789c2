"""Blocks that the person or another tool has fenced off with markers."""

import re
from collections.abc import Sequence

_KEEP = "memcurator keep"
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_MARK = re.compile(r"<!--(.{1,200}?)-->|^\s*<(/?[a-z]+(?:-[a-z]+)+)>\s*$")
_OPENS = {"begin", "start"}
_CLOSES = {"end", "stop"}


def marked_lines(lines: Sequence[str]) -> set[int]:
    """The lines from each opening marker to its closing one, markers included.

    Tools spell a pair as `x`/`/x`, `BEGIN x`/`END x` or `x:start`/`x:end`, in a comment or a hyphenated tag.
    Our own marker, left open, holds to the end of the file.
    """
    marked: set[int] = set()
    opened: list[tuple[str, bool, int]] = []
    for at, line in enumerate(lines):
        for mark in _MARK.finditer(_CODE_SPAN.sub("", line)) if "<" in line else ():
            label = (mark[1] or mark[2]).strip().lower()
            words = re.findall(r"[^\W_]+", label)
            name = " ".join(word for word in words if word not in _OPENS | _CLOSES)
            if not label.startswith("/") and _CLOSES.isdisjoint(words):
                opened.append((name, not _OPENS.isdisjoint(words), at))
                continue
            # An opening marker often carries more than its closing one: a version, a hash, a warning.
            pairs = [o for o in opened if o[0].startswith(name)] or [o for o in opened if o[1]]
            if pairs:
                opened.remove(pairs[-1])
                marked.update(range(pairs[-1][2], at + 1))
    for name, _, at in opened:
        if name == _KEEP:
            marked.update(range(at, len(lines)))
    return marked
