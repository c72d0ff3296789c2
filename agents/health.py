"""Finds the problems in a memory that need no model: invalid files, sizes, repeats and missing paths."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from memcurator.agents.language import words
from memcurator.storage.base import git
from memcurator.storage.base.text import shorten
from memcurator.storage.memory import links
from memcurator.storage.memory.entries import Document, Entry, parse
from memcurator.storage.memory.layout import Memory, imports, role
from memcurator.storage.memory.sizes import harness_limits, loaded_tokens
from memcurator.storage.memory.validation import problems

# A file with an ending, or a folder with a closing slash. `origin/main` and `and/or` are neither.
_PATH = re.compile(r"(?:\./)?(?!\.\.|[\w-]+\.(?:com|org|io|net|dev)/)(?:[\w.-]+/)+(?:[\w.-]*[\w-]\.[A-Za-z]\w{0,4})?")
_PLACEHOLDER = re.compile(r"path/to|\.\.\.|\b(?:[A-Z]{4,}/|YYYY|xxx|foo|my[-_])")
_FEWEST_TERMS = 4


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with a memory, and where it is."""

    kind: Literal["invalid", "size", "repeat", "import", "path"]
    file: str | None
    line: int | None
    message: str


def examine(folder: str | None, memory: Memory, budget: int | None) -> list[Problem]:
    """Return the problems in a memory. The paths that it names are checked only if it has a folder."""
    found = [
        Problem("invalid", path, None, problem)
        for path, text in memory.files.items()
        for problem in problems(path, text)
    ]
    if budget and (size := loaded_tokens(memory)) > budget:
        found.append(Problem("size", None, None, f"{size:,} tokens are always loaded, over the budget of {budget:,}"))
    found += [Problem("size", None, None, str(limit)) for limit in harness_limits(memory) if limit.is_exceeded]
    documents = memory.documents()
    for document in documents:
        found += [*_repeats(document), *_broken_imports(folder, memory, document)]
    if folder:
        found += _missing_paths(Path(folder), documents)
    return found


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a name that is too long)


def _problem_at(entry: Entry, kind: Literal["repeat", "import", "path"], message: str) -> Problem:
    return Problem(kind, entry.ref.path, entry.start + 1, message)


def _repeats(document: Document) -> Iterator[Problem]:
    """Yield a problem for each entry that repeats an earlier one in the same file."""
    first: dict[object, Entry] = {}
    for entry in document.entries:
        if entry.kind in ("item", "paragraph") and entry.number is None and not entry.text.rstrip("*").endswith(":"):
            gist = words.gist(entry.text)
            terms = gist[0]
            earlier = first.setdefault(gist, entry)
            if earlier != entry and terms and (len(terms) >= _FEWEST_TERMS or earlier.heading == entry.heading):
                yield _problem_at(entry, "repeat", f"repeats line {earlier.start + 1}: {shorten(entry.text, 60)}")


def _broken_imports(folder: str | None, memory: Memory, document: Document) -> Iterator[Problem]:
    if role(document.path) in ("instructions", "nested", None):
        for entry in (entry for entry in document.entries if "@" in entry.text and entry.kind != "code"):
            for target in imports(parse(document.path, entry.text)):
                if not (_exists(Path(folder, target)) if folder else target in memory.files):
                    yield _problem_at(entry, "import", f"imports {target}, which does not exist")


def _missing_paths(folder: Path, documents: list[Document]) -> Iterator[Problem]:
    """Yield a problem for each path that the memory names and the folder does not have.

    Prose names paths loosely, so a path counts as present if any file ends that way, or if git ignores it.
    """
    suspects = []
    for document in documents:
        for entry in (entry for entry in document.entries if entry.kind not in ("code", "front_matter")):
            linked = [links.resolved(document.path, target)[0] for target in links.targets(entry.text)]
            # "Never create `x/y.js`" is about a file that should not exist.
            spans = [] if words.is_negative(entry.text) else sorted(words.code_spans(entry.text))
            named = [
                span.removeprefix("./") for span in spans if _PATH.fullmatch(span) and not _PLACEHOLDER.search(span)
            ]
            missing = (path for path in dict.fromkeys(linked + named) if not _exists(folder / path))
            suspects += [(entry, path, path in linked) for path in missing]
    if not suspects:
        return
    tracked = "".join(f"/{path}\n" for path in git.files(folder))
    ignored = git.ignored(folder, [path for _, path, _ in suspects if not path.startswith("..")])
    for entry, path, is_link in suspects:
        beside = folder / Path(entry.ref.path).parent / path
        is_there = not is_link and (f"/{path}" in tracked or _exists(beside))
        if not is_there and path not in ignored:
            yield _problem_at(entry, "path", f"names {path}, which does not exist")
