"""What git knows of a folder. Without git, or outside a repository, every answer is empty."""

import os
import subprocess
from pathlib import Path


def in_worktrees(folder: Path) -> list[Path]:
    """The same folder in each worktree of its repository."""
    prefix = _git(folder, "rev-parse", "--show-prefix").rstrip("\n")
    lines = _git(folder, "worktree", "list", "--porcelain").splitlines()
    return [Path(line.removeprefix("worktree "), prefix).resolve() for line in lines if line.startswith("worktree ")]


def files(folder: Path) -> list[str]:
    listed = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return [path for path in listed if path and (folder / path).exists()]


def ignored(folder: Path, paths: list[str]) -> set[str]:
    return set(_git(folder, "check-ignore", "-z", "--stdin", given="\0".join(paths)).split("\0"))


def _git(folder: Path, *arguments: str, given: str = "") -> str:
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, input=os.fsencode(given), capture_output=True, timeout=60, check=False)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout)
