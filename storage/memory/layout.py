"""Which paths are memory, and which of them a harness loads."""

import posixpath
import re
from dataclasses import dataclass, field
from typing import Literal

from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import Document, parse

Role = Literal["instructions", "nested", "knowledge", "skill", "flat skill", "subagent", "tools"]

_HARNESS = r"\.(?:agents|claude|deepagents)/"
_ROLES: dict[Role, str] = {
    "instructions": r"(?:agents|agents\.override|claude|gemini|memory)\.md|\.claude/claude\.md|\.deepagents/agents\.md",
    "knowledge": r"knowledge/.+\.md",
    "skill": rf"(?:{_HARNESS})?skills/[^/]+/skill\.md",
    "flat skill": r"skills/(?!(?:readme|agents|claude|gemini)\.md$)[^/]+\.md",
    "subagent": r"(?:subagents|\.claude/agents)/(?!readme\.md$)[^/]+\.md|\.deepagents/agents/[^/]+/agents\.md",
    "tools": r"tools\.json",
    "nested": r"(?:[^./][^/]*/)+(?:agents|claude|gemini)\.md",
}
# The first that exists is the harness's main file; AGENTS.md is made where none does.
_MAIN_FILES = {
    "claude-code": ("claude.md", ".claude/claude.md", "agents.md"),
    "codex": ("agents.override.md", "agents.md"),
    "gemini-cli": ("gemini.md", "agents.md"),
    "deepagents-cli": ("agents.md", ".deepagents/agents.md"),
    "": ("agents.md", "claude.md", "gemini.md", "memory.md", ".claude/claude.md", ".deepagents/agents.md"),
}
OWN_FILES = {"claude-code": "CLAUDE.md", "gemini-cli": "GEMINI.md"}
"""These harnesses read AGENTS.md only through a file of their own that imports it."""
_IMPORT = re.compile(r"(?<![^\s(])@((?:[\w.~/-]|\\ )+\.md)\b", re.IGNORECASE)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


@dataclass(frozen=True)
class Memory:
    files: Files
    aliases: dict[str, str] = field(default_factory=dict)
    """Symbolic links to another file of the memory, which is listed once, under its own path."""
    outside: dict[str, str] = field(default_factory=dict)
    """Main files that link to a file outside the folder, and where to."""
    revision: int = 0
    """Its number in an agent's history."""

    def named(self, lowercase: str) -> str | None:
        path = next((path for path in (*self.files, *self.aliases) if path.lower() == lowercase), None)
        return path and self.aliases.get(path, path)

    def documents(self) -> list[Document]:
        """The Markdown files, those that are always loaded first."""
        first = self.always_loaded()
        rest = sorted(path for path in self.files if path not in first and role(path) != "tools")
        return [parse(path, self.files[path]) for path in first + rest]

    def with_imports(self, paths: list[str]) -> list[str]:
        found = list(dict.fromkeys(paths))
        for path in found:
            targets = (self.aliases.get(target, target) for target in imports(parse(path, self.files[path])))
            found += [target for target in targets if target in self.files and target not in found]
        return found

    def always_loaded(self) -> list[str]:
        roots = sorted(path for path in (*self.files, *self.aliases) if role(path) == "instructions")
        return self.with_imports([self.aliases.get(path, path) for path in roots])

    def loaded_by(self, harness: str) -> list[str]:
        if harness in OWN_FILES:
            return self.with_imports([path for name in _MAIN_FILES[harness][:-1] if (path := self.named(name))])
        if harness == "codex":
            return [path for name in _MAIN_FILES[harness] if (path := self.named(name))][:1]
        return self.always_loaded()

    def main_file(self, harness: str = "") -> str:
        """Where a general rule goes, so that this harness loads it."""
        shared = self.named("agents.md")
        if shared and harness in OWN_FILES and shared in self.loaded_by(harness):
            return shared
        names = _MAIN_FILES.get(harness, _MAIN_FILES[""])
        return next((path for name in names if (path := self.named(name))), "AGENTS.md")


def role(path: str) -> Role | None:
    """What a path is for. None means that it is memory only if another file imports it."""
    if path != posixpath.normpath(path) or path.startswith(("/", "../")) or re.search(r"[\\\x00-\x1f]", path):
        return None
    return next((name for name, pattern in _ROLES.items() if re.fullmatch(pattern, path, re.IGNORECASE)), None)


def imports(document: Document) -> list[str]:
    """The Markdown files that a file loads with `@path`, relative to the memory's folder."""
    prose = (_CODE.sub("", entry.text) for entry in document.entries if entry.kind != "code" and "@" in entry.text)
    targets = (target.replace("\\ ", " ") for text in prose for target in _IMPORT.findall(text))
    folder = posixpath.dirname(document.path)
    return [posixpath.normpath(posixpath.join(folder, target)) for target in targets if not target.startswith("~")]
