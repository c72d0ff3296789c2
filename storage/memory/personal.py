"""Finds and reads the person's own files: those for all projects, and the one in a project that git does not get.

Such a file is known by its whole path, after links, with `~` for the home folder.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from memcurator.storage.base import git
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.folder import read_text
from memcurator.storage.memory.harnesses import LOCAL_FILE, LOCAL_FILES, LOCAL_RULES, Harness


def file_for_all_projects(harness: Harness) -> str | None:
    """Return the file that a harness loads in every project. It may not exist yet."""
    places = [harness.home() / Path(name).expanduser() for name in harness.personal_files]
    return _known_as(next(filter(os.path.isfile, places), places[-1])) if places else None


def loaded_in_all_projects(harnesses: Iterable[Harness]) -> list[str]:
    """Return all of the person's files that these harnesses load in every project. They may not exist."""
    paths = []
    for harness in harnesses:
        if path := file_for_all_projects(harness):
            paths.append(path)
        if harness.personal_rules:
            paths += map(_known_as, sorted((harness.home() / harness.personal_rules).rglob("*.md")))
    return list(dict.fromkeys(paths))


def local_files(folder: Path) -> list[str]:
    """Return the person's files for one project. They may not exist.

    One behind a link does not count, since a cloned repository could aim that anywhere.
    """
    places = (Path(os.path.realpath(folder), name) for name in LOCAL_FILES)
    return [_known_as(place) for place in places if os.path.realpath(place) == str(place)]


def local_file(folder: Path, new: str = LOCAL_FILE) -> str | None:
    """Return the person's file for one project: the one that exists, or else the one with the name `new`."""
    paths = local_files(folder)
    existing = [path for path in paths if os.path.isfile(full_path(path))]  # noqa: PTH113 (never raises)
    return next(iter(existing or [path for path in paths if path.endswith(f"/{new}")]), None)


def is_local(path: str) -> bool:
    """Say whether one of the person's files is for one project."""
    return any(path.endswith(f"/{name}") for name in LOCAL_FILES) and path != f"~/{LOCAL_RULES}"


def full_path(path: str) -> Path:
    return Path(path).expanduser()


def read(paths: Iterable[str], last_read: Files) -> tuple[dict[str, str], list[str]]:
    """Return the text of the files that exist, and why any could not be read. Those keep their `last_read` text."""
    files, problems = {}, []
    for path in dict.fromkeys(paths):
        if not os.path.isfile(full_path(path)) or full_path(path).is_symlink():  # noqa: PTH113 (never raises)
            continue
        try:
            files[path] = read_text(full_path(path))
        except CuratorError as error:
            problems.append(str(error))
            if path in last_read:
                files[path] = last_read[path]
    return files, problems


def keep_out_of_git(path: str) -> None:
    """Have git ignore the person's file in a project. Raise CuratorError if git already tracks it."""
    name = next(name for name in LOCAL_FILES if path.endswith(f"/{name}"))
    folder = full_path(path.removesuffix(name))
    if git.tracks(folder, name):
        raise CuratorError(f"Git tracks {path}, so others would get it. Run `git rm --cached {name}` there.")
    git.exclude(folder, name)


def _known_as(place: Path) -> str:
    real, home = Path(os.path.realpath(place)), Path(os.path.realpath(Path.home()))
    return f"~/{real.relative_to(home).as_posix()}" if real.is_relative_to(home) else real.as_posix()
