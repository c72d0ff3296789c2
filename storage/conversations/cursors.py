"""How far each engine has read each conversation."""

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from memcurator.storage.database.tables import CHAT, Agent, StoredConversation, StoredTurn, now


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


def count_unread(session: Session, agent: Agent, engine: str) -> int:
    """Count the conversations with a human turn that an engine has not read.

    One in which only the agent went on, as it does after `/remember`, has nothing for a model to read.
    """
    query = select(func.count()).select_from(StoredConversation).where(*_is_unread(agent, engine))
    human_turns = select(StoredTurn.position).where(
        StoredTurn.conversation_id == StoredConversation.id,
        StoredTurn.position >= _cursor_column(engine),
        StoredTurn.role == "human",
    )
    return session.scalar(query.where(human_turns.exists())) or 0


def unread(session: Session, agent: Agent, engine: str) -> list[StoredConversation]:
    """Return the conversations with turns that an engine has not read, newest first, since a limit may stop it."""
    query = select(StoredConversation).where(*_is_unread(agent, engine))
    return list(session.scalars(query.order_by(StoredConversation.ended_at.desc(), StoredConversation.id.desc())))


def _is_unread(agent: Agent, engine: str) -> list[ColumnElement[bool]]:
    return [
        StoredConversation.agent_id == agent.id,
        _cursor_column(engine) < StoredConversation.length,
        or_(StoredConversation.open_until.is_(None), StoredConversation.open_until <= now()),
    ]


def _cursor_column(engine: str) -> InstrumentedAttribute[int]:
    return StoredConversation.chat_cursor if engine == CHAT else StoredConversation.builtin_cursor
