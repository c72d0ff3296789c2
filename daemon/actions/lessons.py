"""Listing and promoting lessons, and showing where one was said."""

from dataclasses import dataclass
from typing import get_args

from sqlalchemy import select

from memcurator.storage.base.errors import NotFound
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Lesson, LessonStatus, Sighting, StoredTurn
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


@dataclass(frozen=True)
class Excerpt:
    """A piece of a lesson's evidence, among the turns of its conversation."""

    lesson: Lesson
    source: Lesson | Sighting
    """What gives the conversation, the position and the quote."""
    turns: list[StoredTurn]


def excerpt(
    db: Database, agent: Agent, lesson_id: int, sighting_id: int | None, *, at: int | None, around: int
) -> Excerpt:
    """Return `around` turns on each side of `at`, which defaults to the sighting's turn or else the lesson's."""
    with db.transaction() as session:
        lesson = session.get(Lesson, lesson_id)
        sources: list[Lesson | Sighting] = []
        if lesson and lesson.agent_id == agent.id:
            sources += [one for one in lesson.sightings if one.id == sighting_id] if sighting_id else [lesson]
        if not lesson or not sources or sources[0].conversation.forgotten:
            raise NotFound("There is no such quote. Its conversation may have been erased.")
        source = sources[0]
        middle = source.position if at is None else at
        near = StoredTurn.position.between(middle - around, middle + around - 1)
        query = select(StoredTurn).where(StoredTurn.conversation_id == source.conversation_id, near)
        return Excerpt(lesson, source, list(session.scalars(query.order_by(StoredTurn.position))))
