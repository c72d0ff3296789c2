"""The memory, the lessons and the inbox as an engine is shown them. Each is known by its place in its list, from 1."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from memcurator.agents.language import words
from memcurator.agents.repository.lookup import Lookup
from memcurator.agents.repository.tracked import Repository
from memcurator.storage.database.tables import Lesson, Proposal
from memcurator.storage.inbox import evidence
from memcurator.storage.memory.edits import EditError, named_entries, wording
from memcurator.storage.memory.entries import Entry, Ref
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.probes import Probe
from memcurator.storage.memory.scopes import Setting
from memcurator.storage.transcripts.turns import Turn

Item = TypeVar("Item")
PROPOSALS_SHOWN = 30
CONDENSE = "condense"
"""Stands for an engine in the record of which files were tidied."""


@dataclass(frozen=True)
class View:
    """What one plan is made from. `entries` is all of the memory, or the part that bears on the lessons.

    With lessons, the memory includes the person's own files.
    """

    memory: Memory
    entries: list[Entry]
    lessons: list[Lesson] = field(default_factory=list)
    turns: dict[int, Sequence[Turn]] = field(default_factory=dict)
    """The conversations of the lessons' latest evidence, by id."""
    pending: list[Proposal] = field(default_factory=list)
    rejected: list[Proposal] = field(default_factory=list)
    """Like `pending`, nearest to the lessons first. A model is shown the first few; code checks against all."""
    reworded: list[Proposal] = field(default_factory=list)
    tidies: tuple[str, ...] = ()
    """The files that count as tidied once this view is done."""
    is_whole: bool = True
    taught_at: dict[str, datetime] = field(default_factory=dict)
    """When the person last taught each approved entry, by its text."""
    condenses: bool = False
    probes: list[Probe] = field(default_factory=list)
    """The memory's regression set."""
    folder: str | None = None
    """Of a linked agent. A new rule is held against the repository there."""
    setting: Setting = field(default_factory=Setting)
    habits: list[Proposal] = field(default_factory=list)
    """The person's own rules in their other projects, nearest to the lessons first."""
    allowance: int = 0
    """The words that lessons with little evidence may still add to the always-loaded files."""

    @cached_property
    def claims(self) -> dict[Ref, int]:
        """For each entry that a pending proposal changes, the place of that proposal."""
        return {ref: place for place, proposal in enumerate(self.pending, 1) for ref in named_entries(proposal.edits)}

    @cached_property
    def pending_by_gist(self) -> dict[object, list[Proposal]]:
        """The pending proposals, by the `words.gist` of their wording."""
        found: dict[object, list[Proposal]] = {}
        for proposal in self.pending:
            found.setdefault(words.gist(wording(proposal.edits)), []).append(proposal)
        return found

    @cached_property
    def lookup(self) -> Lookup | None:
        return Lookup(Repository.around(Path(self.folder))) if self.folder else None

    def said(self, lesson: Lesson) -> str:
        """Return the person's words behind a lesson: the whole turns that it quotes, where those are at hand."""
        texts = []
        for quote in evidence.of_lessons([lesson]).quotes:
            turns = self.turns.get(quote.place.conversation.id, [])
            texts.append(turns[quote.place.position].text if quote.place.position < len(turns) else quote.text)
        return "\n".join(texts)

    def turns_behind(self, lessons: Sequence[Lesson]) -> list[Turn]:
        """Return the turns of the conversations that these lessons come from."""
        ids = [lesson.conversation_id for lesson in lessons]
        ids += [sighting.conversation_id for lesson in lessons for sighting in lesson.sightings]
        return [turn for key in dict.fromkeys(ids) for turn in self.turns.get(key, [])]


def pick(items: Sequence[Item], place: int, what: str) -> Item:
    """Return the item at a place that an engine named. Raises EditError, worded for the engine, if there is none."""
    if not 1 <= place <= len(items):
        raise EditError(f"There is no {what} {place}.")
    return items[place - 1]
