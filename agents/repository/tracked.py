"""The tracked files of a repository's default branch.

Their text comes from git's objects and never from the disk, so it holds no untracked file and follows no link.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from memcurator.storage.base import git, git_branches
from memcurator.storage.base.text import normalized
from memcurator.storage.memory.layout import role

_LARGEST_FILE = 1_000_000
_BYTES_AT_ONCE = 16_000_000
_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".rst")
_ALL_BUT_PROSE = (":(top)", *(f":(top,exclude)*{ending}" for ending in _PROSE))
_MOST_UNTRACKED = 500


@dataclass(frozen=True)
class Blob:
    id: str
    size: int
    is_file: bool
    """False for a symbolic link or a submodule."""


@dataclass(frozen=True)
class Line:
    file: str
    number: int
    text: str


class Repository:
    """One commit of the repository around a folder. Paths are relative to the repository's root."""

    def __init__(self, folder: Path, commit: str) -> None:
        self.folder = folder
        self.commit = commit
        """Empty where git tracks nothing in the folder, or a partial clone lacks the files. There are then no files."""

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        """Return the default branch, or HEAD where there is none. This reads no file."""
        commit = _default_branch(folder)
        if (
            not commit
            or not git.ask(folder, "ls-tree", "--name-only", commit, "--", ".")
            or _lacks_files(folder, commit)
        ):
            return cls(folder, "")
        return cls(folder, commit)

    @cached_property
    def prefix(self) -> str:
        """The path from the root to the folder, with a closing slash."""
        return git.prefix(self.folder) if self.commit else ""

    @cached_property
    def blobs(self) -> dict[str, Blob]:
        if not self.commit:
            return {}
        found = {}
        listed = git.read(self.folder, "ls-tree", "-r", "-l", "-z", "--full-tree", self.commit)
        for row in listed.decode(errors="replace").split("\0")[:-1]:
            about, _, path = row.partition("\t")
            mode, _, key, size = about.split()
            found[path] = Blob(key, int(size) if size.isdigit() else 0, mode.startswith("100") and size.isdigit())
        return found

    @cached_property
    def code(self) -> list[str]:
        """The files that are neither prose nor memory. Those can be as stale as the entry that is being checked."""
        return [path for path in self.blobs if not path.lower().endswith(_PROSE) and not role(path)]

    def texts(self, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yield each path with its text. Links, large files, binary files and unknown paths are left out."""
        batch: list[str] = []
        size = 0
        for path in paths:
            blob = self.blobs.get(path)
            if blob and blob.is_file and blob.size <= _LARGEST_FILE:
                batch.append(path)
                size += blob.size
            if size > _BYTES_AT_ONCE:
                yield from self._read(batch)
                batch, size = [], 0
        if batch:
            yield from self._read(batch)

    def text(self, path: str) -> str | None:
        return next((text for _, text in self.texts([path])), None)

    def first_lines(self, names: Collection[str], paths: Iterable[str]) -> dict[str, Line]:
        """Return the first line of these files that has each name as a whole word. Missing names are left out."""
        found: dict[str, Line] = {}
        wanted = set(names)
        for path, text in self.texts(paths) if wanted else ():
            for name in [name for name in wanted if name in text]:
                if match := re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text):
                    number = text.count("\n", 0, match.start()) + 1
                    found[name] = Line(path, number, text.split("\n")[number - 1])
                    wanted.remove(name)
            if not wanted:
                break
        return found

    def named(self, pattern: re.Pattern[str]) -> list[str]:
        """Return the files whose name, without its folder, matches a pattern."""
        return [path for path in self.blobs if pattern.fullmatch(PurePosixPath(path).name)]

    def checkout_has(self, name: str) -> bool:
        """Say whether the work in progress has a word: a feature branch, or changes that are not committed."""
        if name in self._added_by_checkout:
            return True
        untracked = [f":(literal){path}" for path in self._untracked]
        return bool(untracked and git.ask(self.folder, "grep", "--untracked", "-lIF", "-e", name, "--", *untracked))

    @cached_property
    def has_work_in_progress(self) -> bool:
        """Whether the checkout's tracked code differs from this commit's. This compares sizes and times."""
        changed = git.ask(self.folder, "diff-index", "--name-only", "-z", self.commit, "--", *_ALL_BUT_PROSE)
        return any(path and not role(path) for path in changed.split("\0"))

    @cached_property
    def _untracked(self) -> list[str]:
        listed = git.ask(self.folder, "ls-files", "-z", "--others", "--exclude-standard", "--", *_ALL_BUT_PROSE)
        return [path for path in listed.split("\0") if path and not role(path)][:_MOST_UNTRACKED]

    @cached_property
    def _added_by_checkout(self) -> str:
        changes = git.ask(self.folder, "diff-index", "-p", "-U0", self.commit, "--", *_ALL_BUT_PROSE)
        return "\n".join(line for line in changes.split("\n") if line.startswith("+"))

    def _read(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        contents = git_branches.contents(self.folder, {self.blobs[path].id for path in paths})
        for path in paths:
            content = contents[self.blobs[path].id]
            if b"\0" not in content:
                yield path, normalized(content.decode(errors="replace"))


def _lacks_files(folder: Path, commit: str) -> bool:
    """Say whether this is a partial clone that has not fetched all of a commit's files."""
    if not git.ask(folder, "config", "--get-regexp", r"^remote\..*\.promisor$"):
        return False
    objects = git.ask(folder, "rev-list", "--objects", "--missing=print", "--no-walk", commit)
    return not objects or "\n?" in objects


def _default_branch(folder: Path) -> str:
    """Return the default branch's commit, HEAD's if there is no such branch, or "" if nothing is committed."""

    def commit_of(ref: str) -> str:
        return git.ask(folder, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}").strip()

    head = commit_of("HEAD")
    if not head:
        return ""
    name = git.default_branch(folder)
    if name in ("", git.current_branch(folder)):
        return head
    local, remote = commit_of(f"refs/heads/{name}"), commit_of(f"refs/remotes/origin/{name}")
    if local and remote and git.ask(folder, "merge-base", local, remote).strip() == local:
        return remote  # People who work on branches seldom pull the default one.
    return local or remote
