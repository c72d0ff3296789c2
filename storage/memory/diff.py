"""The difference between two memories, as a unified diff."""

from collections.abc import Iterator
from difflib import unified_diff

from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import split_lines


def changed_paths(before: Files, after: Files) -> list[str]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def diff(before: Files, after: Files) -> str:
    return "".join(line for path in changed_paths(before, after) for line in _file_diff(path, before, after))


def _file_diff(path: str, before: Files, after: Files) -> Iterator[str]:
    old, new = (split_lines(files.get(path, "")) for files in (before, after))
    source, target = (
        f"{side}/{path}" if path in files else "/dev/null" for side, files in (("a", before), ("b", after))
    )
    for line in unified_diff(old, new, source, target, n=2):
        yield line if line.endswith(("\r", "\n")) else f"{line}\n\\ No newline at end of file\n"
