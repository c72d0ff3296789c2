"""The difference between two memories, as a unified diff."""

from collections.abc import Iterator
from difflib import unified_diff

from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import split_lines


def changed_paths(before: Files, after: Files) -> list[str]:
    """Return the sorted paths of the files that were added, changed or deleted."""
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def diff(before: Files, after: Files) -> str:
    """Return one unified diff of all the files that differ."""
    return "".join(line for path in changed_paths(before, after) for line in _file_diff(path, before, after))


def _file_diff(path: str, before: Files, after: Files) -> Iterator[str]:
    old = split_lines(before.get(path, ""))
    new = split_lines(after.get(path, ""))
    source = f"a/{path}" if path in before else "/dev/null"
    target = f"b/{path}" if path in after else "/dev/null"
    for line in unified_diff(old, new, source, target, n=2):
        yield line if line.endswith(("\r", "\n")) else f"{line}\n\\ No newline at end of file\n"
