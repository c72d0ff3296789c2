"""Finds the markers that an unfinished merge leaves in a memory file."""

import re
from pathlib import Path

from memcurator.storage.base import git
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import parse

_MARKER = re.compile(r"^\ufeff?(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)


def conflicted(folder: str | None, files: Files) -> list[str]:
    """Return the files that hold conflict markers. One in a code block is an example, unless git knows better."""
    return [
        path
        for path, text in files.items()
        if _MARKER.search(text) and (_is_outside_code(path, text) or (folder and git.is_unmerged(Path(folder), path)))
    ]


def refuse_conflicts(folder: str | None, files: Files) -> None:
    """Raise CuratorError if one of the files holds conflict markers."""
    if paths := conflicted(folder, files):
        raise CuratorError(f"{paths[0]} holds conflict markers. Finish the merge, then try again.")


def _is_outside_code(path: str, text: str) -> bool:
    document = parse(path, text)
    in_code = {at for entry in document.entries if entry.kind == "code" for at in range(entry.start, entry.end)}
    return any(_MARKER.match(line) for at, line in enumerate(document.lines) if at not in in_code)
