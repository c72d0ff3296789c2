"""Reads and makes git branches without checking them out. Reading fetches nothing, even in a partial clone."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from memcurator.storage.base import git
from memcurator.storage.base.errors import CuratorError

_FILE_MODES = ("100644", "100755")
_NEW_COMMIT = "\x01"


def tips(folder: Path, branch: str) -> list[str]:
    """Return the last commit of the local branch and of origin's, where they exist. Other remotes may be anybody's."""
    refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
    return sorted(set(git.ask(folder, "for-each-ref", "--format=%(objectname)", *refs).split()))


def files(folder: Path, commit: str) -> dict[str, str]:
    """Return the blob of each file in a commit, by its path from the repository's root."""
    listed = _text(folder, "ls-tree", "-r", "-z", "--full-tree", commit)
    entries = (entry.partition("\t") for entry in listed.split("\0"))
    return {path: about.split()[2] for about, _, path in entries if " blob " in about}


def missing(folder: Path, commits: Iterable[str]) -> set[str]:
    """Return the blobs of these commits that the repository does not have, as in a partial clone."""
    listed = _text(folder, "rev-list", "--objects", "--no-object-names", "--missing=print", "--no-walk", *commits, "--")
    return {line.removeprefix("?") for line in listed.splitlines() if line.startswith("?")}


def sizes(folder: Path, blobs: Iterable[str]) -> dict[str, int]:
    """Return the size of each of these blobs."""
    lines = _text(folder, "cat-file", "--batch-check", given="\n".join(blobs)).splitlines()
    return {blob: int(size) for blob, _, size in map(str.split, lines)}


def contents(folder: Path, blobs: Iterable[str]) -> dict[str, bytes]:
    """Return the content of each of these blobs."""
    output = git.read(folder, "cat-file", "--batch", given="\n".join(blobs).encode())
    found = {}
    start = 0
    while start < len(output):
        end = output.index(b"\n", start)
        blob, _, size = output[start:end].decode().split()
        found[blob] = output[end + 1 : end + 1 + int(size)]
        start = end + int(size) + 2
    return found


def authors(folder: Path, commits: Iterable[str]) -> dict[str, str]:
    """Return the name of the author who first added each file, by its path from the repository's root.

    The oldest commit of a shallow clone seems to add every file, so a commit without a parent names nobody.
    """
    settings = ("-c", "log.showRoot=false", "-c", "diff.relative=false")
    additions = ("--no-merges", "--no-renames", "--diff-filter=A", "--name-only", "-z")
    log = _text(folder, *settings, "log", *additions, f"--format={_NEW_COMMIT}%aN", *commits, "--")
    found: dict[str, str] = {}
    for commit in log.split(_NEW_COMMIT):
        name, *paths = commit.split("\0")
        found |= {path.strip(): name for path in paths if path}
    return found


class Branch:
    """Builds commits on top of HEAD. It uses an index of its own, so the person's files and index stay as they are."""

    def __init__(self, folder: Path, index: Path) -> None:
        self._folder = folder
        self._index = index
        self._prefix = git.prefix(folder)
        self._modes: dict[str, str] = {}
        self._unconverted: set[str] = set()
        self.base = self.tip = git.ask(folder, "rev-parse", "--verify", "--quiet", "HEAD").strip()
        if not self.base:
            raise CuratorError(f"{folder} is in no git repository that has a commit. Use --patch instead.")
        self._run("read-tree", self.base)

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the text of each path that HEAD has as a regular file, as a checkout would write it."""
        found = {}
        for path in paths:
            mode, _, blob, *_ = self._run("ls-tree", self.base, "--", path).split() or ["", "", ""]
            if mode in _FILE_MODES:
                self._modes[path] = mode
                found[path] = self._run("cat-file", "--filters", f"{self.base}:./{path}")
                # Git leaves a file that was committed with CRLF as it is, whatever `autocrlf` says.
                if self._store(path, found[path]) != blob:
                    self._unconverted.add(path)
        return found

    def commit(self, changes: Mapping[str, str | None], message: str) -> None:
        """Add one commit. `changes` has the new text of each file, or None to delete it."""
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
        output = git.run(self._folder, *arguments, given=given.encode(errors="surrogateescape"), environment=own)
        return output.decode(errors="surrogateescape")


@contextmanager
def new_branch(folder: Path, name: str) -> Iterator[Branch]:
    """Yield a `Branch` to commit to, and create the git branch `name` at the end if it got a commit."""
    with tempfile.TemporaryDirectory() as scratch:
        branch = Branch(folder, Path(scratch, "index"))
        yield branch
    if branch.tip != branch.base:
        git.run(folder, "branch", "--no-track", "--", name, branch.tip)


def _text(folder: Path, *arguments: str, given: str = "") -> str:
    return git.read(folder, *arguments, given=given.encode()).decode(errors="replace")
