"""What git's history says of a name that the default branch lacks: it was renamed, deleted, or never there."""

from dataclasses import dataclass
from functools import cached_property

from memcurator.agents.repository.tracked import Repository
from memcurator.storage.base import git

_SURE_RENAME = "-M80%"
_MOST_RENAMES = 5
_VENDORED = frozenset(("vendor", "node_modules", "third_party"))


@dataclass(frozen=True)
class Removal:
    """A file or folder that the default branch once had."""

    path: str
    commit: str
    renamed_to: str | None
    """Where it is now, if git is sure of that."""


class Past:
    """The history of a repository's default branch. It is read when first needed; a shallow clone has little."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._renames: dict[str, dict[str, str]] = {}

    def removal(self, name: str) -> Removal | None:
        """Return the latest removal of a file or folder whose path ends in `name`."""
        places: dict[str, str] = {}
        for path, commit in self._deleted.items():
            before, found, _ = f"/{path}/".partition(f"/{name}/")
            if found and _VENDORED.isdisjoint(before.split("/")):
                places.setdefault(f"{before}/{name}"[1:], commit)
        if not places:
            return None
        if name in places:
            places = {name: places[name]}
        path, commit = next(iter(places.items()))
        return Removal(path, commit, self._follow(path, commit) if len(places) == 1 else None)

    def was_named_before(self, name: str, memory_file: str, removal: Removal) -> bool:
        """Say whether the memory had a name before a removal. A file that git does not track may have had it."""
        if self._repository.prefix + memory_file not in self._repository.blobs:
            return True
        # Its entries may have stood in another file then.
        places = (f":(literal){memory_file}", ":(top)*AGENTS.md", ":(top)*CLAUDE.md")
        return bool(self._git("grep", "-l", "-F", "-e", name, f"{removal.commit}^", "--", *places))

    def had_word(self, word: str, memory_file: str) -> bool | None:
        """Say whether the code had a word when a memory file first named it. None means that git cannot tell."""
        log = self._git("log", "--format=%H %P", f"-S{word}", self._repository.commit, "--", f":(literal){memory_file}")
        commits = log.splitlines()[-1].split() if log else []
        if not commits:
            return None
        if self._git("grep", "-l", "-I", "-w", "-F", "-e", word, commits[0], "--", ":(top)", ":(top,exclude)*.md"):
            return True
        # A commit with no parent may be where a shallow clone or an import cut the history off.
        return False if commits[1:] else None

    @cached_property
    def _deleted(self) -> dict[str, str]:
        """The commit that last deleted each path, newest first."""
        if not self._repository.commit:
            return {}
        options = ("--first-parent", "-m", "--no-renames", "--no-relative", "--diff-filter=D", "--name-only", "-z")
        log = self._git("log", *options, "--format=%x01%H", self._repository.commit, "--")
        found: dict[str, str] = {}
        for record in log.split("\x01")[1:]:
            commit, *paths = record.split("\0")
            for path in filter(None, (path.strip("\n") for path in paths)):
                found.setdefault(path, commit)
        return found

    def _follow(self, path: str, commit: str) -> str | None:
        """Follow a file's or a folder's renames to a path that exists now."""
        for _ in range(_MOST_RENAMES):
            inside = [old for old, at in self._deleted.items() if at == commit and f"{old}/".startswith(f"{path}/")]
            renames = self._renames_in(commit)
            moved = [(old.removeprefix(path), renames[old]) for old in inside if old in renames]
            targets = {new.removesuffix(tail) for tail, new in moved if new.endswith(tail)}
            if len(targets) != 1 or 2 * len(moved) <= len(inside):
                return None
            path = targets.pop()
            if any(f"{now}/".startswith(f"{path}/") for now in self._repository.blobs):
                return path
            commit = next((at for old, at in self._deleted.items() if f"{old}/".startswith(f"{path}/")), "")
            if not commit:
                return None
        return None

    def _renames_in(self, commit: str) -> dict[str, str]:
        if commit not in self._renames:
            options = ("-r", "-z", _SURE_RENAME, "--diff-filter=R")
            fields = self._git("diff-tree", *options, f"{commit}^", commit).split("\0")
            rows = zip(fields[0::3], fields[1::3], fields[2::3], strict=False)
            # Git pairs any two empty files.
            self._renames[commit] = {old: new for about, old, new in rows if not _is_empty(about.split()[2])}
        return self._renames[commit]

    def _git(self, *arguments: str) -> str:
        return git.ask(self._repository.folder, *arguments)


def _is_empty(blob: str) -> bool:
    """Say whether this is the id of the empty file, under SHA-1 or SHA-256."""
    return blob.startswith(("e69de29bb2d1d643", "473a0f4c3be8a936"))
