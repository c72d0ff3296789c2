"""Stores what a transcript has gained since its bookmark, without loading the turns before that."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.conversations import store, stored_turns
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import Agent, StoredConversation
from memcurator.storage.transcripts.turns import Bookmark, Conversation, Turn

_FEWEST_TURNS = 100
"""A shorter conversation is read whole in a moment."""


def bookmarks(session: Session, agent: Agent) -> dict[str, tuple[str, Bookmark]]:
    """Return the format and the bookmark of each long transcript, by its path."""
    c = StoredConversation
    query = select(c.path, c.format, c.bookmark).where(c.agent_id == agent.id, c.length >= _FEWEST_TURNS)
    return {path: (format, bookmark) for path, format, bookmark in session.execute(query.order_by(c.id)) if bookmark}


def only_adds(session: Session, agent: Agent, conversation: Conversation, path: str) -> bool:
    """Say whether a conversation that was read on from a bookmark leaves every stored turn as it is."""
    return _overlap(session, agent, conversation, path) is not None


def save(session: Session, agent: Agent, conversation: Conversation, path: str, ended_at: datetime) -> None:
    """Store the new turns of a conversation that was read on from a bookmark."""
    serialize(session, f"conversations-{agent.id}")
    if not (found := _overlap(session, agent, conversation, path)):
        return  # It was forgotten or stored meanwhile.
    stored, old = found
    new = conversation.turns[conversation.skipped.start :]
    stored_turns.update_turns(session, stored, old, new, range(len(old)), conversation.skipped.stop)
    stored_turns.insert_turns(session, stored, new[len(old) :], stored.length)
    stored.length += len(new) - len(old)
    stored.ended_at = ended_at
    stored.bookmark = conversation.bookmark


def _overlap(
    session: Session, agent: Agent, conversation: Conversation, path: str
) -> tuple[StoredConversation, Sequence[Turn]] | None:
    """Return the conversation's row and its turns from the bookmark on, if reading gave the same ones again."""
    stored = store.stored_as(session, agent, conversation)
    if not stored or (stored.path, stored.reader) != (path, conversation.reader):
        return None
    old = stored_turns.turns_of(session, stored, conversation.skipped.stop)
    new = conversation.turns[conversation.skipped.start :]
    if not old or len(new) < len(old) or stored.kept_from > conversation.skipped.stop:
        return None
    pairs = zip(old, new, strict=False)
    return (stored, old) if all(one.at == other.at and one.is_same_as(other) for one, other in pairs) else None
