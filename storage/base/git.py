"""Asks git about a folder. Without git or a repository, every question gets an empty answer."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from memcurator.storage.base.errors import CuratorError

_SETTINGS = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false")
_TIMEOUT_S = 60
_USUAL_DEFAULTS = ("main", "master", "trunk")


def prefix(folder: Path) -> str:
    """Return the path from the repository's root to the folder, with a closing slash."""
    return _git(folder, "rev-parse", "--show-prefix").removesuffix("\n")


def in_worktrees(folder: Path) -> list[Path]:
    """Return the path of this same folder in each worktree of its repository."""
    below = prefix(folder)
    lines = _git(folder, "worktree", "list", "--porcelain").splitlines()
    return [Path(line.removeprefix("worktree "), below).resolve() for line in lines if line.startswith("worktree ")]


def files(folder: Path) -> list[str]:
    """Return the files in the folder that exist and that git does not ignore, tracked or not."""
    listed = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return [path for path in listed if path and (folder / path).exists()]


def ignored(folder: Path, paths: list[str], *, even_if_tracked: bool = False) -> set[str]:
    """Return those of the paths that git ignores."""
    options = ["--no-index"] if even_if_tracked else []
    return set(_git(folder, "check-ignore", *options, "-z", "--stdin", given="\0".join(paths)).split("\0"))


def current_branch(folder: Path) -> str:
    """Return the name of the branch that is checked out, or "" if there is none."""
    return _git(folder, "symbolic-ref", "--quiet", "HEAD").strip().removeprefix("refs/heads/")


def default_branch(folder: Path) -> str:
    """Return the name of the default branch, which may exist only at the origin, or "" if there is none."""
    declared = _git(folder, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD").strip()
    names = [name for name in (declared.removeprefix("refs/remotes/origin/"), *_USUAL_DEFAULTS) if name]
    refs = {f"refs/{place}/{name}": name for name in names for place in ("heads", "remotes/origin")}
    existing = _git(folder, "for-each-ref", "--format=%(refname)", *refs).split()
    return next((name for ref, name in refs.items() if ref in existing), "")


def checked_out(folder: Path) -> str:
    """Return the name of the branch that is checked out, or else its commit."""
    return current_branch(folder) or _git(folder, "rev-parse", "--verify", "--quiet", "HEAD").strip()


def is_unmerged(folder: Path, path: str) -> bool:
    return bool(_git(folder, "ls-files", "--unmerged", "--", f":(literal){path}"))


def tracks(folder: Path, path: str) -> bool:
    """Say whether git tracks a file."""
    return bool(_git(folder, "ls-files", "--", f":(literal){path}"))


def exclude(folder: Path, name: str) -> None:
    """Have this clone ignore the files with a name, unless it does. No tracked file changes."""
    listing = _git(folder, "rev-parse", "--git-path", "info/exclude").removesuffix("\n")
    if not listing or name in ignored(folder, [name]):
        return
    try:
        (folder / listing).parent.mkdir(exist_ok=True)
        with (folder / listing).open("a", encoding="utf-8") as out:
            out.write(f"\n**/{name}\n")
    except OSError as error:
        raise CuratorError(f"Cannot write {folder / listing}: {error.strerror}. Add {name} to .gitignore.") from error
    if name not in ignored(folder, [name]):
        raise CuratorError(f"A .gitignore keeps git from ignoring {name}. Take that line out, and try again.")


def user_name(folder: Path) -> str | None:
    """Return the name under which the person commits here, after `.mailmap`."""
    name, address = (_git(folder, "config", key).strip() for key in ("user.name", "user.email"))
    mapped = _git(folder, "check-mailmap", "--stdin", given=f"{name} <{address}>\n") if name else ""
    return mapped.rpartition(" <")[0] or name or None


def subjects(folder: Path, commits: list[str]) -> dict[str, str]:
    """Return the subject of each of these commits that the repository has, by its full hash. Nothing is fetched."""
    output = ask(folder, "log", "--no-walk", "--ignore-missing", "--format=%H %s", *commits, "--")
    lines = (line.partition(" ") for line in output.splitlines())
    return {commit: subject for commit, _, subject in lines}


def line_added_at(folder: Path, path: str, line: str, until: datetime) -> datetime | None:
    """Return when this branch got a line that a file had at the time `until`. Nothing is fetched."""
    latest = ("-1", "--first-parent", "--no-textconv", "--no-patch", "--format=%ct")
    search = (f"--until={until.isoformat(timespec='seconds')}", "-S", line.replace("\0", ""), "--", f":(literal){path}")
    output = ask(folder, "log", *latest, *search).strip()
    return datetime.fromtimestamp(int(output), UTC) if output else None


def read(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    """Run a git command that only reads, and return its output. Nothing is fetched. Raise CuratorError if it fails."""
    return run(folder, *arguments, given=given, environment={"GIT_NO_LAZY_FETCH": "1"})


def ask(folder: Path, *arguments: str) -> str:
    """Do what `read` does, but return text, and "" if git fails."""
    with suppress(CuratorError):
        return read(folder, *arguments).decode(errors="replace")
    return ""


def _git(folder: Path, *arguments: str, given: str = "") -> str:
    """Run git and return its output, or "" if it fails."""
    with suppress(CuratorError):
        return os.fsdecode(run(folder, *arguments, given=os.fsencode(given)))
    return ""


def run(folder: Path, *arguments: str, given: bytes = b"", environment: Mapping[str, str] | None = None) -> bytes:
    """Run git and return its output. Raise CuratorError if it fails."""
    command = ["git", "-C", str(folder), *_SETTINGS, *arguments]
    variables = {**os.environ, **(environment or {})}
    try:
        done = subprocess.run(command, input=given, capture_output=True, timeout=_TIMEOUT_S, env=variables)
    except subprocess.TimeoutExpired as error:
        raise CuratorError(f"Git gave no answer in {_TIMEOUT_S} s in {folder}. Try again.") from error
    except OSError as error:
        raise CuratorError(f"Cannot run git: {error}. See that it is installed.") from error
    if done.returncode:
        output = os.fsdecode(done.stderr).strip().splitlines() or ["no reason given"]
        cause = next((line for line in output if line.startswith("fatal: ")), output[-1]).removeprefix("fatal: ")
        raise CuratorError(f"`git {arguments[0]}` failed: {cause.rstrip('.')}. Fix that, and try again.")
    return done.stdout
