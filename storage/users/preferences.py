"""Each end user's own memory: a short list of lines, which is apart from the agent's files."""

from collections.abc import Collection

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.base.text import is_invisible
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import Agent, Preference, PreferenceStatus

MOST = 20
"""How many of one user's may be approved, and how many may wait."""
LONGEST = 200
_LONGEST_NAME = 200
"""As in the HTTP API. PostgreSQL cannot index a much longer one, which would fail every curation."""
_MOST_CLOSED = 100
_NEWEST_FIRST = (Preference.taught_at.desc(), Preference.position.desc(), Preference.id.desc())


def of_user(session: Session, agent: Agent, user: str, statuses: Collection[PreferenceStatus]) -> list[Preference]:
    """Return a user's preferences that have one of these statuses, in the order in which they were taught."""
    query = select(Preference).filter_by(agent_id=agent.id, user=user).where(Preference.status.in_(statuses))
    return list(session.scalars(query.order_by(*_NEWEST_FIRST)))[::-1]


def loaded(session: Session, agent: Agent, user: str | None) -> list[str]:
    """Return the lines that a user's job loads, oldest first."""
    if user is None or agent.user_memory == "off":
        return []
    query = select(Preference.text).filter_by(agent_id=agent.id, user=user, status="approved")
    return list(session.scalars(query.order_by(*_NEWEST_FIRST)))[::-1]


def listed(
    session: Session,
    agent: Agent,
    statuses: Collection[PreferenceStatus],
    *,
    user: str | None,
    before: int | None,
    limit: int | None,
) -> list[Preference]:
    """Return a page of the preferences of one user or of all, the last stored first."""
    query = select(Preference).where(Preference.agent_id == agent.id, Preference.status.in_(statuses))
    if user is not None:
        query = query.where(Preference.user == user)
    if before:
        query = query.where(Preference.id < before)
    return list(session.scalars(query.order_by(Preference.id.desc()).limit(limit)))


def find(session: Session, agent: Agent, number: int) -> Preference:
    """Return one of an agent's preferences, or raise NotFound."""
    found = session.get(Preference, number) if 0 < number < 2**31 else None
    if found is None or found.agent_id != agent.id:
        raise NotFound(f"The agent {agent.name!r} has no preference {number}.", SeeList("preferences"))
    return found


def count_pending(session: Session, agent: Agent) -> int:
    return session.scalar(select(func.count(Preference.id)).filter_by(agent_id=agent.id, status="pending")) or 0


def with_text(session: Session, agent: Agent, text: str) -> list[Preference]:
    """Return the pending and approved preferences, of any user, that have this very text."""
    query = select(Preference).filter_by(agent_id=agent.id, text=text)
    return list(session.scalars(query.where(Preference.status.in_(["pending", "approved"])).order_by(Preference.id)))


def add(session: Session, agent: Agent, new: Preference) -> bool:
    """Store what a user taught, as one line. Returns False if it is too long, or if they have it already."""
    new.text = "".join(character for character in " ".join(new.text.split()) if not _is_hidden(character))
    if agent.user_memory == "off" or not 0 < len(new.text) <= LONGEST or len(new.user) > _LONGEST_NAME:
        return False
    _lock(session, agent)
    for known in of_user(session, agent, new.user, ["pending", "approved", "rejected"]):
        if known.text.casefold() == new.text.casefold():
            known.taught_at = max(known.taught_at, new.taught_at)  # Of two that disagree, the later holds.
            return False
    if agent.user_memory == "auto":
        new.status = "approved"
        new.decided_by = "auto-approval"
    session.add(new)
    _make_room(session, agent, new.user)
    return True


def end(preference: Preference) -> None:
    """Stop loading a preference that its user changed or took back. That needs no approval."""
    if preference.status != "rejected":
        preference.status = "ended"


def decide(session: Session, agent: Agent, number: int, status: PreferenceStatus, *, by: str) -> Preference:
    """Approve or reject a preference, whatever its status is, so that each decision can be taken back."""
    _lock(session, agent)
    found = find(session, agent, number)
    found.status = status
    found.decided_by = by
    _make_room(session, agent, found.user, keep=found)
    return found


def _make_room(session: Session, agent: Agent, user: str, keep: Preference | None = None) -> None:
    """End a user's oldest preferences beyond the bound, and delete the oldest of those that are closed."""
    live: tuple[PreferenceStatus, ...] = ("approved", "pending")
    for status in live:
        found = sorted(of_user(session, agent, user, [status]), key=lambda one: one is keep)
        for oldest in found[:-MOST]:
            end(oldest)
    for oldest in of_user(session, agent, user, ["ended", "rejected"])[:-_MOST_CLOSED]:
        if oldest is not keep:
            session.delete(oldest)


def _is_hidden(character: str) -> bool:
    # Emoji, Persian and Indic scripts need the joiners.
    return is_invisible(character) and character not in "\u200c\u200d"


def _lock(session: Session, agent: Agent) -> None:
    serialize(session, f"preferences-{agent.id}")
