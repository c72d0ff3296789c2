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
from memcurator.storage.memory.harnesses import LOCAL_FILE, Harness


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


def local_file(folder: Path) -> str | None:
    """Return the person's file for one project. A link does not count: a cloned repository could aim it anywhere."""
    return None if os.path.islink(folder / LOCAL_FILE) else _known_as(folder / LOCAL_FILE)  # noqa: PTH114 (never raises)


def is_local(path: str) -> bool:
    """Say whether one of the person's files is for one project."""
    return path.endswith(f"/{LOCAL_FILE}")


def on_disk(path: str) -> Path:
    return Path(path).expanduser()


def read(paths: Iterable[str], last_read: Files) -> tuple[dict[str, str], list[str]]:
    """Return the text of the files that exist, and why any could not be read. Those keep their `last_read` text."""
    files, problems = {}, []
    for path in dict.fromkeys(paths):
        if not os.path.isfile(on_disk(path)) or on_disk(path).is_symlink():  # noqa: PTH113 (never raises)
            continue
        try:
            files[path] = read_text(on_disk(path))
        except CuratorError as error:
            problems.append(str(error))
            if path in last_read:
                files[path] = last_read[path]
    return files, problems


def keep_out_of_git(path: str) -> None:
    """Have git ignore the person's file in a project. Raise CuratorError if git already tracks it."""
    folder = on_disk(path).parent
    if git.tracks(folder, LOCAL_FILE):
        raise CuratorError(f"Git tracks {path}, so others would get it. Run `git rm --cached {LOCAL_FILE}` there.")
    git.exclude(folder, LOCAL_FILE)


def _known_as(place: Path) -> str:
    real, home = Path(os.path.realpath(place)), Path(os.path.realpath(Path.home()))
    return f"~/{real.relative_to(home).as_posix()}" if real.is_relative_to(home) else real.as_posix()
