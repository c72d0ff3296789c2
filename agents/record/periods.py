"""Sorts conversations by whether they were held before a rule was in the memory, or with it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from memcurator.storage.base import git
from memcurator.storage.conversations.store import REMEMBERED
from memcurator.storage.database.tables import Agent, Revision, StoredConversation, StoredTurn
from memcurator.storage.history.lineage import Origin

Period = Literal["before", "read_later", "after"]
"""A conversation that is `read_later` began before the rule was in the memory, so its agent may not have had the rule.
But it is later than all that was known when the rule came."""
PERIODS: tuple[Period, ...] = ("before", "read_later", "after")


@dataclass(frozen=True)
class ReadConversation:
    """A conversation that an engine has read."""

    began_at: datetime
    ended_at: datetime
    read_at: datetime
    has_sightings: bool
    """A chat model has read it. The built-in engine cannot see a theme."""
    is_erased: bool
    is_note: bool
    """It is one `memcurator remember`, in which no agent worked."""


@dataclass(frozen=True)
class Arrival:
    """When a rule came into the memory."""

    revision: Revision
    committed_at: datetime | None
    """When git got a hand-written rule, where that is the better date."""
    known_until: datetime | None
    """Conversations that ended by this time are the rule's past, whenever they are read."""

    @property
    def at(self) -> datetime:
        return self.committed_at or self.revision.created_at

    def period(self, conversation: ReadConversation, turn_at: datetime | None = None) -> Period:
        """Return the period of a conversation, or of one of its turns. They differ if it outlasted the change."""
        if conversation.began_at > self.at:
            return "after"
        if turn_at and turn_at > self.at:
            return "read_later"
        is_news = not self.known_until or conversation.ended_at > self.known_until
        return "read_later" if is_news and conversation.read_at > self.at else "before"


def arrival(origin: Origin, conversations: Collection[ReadConversation], folder: Path | None) -> Arrival:
    """Date an entry. With the memory's `folder`, git may show that a hand-written one is older than its revision."""
    revision = origin.revision
    if folder and revision.cause in ("first", "outside"):
        committed_at = git.line_added_at(folder, origin.path, origin.text.partition("\n")[0], revision.created_at)
        # A commit after every conversation may be only the start of a shallow or imported history.
        if committed_at and any(one.began_at > committed_at for one in conversations):
            return Arrival(revision, committed_at, known_until=committed_at)
    known = (one.began_at for one in conversations if one.read_at <= revision.created_at and not one.is_note)
    return Arrival(revision, None, max(known, default=None))


def read_conversations(session: Session, agent: Agent) -> dict[int, ReadConversation]:
    """Return the conversations that an engine has read, by their ids."""
    c = StoredConversation
    timed = select(StoredTurn.at).where(StoredTurn.conversation_id == c.id, StoredTurn.at.is_not(None))
    began_at = func.coalesce(timed.order_by(StoredTurn.position).limit(1).scalar_subquery(), c.ended_at)
    query = select(c, began_at).where(c.agent_id == agent.id, ~c.forgotten, c.builtin_cursor > 0)
    return {
        one.id: ReadConversation(
            # Without times on its turns, a conversation that has grown seems to begin at its end.
            began_at=min(began, one.read_at or began),
            ended_at=one.ended_at,
            read_at=one.read_at or began,
            has_sightings=one.chat_cursor > 0,
            is_erased=one.kept_from > 0,
            is_note=one.format == REMEMBERED,
        )
        for one, began in session.execute(query)
    }
