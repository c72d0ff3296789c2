"""Stores lessons, and makes every change of a lesson's state.

waiting → proposed → learned, or → dropped. A lesson waits again when its proposal is withdrawn, or when it is promoted.
"""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.base.hints import SeeList, SeeProposal
from memcurator.storage.database.tables import Agent, Lesson, LessonStatus, Proposal, Sighting, StoredConversation
from memcurator.storage.inbox import ranking


def with_status(session: Session, agent: Agent, statuses: Collection[LessonStatus]) -> list[Lesson]:
    """Return the agent's lessons that have one of these statuses, in the order in which they were taught."""
    states = {"proposed" if status == "deferred" else status for status in statuses}
    query = select(Lesson).where(Lesson.agent_id == agent.id, Lesson.state.in_(states))
    found = session.scalars(query.order_by(Lesson.taught_at, Lesson.conversation_id, Lesson.position, Lesson.id)).all()
    if "proposed" in states:
        ranking.inbox(session, agent)
    return [lesson for lesson in found if lesson.status in statuses]


def explanation(lesson: Lesson) -> str:
    """Say why a lesson has its status. Empty for one that is in the inbox or in the memory."""
    return "waits for room in the inbox" if lesson.status == "deferred" else lesson.why


def add(session: Session, lesson: Lesson) -> bool:
    """Store a lesson. Returns False if the same one is stored already."""
    same = (
        Lesson.agent_id == lesson.agent_id,
        Lesson.engine == lesson.engine,
        Lesson.fingerprint == lesson.fingerprint,
    )
    if session.scalar(select(Lesson.id).where(*same)):
        return False
    session.add(lesson)
    return True


def rest_on(lesson: Lesson, sighting: Sighting) -> None:
    """Make a sighting the lesson's latest evidence: its conversation, its turn and its quote."""
    lesson.conversation = sighting.conversation
    lesson.position = sighting.position
    lesson.moment = sighting.moment
    lesson.taught_at = sighting.seen_at
    lesson.quote = sighting.quote
    lesson.teacher = sighting.teacher
    lesson.is_quoted = sighting.failure is None


def keep_waiting(lesson: Lesson, why: str) -> None:
    """Record that an engine considered a lesson and made nothing of it. It is shown again only beside a new one."""
    lesson.why, lesson.considered = why, True


def reconsider(lesson: Lesson, why: str = "") -> None:
    """Make a lesson wait again, so that the next curation considers it."""
    lesson.state, lesson.why, lesson.considered = "waiting", why, False


def mark_proposed(lesson: Lesson, proposal: Proposal) -> None:
    lesson.state, lesson.why, lesson.considered, lesson.proposal_id = "proposed", "", True, proposal.id


def detach(lesson: Lesson) -> None:
    """Take a lesson from a proposal that is about to be deleted. If that was undecided, the lesson waits again."""
    if lesson.state == "proposed":
        reconsider(lesson)
    lesson.proposal_id = None


def mark_learned(lesson: Lesson) -> None:
    lesson.state, lesson.why = "learned", ""


def drop(lesson: Lesson, why: str) -> None:
    """Give a lesson up. It stays listed with the reason, and can be promoted."""
    lesson.state, lesson.why = "dropped", why


def confirm(session: Session, conversation: StoredConversation, position: int) -> None:
    """Count a conversation's inferred lessons, up to this turn, as stated. A bare `/remember` does that."""
    earlier = select(Lesson).where(Lesson.conversation_id == conversation.id, Lesson.position <= position)
    for lesson in session.scalars(earlier.where(Lesson.state == "waiting", Lesson.basis == "inferred")):
        lesson.basis = "stated"
        reconsider(lesson, lesson.why)


def promote(session: Session, agent: Agent, lesson_id: int) -> Lesson:
    """Have a lesson proposed on the person's word. It needs no more evidence, and no rejection keeps it away."""
    lesson = session.get(Lesson, lesson_id) if 0 < lesson_id < 2**31 else None
    if lesson is None or lesson.agent_id != agent.id:
        raise NotFound(f"The agent {agent.name!r} has no lesson {lesson_id}.", SeeList("lessons"))
    ranking.inbox(session, agent)
    if lesson.proposal_id and lesson.status in ("proposed", "learned"):
        raise CuratorError(
            f"Lesson {lesson_id} is already in proposal {lesson.proposal_id}.", SeeProposal(lesson.proposal_id)
        )
    # This alone brings a deferred lesson's proposal into the inbox.
    lesson.basis = "promoted"
    if lesson.status != "deferred":
        lesson.proposal_id = None
        reconsider(lesson)
    return lesson
