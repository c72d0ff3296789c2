"""Stored lessons."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.database.tables import Agent, Lesson, LessonStatus, StoredConversation


def with_status(session: Session, agent: Agent, statuses: Iterable[LessonStatus]) -> list[Lesson]:
    """In the order in which they were taught."""
    query = select(Lesson).where(Lesson.agent_id == agent.id, Lesson.status.in_(statuses))
    return list(session.scalars(query.order_by(Lesson.taught_at, Lesson.conversation_id, Lesson.position, Lesson.id)))


def add(session: Session, lesson: Lesson) -> bool:
    """False where this teaching is stored already."""
    same = (
        Lesson.agent_id == lesson.agent_id,
        Lesson.engine == lesson.engine,
        Lesson.fingerprint == lesson.fingerprint,
    )
    if session.scalar(select(Lesson.id).where(*same)):
        return False
    session.add(lesson)
    return True


def confirm(session: Session, conversation: StoredConversation, position: int) -> None:
    """A bare `/remember` stands for the second correction that the conversation's lessons so far wait for."""
    earlier = select(Lesson).where(Lesson.conversation_id == conversation.id, Lesson.position <= position)
    for lesson in session.scalars(earlier.where(Lesson.status == "waiting", Lesson.basis == "inferred")):
        lesson.basis, lesson.considered = "stated", False


def promote(session: Session, agent: Agent, lesson_id: int) -> Lesson:
    """The person vouches for a lesson, so it needs no more evidence and no rejection keeps it away."""
    lesson = session.get(Lesson, lesson_id) if 0 < lesson_id < 2**31 else None
    if lesson is None or lesson.agent_id != agent.id:
        raise NotFound(f"The agent {agent.name!r} has no lesson {lesson_id}. See `memcurator lessons list`.")
    if lesson.status in ("proposed", "learned"):
        raise CuratorError(
            f"Lesson {lesson_id} is already in proposal {lesson.proposal_id}. See `memcurator proposals show`."
        )
    lesson.basis = "promoted"
    if lesson.status != "deferred":
        lesson.status, lesson.considered, lesson.why, lesson.proposal_id = "waiting", False, "", None
    return lesson
