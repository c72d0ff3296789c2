"""Listing and promoting lessons, and showing where one was said."""

from typing import get_args

from sqlalchemy import select

from memcurator.storage.base.errors import NotFound
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Lesson, LessonStatus, StoredTurn
from memcurator.storage.inbox import lessons


def listed(db: Database, agent: Agent, *, every: bool) -> list[Lesson]:
    """Return the lessons that wait, are deferred or were dropped. With `every`, return all."""
    with db.transaction() as session:
        return lessons.with_status(
            session, agent, get_args(LessonStatus) if every else ("waiting", "deferred", "dropped")
        )


def promote(db: Database, agent: Agent, lesson_id: int) -> None:
    """Have the next curation propose a lesson, without waiting for more evidence."""
    with db.transaction() as session:
        lessons.promote(session, agent, lesson_id)


def with_turns(
    db: Database, agent: Agent, lesson_id: int, *, at: int | None, around: int
) -> tuple[Lesson, list[StoredTurn]]:
    """Return a lesson, and `around` turns of its conversation on each side of `at`, which defaults to its quote."""
    with db.transaction() as session:
        lesson = session.get(Lesson, lesson_id)
        if not lesson or lesson.agent_id != agent.id or lesson.conversation.forgotten:
            raise NotFound("There is no such quote. Its conversation may have been erased.")
        middle = lesson.position if at is None else at
        near = StoredTurn.position.between(middle - around, middle + around - 1)
        query = select(StoredTurn).where(StoredTurn.conversation_id == lesson.conversation_id, near)
        return lesson, list(session.scalars(query.order_by(StoredTurn.position)))
