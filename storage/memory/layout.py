"""Which paths are memory, and which of them a harness loads."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal

from memcurator.storage.memory import generated, guards, rule_files
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import Document, parse
from memcurator.storage.memory.harnesses import (
    BY_FORMAT,
    HARNESSES,
    INDEX_FILE,
    LOADERS,
    OWN_FILES,
    PROJECT_FOLDERS,
    RULE_FOLDERS,
    SHARED_FILE,
    Harness,
)

Role = Literal[
    "instructions", "rule", "nested", "knowledge", "skill", "flat skill", "subagent", "tools", "guard", "source"
]
LOADED_ROLES: tuple[Role, ...] = ("instructions", "rule", "nested")
"""A harness loads these files by their names."""
DATA_ROLES: tuple[Role, ...] = ("tools", "guard")
"""These files are JSON that a program acts on. They have no entries, and are never approved in bulk."""


def _any_of(paths: Iterable[str]) -> str:
    """Return a pattern that matches any of the paths. A `{}` in one stands for any name but that of a README."""
    patterns = (re.escape(path).replace(r"\{\}", r"(?!readme\.md$)[^/]+") for path in paths)
    return f"(?:{'|'.join(patterns)})"


_HARNESS_FILES = [path for harness in LOADERS for path in harness.instruction_files]
_EXTRA_FILES = ("qwen.md", ".github/copilot-instructions.md", ".cursorrules")
"""The instruction files that, like rule files, are not part of `Memory.core`."""
_PER_FOLDER_FILES = [SHARED_FILE, *OWN_FILES.values()]
"""The instruction files that a harness also looks for in subfolders."""
_ANY_MAIN_FILE = [
    *_PER_FOLDER_FILES,
    INDEX_FILE,
    *(path for path in _HARNESS_FILES if "/" in path and path not in _EXTRA_FILES),
]
"""Where a general rule goes when the harness is not known, best first."""
_SUBAGENT_FILES = ["subagents/{}.md", *(harness.subagent_file for harness in HARNESSES if harness.subagent_file)]
_ROLES: dict[Role, str] = {
    "instructions": _any_of([*_HARNESS_FILES, INDEX_FILE]),
    "rule": "|".join(rf"{re.escape(folder.path)}/.+{re.escape(folder.suffix)}" for folder in RULE_FOLDERS),
    "knowledge": r"knowledge/.+\.md",
    "skill": rf"(?:{_any_of(PROJECT_FOLDERS)}/)?skills/[^/]+/skill\.md",
    "flat skill": rf"skills/(?!{_any_of(['README.md', *_PER_FOLDER_FILES])}$)[^/]+\.md",
    "subagent": _any_of(_SUBAGENT_FILES),
    "tools": r"tools\.json",
    "guard": rf"(?-i:{re.escape(guards.FOLDER)}/[^/]+\.json)",
    "source": generated.SOURCES,
    # In capitals only: `docs/agents.md` is a page of a manual.
    "nested": rf"(?:[^./][^/]*/)+(?-i:{_any_of(_PER_FOLDER_FILES)})",
}
_IMPORT = re.compile(r"(?<![^\s(])@((?:[\w.~/-]|\\ )+\.md)\b", re.IGNORECASE)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


@dataclass(frozen=True)
class Memory:
    """An agent's memory files at one moment: their text by path, and which of them are loaded."""

    files: Files
    aliases: dict[str, str] = field(default_factory=dict)
    """Symbolic links to another file of the memory, which is listed once, under its own path."""
    outside: dict[str, str] = field(default_factory=dict)
    """Main files that link to a file outside the folder, and where to."""
    need_import: frozenset[str] = frozenset()
    """The harnesses, by format, that a file in or above the folder keeps from reading a lone AGENTS.md."""
    revision: int = 0
    """Its number in an agent's history."""

    def named(self, name: str) -> str | None:
        """Return the path of the file with this name, in any letter case. A link gives the file that it leads to."""
        wanted = name.lower()
        for path in (*self.files, *self.aliases):
            if path.lower() == wanted:
                return self.aliases.get(path, path)
        return None

    def documents(self) -> list[Document]:
        """Return the Markdown files, parsed. Those that are always loaded come first.

        A text is there once: copies and a generator's sources are left out.
        """
        first = self.always_loaded()
        rest = sorted(path for path in self.files if path not in first and role(path) not in DATA_ROLES)
        own = (path for path in first + rest if path not in self.copies and role(path) != "source")
        return [parse(path, self.files[path]) for path in own]

    @cached_property
    def copies(self) -> dict[str, str]:
        """The instruction files that repeat another, each with that other. An edit of one changes both."""
        return originals(self.files)

    def without_copies(self, paths: Iterable[str]) -> list[str]:
        """Return these paths, with its original in place of each copy."""
        return list(dict.fromkeys(self.copies.get(path, path) for path in paths))

    def with_imports(self, paths: list[str]) -> list[str]:
        """Return these paths, followed by every file that they import, directly or not."""
        found = list(dict.fromkeys(paths))
        for path in found:
            targets = (self.aliases.get(target, target) for target in imports(parse(path, self.files[path])))
            found += [target for target in targets if target in self.files and target not in found]
        return found

    def always_loaded(self) -> list[str]:
        """Return the files that some harness loads in every conversation, and the files that they import.

        No harness loads a project's MEMORY.md. It counts only as the one main file of a folder of notes.
        """
        roots = [path for path in self._with_role("instructions") if path.lower() != INDEX_FILE.lower()]
        roots += [path for path in self._with_role("rule") if self.reach(path).is_always]
        shared = self.with_imports([self.aliases.get(path, path) for path in roots] or self._existing([INDEX_FILE]))
        return list(dict.fromkeys(shared + sorted(filter(is_personal, self.files))))

    def shared(self) -> "Memory":
        """Return the memory without the person's own files, which only a curation sets beside a project's."""
        return replace(self, files={path: text for path, text in self.files.items() if not is_personal(path)})

    def instructions(self) -> list[str]:
        """Return every top-level instruction file, and the files that they import. An agent's own jobs load these."""
        return self.with_imports([self.aliases.get(path, path) for path in self._with_role("instructions")])

    def loaded_by(self, harness: str) -> list[str]:
        """Return the instruction files that a harness loads, with imports. `harness` is a conversation's format."""
        known = BY_FORMAT.get(harness)
        return self._instructions_of(known) if known else self.always_loaded()

    def loaded_at_start(self, harness: Harness) -> list[str]:
        """Return all that a harness loads in every conversation: its instruction files, then its rule files."""
        own = self._instructions_of(harness)
        rules = [path for path in self.rules_of(harness) if self.reach(path).is_always]
        return own if harness.loads_one_file else self.with_imports(own + [self.aliases.get(p, p) for p in rules])

    def rules_of(self, harness: Harness) -> list[str]:
        """Return the rule files that a harness loads, always or for some paths."""
        return [path for path in self._with_role("rule") if rule_files.folder_of(path) in harness.rule_folders]

    def reach(self, path: str) -> rule_files.Reach:
        """Return when a rule file is loaded. Any other file has no patterns."""
        return rule_files.reach(path, self.files[self.aliases.get(path, path)])

    def core(self) -> "Memory":
        """Return the memory without rule files, sources, and the own files of Copilot, Cursor and Qwen Code.

        Programs and an agent's own jobs are given this. Those files mostly repeat the main file for one harness.
        """
        paths = [*self.files, *self.aliases]
        extra = {path for path in paths if role(path) in ("rule", "source") or path.lower() in _EXTRA_FILES}
        if not extra:
            return self
        roots = [path for path in paths if role(path) and path not in extra]
        kept = {self.aliases.get(path, path) for path in roots}
        importing = [self.aliases.get(path, path) for path in roots if role(path) in ("instructions", "nested")]
        kept.update(self.with_imports(importing))
        return replace(
            self,
            files={path: text for path, text in self.files.items() if path in kept},
            aliases={path: own for path, own in self.aliases.items() if own in kept and path not in extra},
        )

    def reads_lone_shared(self, harness: str) -> bool:
        """Say whether a harness reads AGENTS.md because it finds no instruction file of its own."""
        known = BY_FORMAT.get(harness)
        if not known or not known.lone_shared_unless:
            return False
        return harness not in self.need_import and not self._existing(known.lone_shared_unless)

    def main_file(self, harness: str = "") -> str:
        """Return the file where a general rule goes, so that this harness loads it. By default it is AGENTS.md."""
        known = BY_FORMAT.get(harness)
        shared = self.named(SHARED_FILE)
        if shared and known and known.needs_import and shared in self.loaded_by(harness):
            return shared
        existing = self._existing([*known.instruction_files, SHARED_FILE] if known else _ANY_MAIN_FILE)
        existing = [path for path in existing if path.lower() != INDEX_FILE.lower() or path in self.always_loaded()]
        return self.without_copies(existing)[0] if existing else SHARED_FILE

    def _instructions_of(self, harness: Harness) -> list[str]:
        names = [SHARED_FILE] if self.reads_lone_shared(harness.format) else harness.instruction_files
        found = self._existing(names)
        return found[:1] if harness.loads_one_file else self.with_imports(found)

    def _with_role(self, wanted: Role) -> list[str]:
        return sorted(path for path in (*self.files, *self.aliases) if role(path) == wanted)

    def _existing(self, names: Iterable[str]) -> list[str]:
        return [path for name in names if (path := self.named(name))]


def is_personal(path: str) -> bool:
    """Say whether a path names one of the person's own files. Those alone are not relative to a project."""
    return path.startswith(("~/", "/"))


@lru_cache(maxsize=4096)
def role(path: str) -> Role | None:
    """Return what kind of memory file a path is. None means that it is memory only if another file imports it."""
    if path != posixpath.normpath(path) or path.startswith(("/", "~/", "../")) or re.search(r"[\\\x00-\x1f]", path):
        return None
    return next((name for name, pattern in _ROLES.items() if re.fullmatch(pattern, path, re.IGNORECASE)), None)


def originals(files: Files) -> dict[str, str]:
    """Map each instruction file that repeats another to that other, which is AGENTS.md if it can be.

    A file repeats one that is loaded in the same folder and has the same text, or is generated from the same sources.
    """
    sources = generated.bodies(files)
    paths = [path for path in files if role(path) in ("instructions", "nested") and path.lower() != INDEX_FILE.lower()]
    first: dict[object, str] = {}
    found = {}
    for path in sorted(paths, key=lambda path: (path.lower() in _EXTRA_FILES, path.count("/"), path.lower())):
        text = files[path]
        # Two files that only lead to AGENTS.md are each the place for one harness's own rules.
        if not text.strip() or any(role(target) in LOADED_ROLES for target in imports(parse(path, text))):
            continue
        folder = posixpath.dirname(path) if role(path) == "nested" else ""
        made_from = tuple(span.source for span in generated.spans(text, sources))
        original = first.setdefault((folder, made_from or text), path)
        if original != path:
            found[path] = original
    return found


def imports(document: Document) -> list[str]:
    """Return the Markdown files that a file loads with `@path`, relative to the memory's folder."""
    prose = (_CODE.sub("", entry.text) for entry in document.entries if entry.kind != "code" and "@" in entry.text)
    targets = (target.replace("\\ ", " ") for text in prose for target in _IMPORT.findall(text))
    folder = posixpath.dirname(document.path)
    return [posixpath.normpath(posixpath.join(folder, target)) for target in targets if not target.startswith("~")]
