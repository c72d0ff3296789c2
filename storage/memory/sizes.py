"""How much of a memory is always loaded, and what the harnesses allow."""

from dataclasses import dataclass

from memcurator.storage.base.text import tokens
from memcurator.storage.memory.entries import split_lines
from memcurator.storage.memory.layout import Memory


@dataclass(frozen=True)
class Limit:
    harness: str
    path: str
    size: int
    limit: int
    unit: str
    beyond: str
    """What happens past it."""

    @property
    def is_passed(self) -> bool:
        return self.size > self.limit

    def __str__(self) -> str:
        size = f"{self.path} has {self.size:,} of the {self.limit:,} {self.unit} that {self.harness} allows"
        return f"{size}; past that {self.beyond}." if self.is_passed else f"{size}."


def loads(memory: Memory) -> list[list[str]]:
    """The sets of files that are loaded together. CLAUDE.md and AGENTS.md are not, unless one imports the other."""
    sets = [memory.loaded_by("claude-code"), *(memory.with_imports([root]) for root in memory.always_loaded())]
    return [paths for at, paths in enumerate(sets) if paths and not any(set(paths) <= set(s) for s in sets[:at])]


def size_of(memory: Memory, paths: list[str]) -> int:
    return sum(tokens(memory.files[path]) for path in paths)


def loaded_tokens(memory: Memory) -> int:
    """What a budget bounds: the most that any one harness loads."""
    return max((size_of(memory, paths) for paths in loads(memory)), default=0)


def harness_limits(memory: Memory) -> list[Limit]:
    found = []
    for path in memory.loaded_by("codex"):
        found.append(Limit("Codex", path, len(memory.files[path].encode()), 32 * 1024, "bytes", "the rest is dropped"))
    for path in memory.loaded_by("claude-code"):
        found.append(Limit("Claude Code", path, len(memory.files[path]), 40_000, "characters", "it warns"))
    if index := memory.named("memory.md"):
        text = memory.files[index]
        found.append(Limit("Claude Code", index, len(split_lines(text)), 200, "lines", "the rest is dropped"))
        found.append(Limit("Claude Code", index, len(text.encode()), 25_000, "bytes", "the rest is dropped"))
    return found
