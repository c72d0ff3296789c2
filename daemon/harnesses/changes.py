"""Shows and writes the changes that `setup` plans to the person's own files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import find_secrets, without
from memcurator.storage.memory.diff import diff
from memcurator.storage.memory.folder import destination, read_text, write_file


@dataclass(frozen=True)
class FileChange:
    """A planned change to one file. Where `before` or `after` is None, the file does not exist."""

    path: Path
    before: str | None
    after: str | None
    own_folders: int = 0
    """How many of the folders above a deleted file go with it, if that leaves them empty."""

    def diff(self) -> str:
        """Return the change as a unified diff, without secrets."""
        name = str(self.path.absolute()).lstrip("/")
        before = {} if self.before is None else {name: self.before}
        after = {} if self.after is None else {name: self.after}
        # Settings files hold keys, and an agent may be the one who reads this.
        return without(diff(before, after), find_secrets(self.before or ""))


def current(path: Path) -> str | None:
    """Return a file's text, or None if it does not exist."""
    return read_text(path) if os.path.exists(path) else None  # noqa: PTH110 (Path.exists raises where we may not look)


def apply(changes: Sequence[FileChange]) -> None:
    """Write the changes. Nothing is written unless every file is writable and still as it was when planned."""
    targets = {change: Path(os.path.realpath(change.path)) for change in changes}
    try:
        for change, real in targets.items():
            if current(change.path) != change.before:
                raise CuratorError(f"{change.path} changed meanwhile, so nothing was written. Run this again.")
            destination(real.parent, real.name)
        for change, real in targets.items():
            if change.after is None:
                _delete(change)
            else:
                write_file(real.parent, real.name, change.after, replacing=change.before)
    except OSError as error:
        raise CuratorError(f"Cannot write {change.path}: {error.strerror}. Fix that, and run this again.") from error


def _delete(change: FileChange) -> None:
    change.path.unlink()
    with suppress(OSError):
        for folder in change.path.parents[: change.own_folders]:
            folder.rmdir()
