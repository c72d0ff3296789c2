"""Measures how much of a memory is always loaded, and compares that with the harnesses' limits."""

from dataclasses import dataclass

from memcurator.storage.base.text import tokens
from memcurator.storage.memory.entries import split_lines
from memcurator.storage.memory.harnesses import HARNESSES, LOADERS, Harness, SizeLimit
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.rule_files import folder_of


@dataclass(frozen=True)
class Limit:
    """One file's size, measured against one limit of a harness."""

    harness: str
    path: str
    size: int
    limit: int
    unit: str
    beyond: str
    """What the harness does with a file that is over the limit."""

    @property
    def is_exceeded(self) -> bool:
        """Whether the file is over the limit."""
        return self.size > self.limit

    def __str__(self) -> str:
        size = f"{self.path} has {self.size:,} of the {self.limit:,} {self.unit} that {self.harness} allows"
        return f"{size}; past that {self.beyond}." if self.is_exceeded else f"{size}."


def loads(memory: Memory) -> list[list[str]]:
    """Return the sets of files that are loaded together.

    Two instruction files are in one set only where one imports the other, or where a harness that the project is set up
    for loads both.
    """
    sets = [memory.loaded_at_start(harness) for harness in LOADERS if _adds_up(memory, harness)]
    sets += [memory.with_imports([root]) for root in memory.always_loaded()]
    distinct: list[list[str]] = []
    for paths in sets:
        if paths and not any(set(paths) <= set(earlier) for earlier in distinct):
            distinct.append(paths)
    return distinct


def size_of(memory: Memory, paths: list[str]) -> int:
    """Return the tokens in these files."""
    return sum(tokens(memory.files[path]) for path in paths)


def loaded_tokens(memory: Memory) -> int:
    """Return the most tokens that any one harness always loads. This is the number that a budget limits."""
    return max((size_of(memory, paths) for paths in loads(memory)), default=0)


def harness_limits(memory: Memory) -> list[Limit]:
    """Measure the memory against each size limit of each harness. Those that load AGENTS.md directly come first."""
    found = []
    for harness in sorted(HARNESSES, key=lambda harness: harness.needs_import):
        for limit in harness.limits:
            for path in _limited_files(memory, harness, limit):
                size = _size(memory.files[path], limit)
                found.append(Limit(harness.title, path, size, limit.maximum, limit.unit, limit.beyond))
    return found


def has_own_files(memory: Memory, harness: Harness) -> bool:
    """Say whether the project is set up for a harness: it has a file that is named for it, or in its rule folder."""
    own_rules = [path for path in memory.rules_of(harness) if folder_of(path) == harness.rule_folders[0]]
    if harness.needs_import:
        names = set(harness.instruction_files)
    else:
        others = {name for other in LOADERS if other != harness for name in other.instruction_files}
        names = set(harness.instruction_files) - others
    return bool(own_rules) or any(memory.named(name) for name in names)


def _adds_up(memory: Memory, harness: Harness) -> bool:
    """Say whether a harness may load files together that do not import each other."""
    return len(harness.instruction_files) > 1 and has_own_files(memory, harness)


def _limited_files(memory: Memory, harness: Harness, limit: SizeLimit) -> list[str]:
    if limit.file is None:
        return memory.loaded_by(harness.format)
    path = memory.named(limit.file)
    return [path] if path and path in memory.always_loaded() else []


def _size(text: str, limit: SizeLimit) -> int:
    match limit.unit:
        case "bytes":
            return len(text.encode())
        case "characters":
            return len(text)
        case "lines":
            return len(split_lines(text))
