"""Erases what is no longer needed."""

from datetime import datetime, timedelta

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from memcurator.storage.conversations import threads
from memcurator.storage.database.connection import Database, serialize
from memcurator.storage.database.tables import (
    CachedAnswer,
    CachedResult,
    Job,
    Lesson,
    ModelCall,
    StoredConversation,
    StoredTurn,
)
from memcurator.storage.inbox import themes

_CURATIONS_KEPT = timedelta(days=30)
_CALLS_KEPT = timedelta(days=2)


def prune(db: Database, at: datetime) -> None:
    """Delete the old records of curation jobs and model calls, and the tools' results that have expired."""
    with db.transaction() as session:
        session.execute(delete(Job).where(Job.kind == "curation", Job.ended_at < at - _CURATIONS_KEPT))
        session.execute(delete(ModelCall).where(ModelCall.at < at - _CALLS_KEPT))
        session.execute(delete(CachedResult).where(CachedResult.expires_at <= at))


def erase_text(db: Database, before: datetime) -> int:
    """Empty the conversations that ended before this time. Lessons keep their quotes. Returns how many."""
    c = StoredConversation
    awaited = exists().where(Lesson.conversation_id == c.id, Lesson.state == "waiting", ~Lesson.considered)
    # One that no engine has read yet is kept until one has, or it would never teach anything.
    old = (c.ended_at < before, c.kept_from < c.length, c.builtin_cursor >= c.length, ~awaited)
    with db.transaction() as session:
        found = session.execute(select(c.id, c.agent_id).where(*old)).all()
        # Stored answers quote conversations too.
        session.execute(delete(CachedAnswer).where(CachedAnswer.created_at < before))
    erased = 0
    for conversation_id, agent_id in found:
        with db.transaction() as session:
            serialize(session, f"conversations-{agent_id}")
            conversation = session.scalar(select(c).where(c.id == conversation_id, *old))
            if conversation and not threads.is_in_use(session, conversation):
                _empty(session, conversation)
                threads.erase_runs(session, conversation)
                erased += 1
    db.scrub()
    return erased


def _empty(session: Session, conversation: StoredConversation) -> None:
    """Erase a conversation's turns and sightings, apart from the evidence of its lessons.

    The rows stay, so that positions hold and a transcript that is read again is not stored again.
    """
    session.execute(update(StoredTurn).where(StoredTurn.conversation_id == conversation.id).values(text="", call=None))
    sightings = themes.in_conversation(session, conversation)
    themes.remove_sightings(session, [sighting for sighting in sightings if not sighting.lesson_id])
    quotes: dict[int, list[str]] = {}
    for sighting in sightings:
        if sighting.lesson_id and sighting.quote:
            quotes.setdefault(sighting.position, []).append(sighting.quote)
    for lesson in session.scalars(select(Lesson).where(Lesson.conversation_id == conversation.id)):
        if lesson.is_quoted:
            quotes.setdefault(lesson.position, []).append(lesson.quote)
    for position, said in quotes.items():
        if turn := session.get(StoredTurn, (conversation.id, position)):
            turn.text = "\n".join(dict.fromkeys(said))
    conversation.kept_from = conversation.chat_cursor = conversation.length
