"""What git knows of a folder, and new branches. Without git, or outside a repository, every answer is empty."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from memcurator.storage.base.errors import CuratorError

_FILE_MODES = ("100644", "100755")


def prefix(folder: Path) -> str:
    """The way from the repository's root to the folder, with its last slash."""
    return _git(folder, "rev-parse", "--show-prefix").removesuffix("\n")


def in_worktrees(folder: Path) -> list[Path]:
    """The same folder in each worktree of its repository."""
    below, lines = prefix(folder), _git(folder, "worktree", "list", "--porcelain").splitlines()
    return [Path(line.removeprefix("worktree "), below).resolve() for line in lines if line.startswith("worktree ")]


def files(folder: Path) -> list[str]:
    listed = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return [path for path in listed if path and (folder / path).exists()]


def ignored(folder: Path, paths: list[str]) -> set[str]:
    return set(_git(folder, "check-ignore", "-z", "--stdin", given="\0".join(paths)).split("\0"))


class Branch:
    """Commits on top of HEAD, made through an index of their own."""

    def __init__(self, folder: Path, index: Path) -> None:
        self._folder, self._index, self._prefix = folder, index, prefix(folder)
        self._modes: dict[str, str] = {}
        self._unconverted: set[str] = set()
        self.base = self.tip = _git(folder, "rev-parse", "--verify", "--quiet", "HEAD").strip()
        if not self.base:
            raise CuratorError(f"{folder} is in no git repository that has a commit. Use --patch instead.")
        self._run("read-tree", self.base)

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        """Those that are committed, as a checkout would write them."""
        found = {}
        for path in paths:
            mode, _, blob, *_ = self._run("ls-tree", self.base, "--", path).split() or ["", "", ""]
            if mode in _FILE_MODES:
                self._modes[path], found[path] = mode, self._run("cat-file", "--filters", f"{self.base}:./{path}")
                # Git leaves a file that was committed with CRLF as it is, whatever `autocrlf` says.
                self._unconverted.update([path] * (self._store(path, found[path]) != blob))
        return found

    def commit(self, changes: Mapping[str, str | None], message: str) -> None:
        for path, text in changes.items():
            mode = "0" if text is None else self._modes.get(path, _FILE_MODES[0])
            entry = f"{mode} {self._store(path, text or '')}\t{self._prefix}{path}\0"
            self._run("update-index", "-z", "--index-info", given=entry)
        self.tip = self._run("commit-tree", self._run("write-tree").strip(), "-p", self.tip, given=message).strip()

    def _store(self, path: str, text: str) -> str:
        how = "--no-filters" if path in self._unconverted else f"--path={path}"
        return self._run("hash-object", "-w", "--stdin", how, given=text).strip()

    def _run(self, *arguments: str, given: str = "") -> str:
        own = {"GIT_INDEX_FILE": str(self._index), "GIT_LITERAL_PATHSPECS": "1"}
        said = _checked(self._folder, *arguments, given=given.encode(errors="surrogateescape"), environment=own)
        return said.decode(errors="surrogateescape")


@contextmanager
def new_branch(folder: Path, name: str) -> Iterator[Branch]:
    """It gets its name at the end, unless it has no commit."""
    with tempfile.TemporaryDirectory() as scratch:
        yield (branch := Branch(folder, Path(scratch, "index")))
    if branch.tip != branch.base:
        _checked(folder, "branch", "--no-track", "--", name, branch.tip)


def _git(folder: Path, *arguments: str, given: str = "") -> str:
    with suppress(CuratorError):
        return os.fsdecode(_checked(folder, *arguments, given=os.fsencode(given)))
    return ""


def _checked(folder: Path, *arguments: str, given: bytes = b"", environment: Mapping[str, str] | None = None) -> bytes:
    command, variables = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments], {**os.environ}
    variables.update(environment or {})
    try:
        done = subprocess.run(command, input=given, capture_output=True, timeout=60, env=variables)
    except (OSError, subprocess.SubprocessError) as error:
        raise CuratorError(f"Cannot run git: {error}. See that it is installed.") from error
    if done.returncode:
        said = os.fsdecode(done.stderr).strip().splitlines() or ["no reason given"]
        cause = next((line for line in said if line.startswith("fatal: ")), said[-1]).removeprefix("fatal: ")
        raise CuratorError(f"`git {arguments[0]}` failed: {cause.rstrip('.')}. Mend that, and try again.")
    return done.stdout
