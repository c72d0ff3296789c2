"""Reads the notes that a harness keeps by itself on a project, and holds them against the project's memory.

They are the person's own. Only a command at their terminal reads them, and nothing here stores or sends them.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memcurator.agents.curator.engines.builtin.values import may_contradict, opposes
from memcurator.agents.curator.verify.checks import is_plain
from memcurator.agents.language import cues, words
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.memory.entries import Document, Entry, parse, split_lines
from memcurator.storage.memory.folder import read_text
from memcurator.storage.memory.harnesses import INDEX_FILE, Harness
from memcurator.storage.transcripts.discovery import automatic_memories

_TYPE = re.compile(r"^\s*type: *[\"']?(\w+)", re.MULTILINE)
_INDEX_LINE = re.compile(r"\]\([^)]+\.md\)")
_ABOUT_ONE_PERSON = re.compile(
    r"\b(?:the user|user(?:['’]s| (?:is|has|prefers|likes|wants|asked))|my|me|(?-i:I))\b|~/|/(?:home|Users)/|用户|我",
    re.IGNORECASE,
)
_LONGEST_RULE = 400


@dataclass(frozen=True)
class Note:
    """One statement in a harness's automatic memory."""

    harness: Harness
    file: Path
    text: str
    kind: str = ""
    """What the harness calls it, if anything: `user`, `feedback`, `project` or `reference`."""

    @property
    def may_suit_team(self) -> bool:
        """Whether it reads as a rule, and not as a fact about the person or their machine."""
        text = " ".join(self.text.split())
        if self.kind == "user" or _ABOUT_ONE_PERSON.search(text) or len(text) > _LONGEST_RULE or not is_plain(text):
            return False
        return self.kind == "feedback" or bool(cues.DIRECTS.search(text) or cues.FORBIDS.search(text))

    def is_said_by(self, entry: Entry) -> bool:
        """Say whether an entry has the same words in the same sense."""
        is_same_sense = words.is_negative(self.text) == words.is_negative(entry.text)
        has_values = all(words.has_literal(entry.text, value) for value in words.literals(self.text))
        terms = words.terms(self.text)
        covers = len(terms) > 1 and terms <= words.terms(entry.text)
        return covers and is_same_sense and has_values and not opposes(entry.text, self.text)

    def contradicts(self, entry: Entry) -> bool:
        return may_contradict(entry.text, self.text)


@dataclass(frozen=True)
class AutomaticMemory:
    loaded: dict[Harness, str]
    """The part of its index that each harness loads in every conversation."""
    notes: list[Note]
    problems: list[str]
    """Why files could not be read."""


def read(project: Path) -> AutomaticMemory:
    """Read every harness's automatic memory of a project. A file that cannot be read is named, and left out."""
    found = AutomaticMemory({}, [], [])
    for harness, folder in automatic_memories(project):
        for file in filter(os.path.isfile, sorted(folder.glob("*.md"))):
            try:
                document = parse(file.name, read_text(file))
            except CuratorError as error:
                found.problems.append(str(error))
                continue
            if file.name == INDEX_FILE:
                found.loaded[harness] = _loaded_part(harness, document.text)
            found.notes.extend(_notes(harness, file, document))
    return found


def _loaded_part(harness: Harness, text: str) -> str:
    for limit in (limit for limit in harness.limits if limit.file == INDEX_FILE):
        if limit.unit == "lines":
            text = "".join(split_lines(text)[: limit.maximum])
        else:
            text = text.encode()[: limit.maximum].decode(errors="ignore")
    return text


def _notes(harness: Harness, file: Path, document: Document) -> Iterator[Note]:
    """Yield a file's statements. One with a `type` holds a single statement, and then its reasons."""
    entries = [entry for entry in document.entries if entry.kind in ("item", "paragraph") and entry.number is None]
    header = next((entry.text for entry in document.entries if entry.kind == "front_matter"), "")
    if kind := _TYPE.search(header):
        entries = entries[:1]
    lead_in = None
    for entry in entries:
        if entry.kind == "paragraph":
            lead_in = entry if entry.text.rstrip("*_").endswith((":", "：")) else None
        # What a line such as "Never:" introduces means something else alone.
        is_introduced = lead_in is not None and lead_in.heading == entry.heading
        if not is_introduced and not _INDEX_LINE.search(entry.text):
            yield Note(harness, file, entry.text, kind[1] if kind else "")
