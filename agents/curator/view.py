"""The memory, the lessons and the inbox as one consolidation sees them. Everything is known by its place, from 1."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from memcurator.storage.database.tables import Lesson, Proposal
from memcurator.storage.memory.edits import EditError, named_entries
from memcurator.storage.memory.entries import Entry, Ref
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.probes import Probe
from memcurator.storage.transcripts.turns import Turn

Item = TypeVar("Item")
PROPOSALS_SHOWN = 30
CONDENSE = "condense"
"""Stands for an engine in the record of which files were tidied."""


@dataclass(frozen=True)
class View:
    memory: Memory
    entries: list[Entry]
    lessons: list[Lesson] = field(default_factory=list)
    turns: dict[int, list[Turn]] = field(default_factory=dict)
    """The lessons' conversations, by id."""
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

    @cached_property
    def claims(self) -> dict[Ref, int]:
        """For each entry that a pending proposal changes, that proposal's place."""
        return {ref: place for place, proposal in enumerate(self.pending, 1) for ref in named_entries(proposal.edits)}

    def said(self, lesson: Lesson) -> str:
        """The whole turn that a lesson quotes."""
        turns = self.turns[lesson.conversation_id]
        return turns[lesson.position].text if lesson.position < len(turns) else lesson.quote


def pick(items: Sequence[Item], place: int, what: str) -> Item:
    if not 1 <= place <= len(items):
        raise EditError(f"There is no {what} {place}.")
    return items[place - 1]
