"""Picks the themes that may need a guard."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from memcurator.agents.curator.propose import KNOWN
from memcurator.agents.curator.verify.scope import ANOTHER_PERSON
from memcurator.storage.database.tables import Agent, Lesson, Proposal, Sighting, Theme
from memcurator.storage.inbox import evidence
from memcurator.storage.inbox.scoping import is_habit

_FEWEST_BREACHES = 2
"""In conversations, of a rule that the memory states."""
_FEWEST_CORRECTIONS = 3
"""In conversations, of a rule that it did not state."""


def changed_themes(session: Session, agent: Agent) -> list[Theme]:
    """Return the themes that have gained sightings, or have been overruled, since this stage last looked at them."""
    sightings = select(func.count()).where(Sighting.theme_id == Theme.id).scalar_subquery()
    has_grown = (Theme.verdict == "lasting") & (sightings > Theme.guard_cursor)
    was_overruled = (Theme.verdict == "overruled") & (Theme.guard_cursor > 0)
    query = select(Theme).where(Theme.agent_id == agent.id, has_grown | was_overruled)
    return list(session.scalars(query.order_by(Theme.id)))


def mark_seen(session: Session, themes: list[Theme]) -> None:
    """Record that these themes need no other look until they change."""
    for theme in themes:
        if stored := session.get(Theme, theme.id):
            stored.guard_cursor = 0 if theme.verdict == "overruled" else len(theme.sightings)


def proposals_for(session: Session, theme: Theme) -> list[Proposal]:
    """Return the guard proposals that rest on a theme."""
    query = select(Proposal).where(Proposal.kind == "guard", Proposal.sightings.any(Sighting.theme_id == theme.id))
    return list(session.scalars(query.order_by(Proposal.id)))


def needs_guard(session: Session, theme: Theme) -> bool:
    """Say whether a theme keeps being broken and has no guard. After a refused guard, only later breaches count."""
    sightings = [one for one in theme.sightings if not one.user]  # An end user speaks only for themselves.
    if _is_about_one_person(session, theme):
        return False
    for proposal in proposals_for(session, theme):
        if proposal.state in ("pending", "approved"):
            return False
        if proposal.state != "withdrawn" and proposal.decided_at:
            sightings = [one for one in sightings if one.seen_at > proposal.decided_at]
    lesson_ids = sorted({one.lesson_id for one in theme.sightings if one.lesson_id})
    for lesson in (session.get_one(Lesson, lesson_id) for lesson_id in lesson_ids):
        taught = session.get_one(Proposal, lesson.proposal_id) if lesson.proposal_id else None
        if taught and taught.state in ("rejected", "reverted") and lesson.id == lesson_ids[-1]:
            return False
        if _conversations(_while_stated(sightings, lesson, taught)) >= _FEWEST_BREACHES:
            return True
    return _conversations([one for one in sightings if one.kind == "correction"]) >= _FEWEST_CORRECTIONS


def _is_about_one_person(session: Session, theme: Theme) -> bool:
    """Say whether a theme was taken for one person's habit. A guard would hold the whole team to it."""
    taught = [session.get_one(Lesson, one.lesson_id) for one in theme.sightings if one.lesson_id]
    made = [session.get_one(Proposal, lesson.proposal_id) for lesson in taught if lesson.proposal_id]
    return any(lesson.why == ANOTHER_PERSON for lesson in taught) or any(p.is_personal or is_habit(p) for p in made)


def _while_stated(sightings: list[Sighting], lesson: Lesson, taught: Proposal | None) -> list[Sighting]:
    """Return the sightings from the time when the memory stated the lesson."""
    if lesson.why in KNOWN or (taught and taught.kind == "replace"):
        return sightings
    if taught and taught.state == "approved" and taught.decided_at:
        return [one for one in sightings if one.seen_at > taught.decided_at]
    return []


def _conversations(sightings: list[Sighting]) -> int:
    return evidence.of_sightings(sightings).conversations
