"""Reads the files of a git branch without checking it out. Nothing is fetched, even in a partial clone."""

from collections.abc import Iterable
from pathlib import Path

from memcurator.storage.base import git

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
    settings = ("-c", "log.showRoot=false", "-c", "log.showSignature=false", "-c", "diff.relative=false")
    additions = ("--no-merges", "--no-renames", "--diff-filter=A", "--name-only", "-z")
    log = _text(folder, *settings, "log", *additions, f"--format={_NEW_COMMIT}%aN", *commits, "--")
    found: dict[str, str] = {}
    for commit in log.split(_NEW_COMMIT):
        name, *paths = commit.split("\0")
        found |= {path.strip(): name for path in paths if path}
    return found


def _text(folder: Path, *arguments: str, given: str = "") -> str:
    return git.read(folder, *arguments, given=given.encode()).decode(errors="replace")
