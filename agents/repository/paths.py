"""Decides whether a path that an entry names exists. Prose is loose, so any path that ends that way counts."""

import os
import posixpath
import re
from functools import cached_property

from memcurator.agents.repository.tracked import Repository
from memcurator.storage.base import git

_MOST_PARENTS = 50
_SAME_ENDINGS = ({".yml", ".yaml"}, {".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx"}, {".json", ".jsonc"})


class Paths:
    """The paths of the default branch and of the checkout, so that a feature branch makes nothing stale."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._folder = repository.folder

    def ending_in(self, path: str) -> list[str]:
        """Return the files and folders whose path is this one or ends in it."""
        path = path.rstrip("/")
        return [one for one in self._by_name.get(posixpath.basename(path), []) if f"/{one}".endswith(f"/{path}")]

    def has_stem(self, path: str) -> bool:
        """Say whether a file or folder has this path, with any ending or none."""
        return f"/{path}\n" in self._stems

    def is_present(self, path: str, beside: str = "", *, exactly: bool = False) -> bool:
        """Say whether a path exists, or is one that git cannot know: ignored, in `.git`, or behind a link.

        `beside` is the folder of the memory file that names it.
        """
        if path.startswith("/"):
            return os.path.exists(path) or not self.nearest(path)  # noqa: PTH110
        places = [path] if exactly else list(dict.fromkeys([path, posixpath.join(beside, path)]))
        # Path.exists raises on a name that is too long.
        if ".git" in path.split("/") or any(os.path.exists(self._folder / place) for place in places):  # noqa: PTH110
            return True
        full = posixpath.normpath(self._repository.prefix + path)
        if full.startswith("..") or full in self.ending_in(full) or any(map(full.startswith, self._links)):
            return True
        if not exactly and (self.ending_in(path) or self.has_stem(path)):
            return True
        if not exactly and (parents := self.ending_in(posixpath.dirname(path))):
            # Judge it where its folder is. Its first part alone may be the name of something that is ignored.
            inside = [one.removeprefix(self._repository.prefix) for one in parents[:_MOST_PARENTS]]
            places = [posixpath.join(parent, posixpath.basename(path)) for parent in inside]
        return any(git.ignored(self._folder, [place + end for place in places for end in ("", "/")]))

    def has_parent(self, path: str) -> bool:
        """Say whether a path leads into a folder of the project, which `origin/main` and `and/or` do not."""
        parent = posixpath.dirname(path)
        is_file = bool(re.search(r"\w\.[A-Za-z]\w{0,4}$", path))
        if not self._all:
            return bool(parent) and is_file
        if "/" in parent or (parent and is_file):
            return bool(self.ending_in(parent)) or (is_file and path.partition("/")[0] in self._all)
        return False

    def nearest(self, path: str) -> str | None:
        """Return the one file that a missing path seems to mean.

        That is one with a like ending or in other capitals. For an absolute path, it shares the last three parts.
        """
        if path.startswith("/"):
            found = self.ending_in("/".join(path.split("/")[-3:]))
        else:
            stem, ending = posixpath.splitext(path)
            others = next((endings - {ending} for endings in _SAME_ENDINGS if ending in endings), set())
            found = [one for other in others for one in self.ending_in(stem + other)]
            found += [one for one in self._all if "/" in path and f"/{one.lower()}".endswith(f"/{path.lower()}")]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _all(self) -> set[str]:
        checkout = (self._repository.prefix + path for path in git.files(self._folder))
        found: set[str] = set()
        for path in (*self._repository.blobs, *checkout):
            while path and path not in found:
                found.add(path)
                path = posixpath.dirname(path)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self._all):
            found.setdefault(posixpath.basename(path), []).append(path)
        return found

    @cached_property
    def _stems(self) -> str:
        return "".join(f"/{posixpath.splitext(path)[0]}\n" for path in self._all)

    @cached_property
    def _links(self) -> list[str]:
        return [f"{path}/" for path, blob in self._repository.blobs.items() if not blob.is_file]
