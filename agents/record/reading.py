"""Reads the record of a whole memory: its rules, and the sections that are always loaded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path

from memcurator.agents.record import disuse, repeats
from memcurator.agents.record.disuse import State, Use
from memcurator.agents.record.repeats import Rule
from memcurator.storage.base.text import tokens
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.history.lineage import Lineage
from memcurator.storage.memory.entries import Document, Entry, Ref, parse, title
from memcurator.storage.memory.layout import Memory


@dataclass(frozen=True)
class Section:
    """A heading and the text up to the next one, in a file that is always loaded."""

    path: str
    title: str
    """Empty for the text above the first heading."""
    tokens: int
    conversations: int
    """How many touched on it."""
    last_touched: datetime | None
    state: State


@dataclass(frozen=True)
class Record:
    rules: list[Rule]
    sections: list[Section]
    """The largest first."""
    unused: set[Ref]
    """The entries that have not mattered for months."""


def read_record(db: Database, agent: Agent, memory: Memory, folder: Path | None = None) -> Record:
    """Return the record of a memory that is stored as a revision. With its `folder`, git dates hand-written rules."""
    entries = [entry for document in memory.documents() for entry in document.entries if _says_something(entry)]
    if not entries:
        return Record([], [], set())
    with db.transaction() as session:
        lineage = Lineage(session, agent, upto=memory.revision)
        origins = {entry: lineage.origin(entry.ref.path, entry.text) for entry in entries}
        rules = repeats.rules(session, agent, origins, folder)
        uses = disuse.uses(session, agent, origins, {rule.entry: rule.spoken_in for rule in rules})
    loaded = (parse(path, memory.files[path]) for path in memory.without_copies(memory.always_loaded()))
    sections = [section for document in loaded for section in _sections(document, uses)]
    unused = {entry.ref for entry, use in uses.items() if use.state == "unused"}
    return Record(rules, sorted(sections, key=lambda section: -section.tokens), unused)


def _says_something(entry: Entry) -> bool:
    is_import = entry.text.startswith("@") and len(entry.text.split()) == 1
    return entry.is_content and not is_import


def _sections(document: Document, uses: Mapping[Entry, Use]) -> Iterator[Section]:
    """Yield each section that has content. It is in use if one of its entries is, and unused if all are."""
    for heading, group in groupby(document.entries, key=lambda e: e.ref if e.kind == "heading" else e.heading):
        entries = list(group)
        own = [uses[entry] for entry in entries if entry in uses]
        if not own:
            continue
        touched = {key: at for use in own for key, at in use.touched.items()}
        states = {use.state for use in own}
        state: State = "too few to tell"
        if "in use" in states:
            state = "in use"
        elif states == {"unused"}:
            state = "unused"
        size = tokens("".join(document.lines[entries[0].start : entries[-1].end]))
        name = title(heading.text) if heading else ""
        yield Section(document.path, name, size, len(touched), max(touched.values(), default=None), state)
