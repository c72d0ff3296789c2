"""Remembers which entries were checked against the repository, so that none is checked twice for nothing."""

from collections.abc import Iterable, Set

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import Agent, EntryCheck
from memcurator.storage.memory.entries import Ref


def key(ref: Ref) -> str:
    return digest(ref.path, ref.text, ref.occurrence)


def load(session: Session, agent: Agent, current: Set[str]) -> dict[str, EntryCheck]:
    """Return the checks of the entries with these keys, and delete those of entries that are gone."""
    found = {}
    for check in session.scalars(select(EntryCheck).where(EntryCheck.agent_id == agent.id)).all():
        if check.entry_digest in current:
            found[check.entry_digest] = check
        else:
            session.delete(check)
    return found


def save(session: Session, checks: Iterable[EntryCheck]) -> None:
    for check in checks:
        session.merge(check)
