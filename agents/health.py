"""Finds the problems in a memory that need no model: invalid files, sizes, repeats and stale names."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from memcurator.agents.language import words
from memcurator.agents.repository.lookup import Lookup
from memcurator.agents.repository.tracked import Repository
from memcurator.storage.base.text import shorten
from memcurator.storage.memory import generated
from memcurator.storage.memory.conflicts import conflicted
from memcurator.storage.memory.entries import Document, Entry, parse
from memcurator.storage.memory.harnesses import LOADERS
from memcurator.storage.memory.layout import LOADED_ROLES, Memory, imports, role
from memcurator.storage.memory.rule_files import folder_of
from memcurator.storage.memory.sizes import harness_limits, loaded_tokens
from memcurator.storage.memory.validation import problems

_TERMS_OF_A_RULE = 3


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with a memory, and where it is."""

    kind: Literal["invalid", "size", "repeat", "import", "path", "script", "symbol", "version", "probe", "scenario"]
    file: str | None
    line: int | None
    message: str


def examine(
    folder: str | None, memory: Memory, budget: int | None, failures: Callable[[str], int] = lambda _: 0
) -> list[Problem]:
    """Return the problems in a memory. What it names is checked only if it has a folder. `failures` is for `Lookup`."""
    found = [
        Problem("invalid", path, None, problem)
        for path, text in memory.files.items()
        for problem in problems(path, text)
    ]
    found += [Problem("invalid", path, None, "it holds conflict markers") for path in conflicted(folder, memory.files)]
    if budget and (size := loaded_tokens(memory)) > budget:
        found.append(Problem("size", None, None, f"{size:,} tokens are always loaded, over the budget of {budget:,}"))
    found += [Problem("size", None, None, str(limit)) for limit in harness_limits(memory) if limit.is_exceeded]
    documents = memory.documents()
    for document in documents:
        found += [*_repeats(document), *_broken_imports(folder, memory, document)]
    found += _repeats_in_rule_files(memory)
    if folder:
        found += _stale_names(Lookup(Repository.around(Path(folder)), failures), documents)
    return found


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a name that is too long)


def _problem_at(entry: Entry, kind: Literal["repeat", "import"], message: str) -> Problem:
    return Problem(kind, entry.ref.path, entry.start + 1, message)


def _repeats(document: Document) -> Iterator[Problem]:
    """Yield a problem for each entry that repeats an earlier one under the same heading or lead-in."""
    first: dict[object, Entry] = {}
    for entry in document.entries:
        is_lead_in = entry.text.rstrip("*").endswith(":") or (entry.kind == "paragraph" and entry.text.startswith("**"))
        if entry.kind == "heading" or is_lead_in:
            first.clear()
        elif entry.kind in ("item", "paragraph") and entry.number is None:
            gist = words.gist(entry.text)
            earlier = first.setdefault(gist, entry)
            if earlier != entry and gist[0]:
                yield _problem_at(entry, "repeat", f"repeats line {earlier.start + 1}: {shorten(entry.text, 60)}")


def _repeats_in_rule_files(memory: Memory) -> Iterator[Problem]:
    """Yield a problem for each entry of a rule file that its harness has already loaded from another file."""
    sources = generated.bodies(memory.files)
    for harness in (harness for harness in LOADERS if harness.rule_folders):
        own = [path for path in memory.rules_of(harness) if folder_of(path) == harness.rule_folders[0]]
        own = [path for path in own if path in memory.files and not generated.origin(memory.files[path], sources)]
        if not own:
            continue
        always = memory.loaded_at_start(harness)
        loaded: dict[object, Entry] = {}
        for path in dict.fromkeys(always + own):
            for entry in filter(_stands_alone, parse(path, memory.files[path]).entries):
                earlier = loaded.get(words.gist(entry.text))
                if earlier and earlier.ref.path != path and path in own:
                    where = f"{earlier.ref.path}:{earlier.start + 1}"
                    yield _problem_at(entry, "repeat", f"repeats {where}: {shorten(entry.text, 60)}")
                elif path in always:
                    loaded.setdefault(words.gist(entry.text), entry)


def _stands_alone(entry: Entry) -> bool:
    """Say whether an entry says enough to mean the same under any heading."""
    is_prose = entry.kind in ("item", "paragraph") and entry.number is None and not entry.text.rstrip("*").endswith(":")
    return is_prose and len(words.terms(entry.text)) >= _TERMS_OF_A_RULE


def _broken_imports(folder: str | None, memory: Memory, document: Document) -> Iterator[Problem]:
    if role(document.path) in (*LOADED_ROLES, None):
        for entry in (entry for entry in document.entries if "@" in entry.text and entry.kind != "code"):
            for target in imports(parse(document.path, entry.text)):
                if not (_exists(Path(folder, target)) if folder else target in memory.files):
                    yield _problem_at(entry, "import", f"imports {target}, which does not exist")


def _stale_names(lookup: Lookup, documents: list[Document]) -> Iterator[Problem]:
    """Yield a problem for each name that the memory relies on and the repository lacks or contradicts."""
    entries = [entry for document in documents for entry in document.entries]
    for ref, findings in lookup.findings(entries).items():
        for missing in (one for one in findings.missing if one.is_alarm):
            kind = missing.name.kind
            yield Problem("path" if kind == "link" else kind, ref.path, missing.name.line, missing.message)
