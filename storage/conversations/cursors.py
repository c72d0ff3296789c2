"""How far each engine has read each conversation."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import CHAT, Agent, StoredConversation, now


def cursor(conversation: StoredConversation, engine: str) -> int:
    """Return how many turns an engine has read. What a chat model read counts for the built-in engine too."""
    return conversation.chat_cursor if engine == CHAT else conversation.builtin_cursor


def advance(session: Session, conversation: StoredConversation, engine: str) -> None:
    """Record that an engine has read all of a conversation."""
    stored = session.get_one(StoredConversation, conversation.id)
    if not stored.builtin_cursor:
        stored.read_at = now()
    stored.builtin_cursor = conversation.length
    if engine == CHAT:
        stored.chat_cursor = conversation.length


def unread(session: Session, agent: Agent, engine: str) -> list[StoredConversation]:
    """Return the conversations with turns that an engine has not read, newest first, since a limit may stop it."""
    read = StoredConversation.chat_cursor if engine == CHAT else StoredConversation.builtin_cursor
    query = select(StoredConversation).where(StoredConversation.agent_id == agent.id, read < StoredConversation.length)
    query = query.where(or_(StoredConversation.open_until.is_(None), StoredConversation.open_until <= now()))
    return list(session.scalars(query.order_by(StoredConversation.ended_at.desc(), StoredConversation.id.desc())))
