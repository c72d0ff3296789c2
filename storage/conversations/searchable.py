"""What may be recalled of earlier conversations, and the vectors that are kept for searching."""

from collections.abc import Mapping

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from memcurator.storage.database.connection import insert_missing, serialize
from memcurator.storage.database.tables import SUPERVISED, Agent, StoredConversation, StoredTurn, Vector

_AT_ONCE = 500


def turns(
    session: Session, agent: Agent, user: str | None, *, besides: int | None, limit: int
) -> list[tuple[StoredTurn, StoredConversation]]:
    """Return what this user and the agent said, newest first. Without a user, only from conversations with none."""
    c = StoredConversation
    query = select(StoredTurn, c).join(c).where(c.agent_id == agent.id, c.user == user, c.id != (besides or 0))
    query = query.where(StoredTurn.role.in_(("human", "assistant")), StoredTurn.text != "", c.format != SUPERVISED)
    return [
        (turn, held)
        for turn, held in session.execute(query.order_by(c.ended_at.desc(), c.id, StoredTurn.position).limit(limit))
    ]


def vectors(session: Session, agent: Agent, digests: list[str]) -> dict[str, bytes]:
    query = select(Vector.digest, Vector.data).where(Vector.agent_id == agent.id)
    parts = (query.where(Vector.digest.in_(digests[at : at + _AT_ONCE])) for at in range(0, len(digests), _AT_ONCE))
    return {key: data for part in parts for key, data in session.execute(part)}


def keep_vectors(session: Session, agent: Agent, made: Mapping[str, tuple[int | None, bytes]]) -> None:
    """Store vectors, given by digest with their conversation. One that was forgotten meanwhile keeps none."""
    serialize(session, f"conversations-{agent.id}")
    rows = [
        {"agent_id": agent.id, "digest": key, "conversation_id": of, "data": data} for key, (of, data) in made.items()
    ]
    insert_missing(session, Vector, rows)
    forgotten = select(StoredConversation.id).where(
        StoredConversation.agent_id == agent.id, StoredConversation.forgotten
    )
    session.execute(delete(Vector).where(Vector.conversation_id.in_(forgotten)))
