"""The difference between two memories, as a unified diff."""

import re
from collections.abc import Iterator
from difflib import unified_diff

from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import split_lines

_CONTEXT = 2
_SHORT_FILE = 20_000
_BLOCK = 2000


def changed_paths(before: Files, after: Files) -> list[str]:
    """Return the sorted paths of the files that were added, changed or deleted."""
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def diff(before: Files, after: Files) -> str:
    """Return one unified diff of all the files that differ."""
    return "".join(line for path in changed_paths(before, after) for line in _file_diff(path, before, after))


def _file_diff(path: str, before: Files, after: Files) -> Iterator[str]:
    skipped, old, new = _differing_lines(before.get(path, ""), after.get(path, ""))
    source = f"a/{path}" if path in before else "/dev/null"
    target = f"b/{path}" if path in after else "/dev/null"
    for line in unified_diff(old, new, source, target, n=_CONTEXT):
        if line.startswith("@@"):
            line = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skipped), line)
        yield line if line.endswith(("\r", "\n")) else f"{line}\n\\ No newline at end of file\n"


def _differing_lines(old: str, new: str) -> tuple[int, list[str], list[str]]:
    """Return how many lines at the start are left out, and the lines of both texts around their differences.

    Comparing lines is slow, so the equal start and end of a long file are cut off first, a block at a time.
    """
    start = end = 0
    shorter = min(len(old), len(new))
    if shorter > _SHORT_FILE:
        while start + _BLOCK < shorter and old[start : start + _BLOCK] == new[start : start + _BLOCK]:
            start += _BLOCK
        while start + end + _BLOCK < shorter and old[-end - _BLOCK : -end or None] == new[-end - _BLOCK : -end or None]:
            end += _BLOCK
    head = old[:start].rsplit("\n", _CONTEXT + 1)[0] + "\n" if old.count("\n", 0, start) > _CONTEXT else ""
    rest = old[len(old) - end :].split("\n", _CONTEXT + 1)
    tail = len(rest[-1]) if len(rest) > _CONTEXT + 1 else 0
    skipped = head.count("\n") + head.count("\r") - head.count("\r\n")
    return skipped, split_lines(old[len(head) : len(old) - tail]), split_lines(new[len(head) : len(new) - tail])
