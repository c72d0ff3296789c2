"""Stores sightings and themes, and erases them with their conversations."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import STATED, Agent, Lesson, Sighting, StoredConversation, Theme
from memcurator.storage.inbox import lessons


def add_sighting(session: Session, sighting: Sighting) -> bool:
    """Store a sighting. Returns False if the same one is stored already."""
    same = (Sighting.agent_id == sighting.agent_id, Sighting.fingerprint == sighting.fingerprint)
    if session.scalar(select(Sighting.id).where(*same)):
        return False
    session.add(sighting)
    return True


def ungathered(session: Session, agent: Agent) -> list[Sighting]:
    """Return the sightings that are in no theme yet, oldest first."""
    query = select(Sighting).where(Sighting.agent_id == agent.id, Sighting.theme_id.is_(None))
    return list(
        session.scalars(query.order_by(Sighting.seen_at, Sighting.conversation_id, Sighting.position, Sighting.id))
    )


def failures_like(session: Session, agent: Agent, signatures: Iterable[str]) -> list[Sighting]:
    """Return the failures that have one of these signatures, oldest first."""
    wanted = set(signatures)
    query = select(Sighting).where(Sighting.agent_id == agent.id, Sighting.kind == "failure")
    return [found for found in session.scalars(query.order_by(Sighting.seen_at, Sighting.id)) if found.point in wanted]


def standing(session: Session, agent: Agent) -> list[Theme]:
    """Return the themes that no later one has overruled."""
    query = select(Theme).where(Theme.agent_id == agent.id, Theme.verdict != "overruled")
    return list(session.scalars(query.order_by(Theme.id)))


def unweighed(session: Session, agent: Agent) -> list[Theme]:
    """Return the themes that have gained sightings since their worth was decided."""
    return list(session.scalars(select(Theme).where(Theme.agent_id == agent.id, ~Theme.is_weighed).order_by(Theme.id)))


def in_conversation(session: Session, conversation: StoredConversation, start: int = 0) -> list[Sighting]:
    """Return a conversation's sightings from the turn `start` on."""
    own = (Sighting.conversation_id == conversation.id, Sighting.position >= start)
    return list(session.scalars(select(Sighting).where(*own).order_by(Sighting.id)))


def remove_sightings(session: Session, sightings: list[Sighting]) -> None:
    """Delete sightings, and rest their lessons on the evidence that is left.

    A statement may hold the deleted words, so a theme or lesson falls back to the point of a sighting that is left.
    """
    theme_ids = {sighting.theme_id for sighting in sightings}
    lesson_ids = {sighting.lesson_id for sighting in sightings}
    for sighting in sightings:
        session.delete(sighting)
    session.flush()
    for theme in session.scalars(select(Theme).where(Theme.id.in_(theme_ids - {None}))).all():
        session.refresh(theme, ["sightings"])
        if theme.sightings:
            theme.statement = statement_of(theme.sightings)
        else:
            session.delete(theme)
    for lesson in session.scalars(select(Lesson).where(Lesson.id.in_(lesson_ids - {None}))).all():
        session.refresh(lesson, ["sightings"])
        if lesson.sightings:
            lessons.rest_on(lesson, strongest(lesson.sightings))
            lesson.statement = statement_of(lesson.sightings)
    session.flush()


def statement_of(sightings: Iterable[Sighting]) -> str:
    """Return a statement for sightings that no model has summed up."""
    best = strongest(sightings)
    return f"Keep `{best.failure.command}` from failing." if best.failure else best.point


def strongest(sightings: Iterable[Sighting]) -> Sighting:
    """Return the latest stated sighting; without one the person's latest, and without that the latest failure.

    An end user's comes after anybody else's.
    """
    return max(
        sightings, key=lambda one: (not one.user, one.kind in STATED, not one.failure, one.seen_at, one.position)
    )
