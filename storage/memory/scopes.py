"""Whom a rule is for, and the file that it goes to so that the harnesses in use load it there and nowhere else."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

from memcurator.storage.memory import personal, rule_files
from memcurator.storage.memory.edits import Append, Edit, EditError, Files, Import
from memcurator.storage.memory.entries import Ref, parse, title
from memcurator.storage.memory.folder import is_searched
from memcurator.storage.memory.harnesses import LOCAL_FILE, LOCAL_RULES, OWN_FILES, SHARED_FILE, Harness, RuleFolder
from memcurator.storage.memory.layout import Memory, is_personal, role

Scope = Literal["path", "project", "person", "person-everywhere"]
PERSONAL: tuple[Scope, ...] = ("person", "person-everywhere")
LABELS: dict[Scope, str] = {
    "path": "for a path",
    "project": "for the project",
    "person": "for you in this project",
    "person-everywhere": "for you in all projects",
}

_PATTERN = re.compile(r"[\w.*?/{},@+ -]{1,200}")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_FIRST_HEADING = "# Agent instructions"
_OWN_HEADING = "# How I like to work"


@dataclass(frozen=True)
class Setting:
    """Where a memory is used, and by whom. It decides which scopes there are."""

    folder: Path | None = None
    harnesses: tuple[Harness, ...] = ()
    """Those that its conversations were held in."""
    is_private: bool = False
    """Whether the database is the person's own. A shared one never gets their files."""
    person: str | None = None
    """The name that git gives the person, which is how a team's conversations name them."""

    def personal_paths(self) -> list[str]:
        """Return the person's files that the harnesses load here. They may not exist."""
        if not (self.folder and self.is_private):
            return []
        local = personal.local_files(self.folder) if any(one.loads_local_file for one in self.harnesses) else []
        return local + personal.loaded_in_all_projects(self.harnesses)


def scope_of(edits: Sequence[Edit], after: Files) -> Scope:
    """Return the widest scope that edits reach. `after` are the files once they are made."""
    paths = [edit.path for edit in edits if not isinstance(edit, Import)]
    if own := [path for path in paths if is_personal(path)]:
        return "person" if all(map(personal.is_local, own)) else "person-everywhere"
    is_limited = (role(path) == "nested" or rule_files.reach(path, after.get(path, "")).patterns for path in paths)
    return "path" if paths and all(is_limited) else "project"


def addition(scope: Scope, text: str, memory: Memory, setting: Setting, pattern: str = "") -> list[Edit]:
    """Return the edits that add a rule in a scope. Raise EditError where that scope has no file.

    `memory` includes the person's files. `pattern` is the folder or the kind of file, for the scope `path`.
    """
    if scope == "project":
        return _for_project(text, memory.shared(), setting)
    if not setting.folder:
        raise EditError("A hosted agent has no files for a path or for one person.")
    if scope == "path":
        return _for_path(text, memory, setting.folder, setting.harnesses, _checked(pattern, setting.folder))
    if not setting.is_private:
        raise EditError("The database is shared, so it holds nobody's own files.")
    if scope == "person":
        return _for_person(text, memory, setting.folder, setting.harnesses)
    paths = dict.fromkeys(filter(None, map(personal.file_for_all_projects, setting.harnesses)))
    if not paths:
        raise EditError("None of this agent's conversations is from a harness that has a file for all projects.")
    return [Append(path, heading_in(memory, path, first=_OWN_HEADING), text) for path in paths]


def heading_in(memory: Memory, path: str, wanted: str | None = None, *, first: str = _FIRST_HEADING) -> Ref | None:
    """Return the heading with these words, or one to make at the level of the file's sections.

    By default it is the last one, and in an empty file it is `first`.
    """
    document = parse(path, memory.files.get(path, ""))
    headings = [heading for heading in document.headings if not heading.locked]
    if not wanted or not (words := title(wanted.strip())):
        if not document.entries:
            return Ref(path, first)
        return headings[-1].ref if headings else None
    level = min((heading.level for heading in headings[1:]), default=2)
    same = (heading.ref for heading in headings if title(heading.text).casefold() == words.casefold())
    return next(same, Ref(path, f"{'#' * level} {words}"))


def bridge(memory: Memory, edits: Sequence[Edit], harness: str) -> list[Edit]:
    """Return the import that a harness needs to load the edited main file, if it loads nothing yet."""
    if harness not in OWN_FILES or memory.reads_lone_shared(harness):
        return []
    shared = memory.main_file(harness)
    is_unloaded = not memory.loaded_by(harness) and any(edit.path == shared for edit in edits)
    return [Import(OWN_FILES[harness], shared)] if is_unloaded else []


def leaves_folder(edits: list[Edit], memory: Memory) -> Iterator[str]:
    """Yield a fault for each edited file that is a link out of the memory's folder."""
    for path in sorted({edit.path for edit in edits} & memory.outside.keys()):
        yield f"{path} links to {memory.outside[path]}, a file outside this folder, which other projects may load too."


def _for_project(text: str, memory: Memory, setting: Setting) -> list[Edit]:
    formats = [harness.format for harness in setting.harnesses]
    edits: list[Edit] = []
    for path in dict.fromkeys(memory.copies.get(main, main) for main in map(memory.main_file, formats or [""])):
        has_sections = len(parse(path, memory.files.get(path, "")).headings) > 1
        edits.append(Append(path, heading_in(memory, path, "General" if has_sections else None), text))
    return edits + [edit for harness in formats for edit in bridge(memory, edits, harness)]


def _for_person(text: str, memory: Memory, folder: Path, harnesses: Sequence[Harness]) -> list[Edit]:
    loaders = [harness for harness in harnesses if harness.loads_local_file]
    would_hide_shared = any(memory.reads_lone_shared(harness.format) for harness in loaders)
    path = personal.local_file(folder, LOCAL_RULES if would_hide_shared else LOCAL_FILE)
    if not path or not loaders:
        raise EditError("No harness in use loads a file for one person in one project.")
    return [Append(path, heading_in(memory, path, first=_OWN_HEADING), text)]


def _for_path(text: str, memory: Memory, folder: Path, harnesses: Sequence[Harness], pattern: str) -> list[Edit]:
    """Add to a rule file where every harness in use loads those, and otherwise to the folder's own instruction file."""
    below = "/".join(takewhile(lambda part: not re.search(r"[*?{]", part), pattern.split("/")[:-1]))
    has_own_file = pattern == f"{below}/**" and any(
        f"{below}/{name}" in memory.files for name in (SHARED_FILE, *OWN_FILES.values())
    )
    offered = harnesses[0].rule_folders if harnesses else ()
    rules = next((one for one in offered if all(one in harness.rule_folders for harness in harnesses)), None)
    if rules and not has_own_file:
        path = _rule_file(memory, rules, pattern)
        heading = heading_in(memory, path, first=f"# Rules for `{pattern}`")
        return [Append(path, heading, text, rule_files.front_matter(rules, [pattern]))]
    if not is_searched(folder, below):
        raise EditError(f"The harnesses in use load no rule for {pattern} alone. Name a folder of the project's own.")
    return _for_folder(text, memory, below, harnesses)


def _rule_file(memory: Memory, rules: RuleFolder, pattern: str) -> str:
    """Return the rule file that has exactly this pattern, or a free name for one."""
    for path in memory.files:
        if rule_files.folder_of(path) == rules and memory.reach(path).patterns == (pattern,):
            return path
    stem = "-".join(re.findall(r"[^\W_]+", pattern.lower()))[:60]
    paths = (f"{rules.path}/{stem}{'' if number == 1 else f'-{number}'}{rules.suffix}" for number in count(1))
    return next(path for path in paths if not memory.named(path))


def _for_folder(text: str, memory: Memory, below: str, harnesses: Sequence[Harness]) -> list[Edit]:
    shared = memory.named(f"{below}/{SHARED_FILE}") or f"{below}/{SHARED_FILE}"
    importing = [harness for harness in harnesses if harness.needs_import]
    if len(harnesses) == len(importing) == 1 and shared not in memory.files:
        shared = memory.named(f"{below}/{OWN_FILES[importing[0].format]}") or shared
    edits: list[Edit] = [Append(shared, heading_in(memory, shared, first=f"# Rules for `{below}/`"), text)]
    for harness in importing:
        own = f"{below}/{OWN_FILES[harness.format]}"
        if memory.named(own) != shared and (memory.named(own) or not memory.reads_lone_shared(harness.format)):
            edits.append(Import(memory.named(own) or own, SHARED_FILE))
    return edits


def _checked(given: str, folder: Path) -> str:
    """Return a folder, a file or a kind of file as a pattern from the project's top. It must match something."""
    pattern = given.strip().removeprefix("./").rstrip("/")
    parts = pattern.split("/")
    is_inside = not {"", ".", ".."} & set(parts)
    if not (_PATTERN.fullmatch(pattern) and is_inside and re.search(r"[^\W_]", pattern)) or pattern.count("{") > 2:
        raise EditError(f"{given!r} is no folder or pattern inside the project. Write one like `web/` or `**/*.sql`.")
    if len(parts) == 1 and "*" in pattern:
        pattern = f"**/{pattern}"
    elif len(pattern.encode()) < 255 and (folder / pattern).is_dir():
        pattern = f"{pattern}/**"
    try:
        has_match = any(next(folder.glob(one), None) for one in _choices(pattern))
    except (ValueError, OSError):
        has_match = False
    if not has_match:
        raise EditError(f"Nothing in the project matches {given!r}. Write the path from the project's top.")
    return pattern


def _choices(pattern: str) -> list[str]:
    """Return the patterns that one with braces stands for."""
    found = _CHOICE.search(pattern)
    if not found:
        return [pattern]
    return [one for word in found[1].split(",") for one in _choices(pattern.replace(found[0], word, 1))]
