"""Reviewing end users' preferences, and exporting and erasing a user."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import func, select

from memcurator.daemon.actions.agents import among
from memcurator.storage.access import idempotency
from memcurator.storage.access.idempotency import Key
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Preference, PreferenceStatus
from memcurator.storage.users import erasure, export, preferences


def listed(
    db: Database,
    agent: Agent,
    statuses: Collection[PreferenceStatus],
    *,
    user: str | None,
    before: int | None = None,
    limit: int | None = None,
) -> list[Preference]:
    """Return the preferences of one user or of all, the last stored first."""
    with db.transaction() as session:
        return preferences.listed(session, agent, statuses, user=user, before=before, limit=limit)


def count_pending(db: Database, agent: Agent) -> int:
    with db.transaction() as session:
        return preferences.count_pending(session, agent)


def pending_by_agent(db: Database, agent_names: Collection[str]) -> dict[str, int]:
    """Return how many preferences wait, for each of these agents that has any. No names means all agents."""
    query = select(Agent.name, func.count()).join(Preference).where(among(agent_names), Preference.status == "pending")
    with db.transaction() as session:
        return dict(session.execute(query.group_by(Agent.name).order_by(Agent.name)).all())


def decide(db: Database, agent: Agent, ids: Iterable[int], status: PreferenceStatus, *, by: str) -> list[Preference]:
    """Approve or reject all of these preferences, or none if one is not found."""
    with db.transaction() as session:
        return [preferences.decide(session, agent, number, status, by=by) for number in ids]


def decide_once(
    db: Database, agent: Agent, number: int, status: PreferenceStatus, *, by: str, key: Key | None
) -> Preference:
    """Approve or reject a preference. A repeated idempotency key only returns it, as it now is."""
    with db.transaction() as session:
        idempotency.once(session, key, lambda: str(preferences.decide(session, agent, number, status, by=by).id))
        return preferences.find(session, agent, number)


def exported(db: Database, agent: Agent, user: str) -> dict[str, list[dict[str, Any]]]:
    """Return all that is kept of a user, by table."""
    with db.transaction() as session:
        return export.rows_of(session, agent, user)


def erase(db: Database, agent: Agent, user: str) -> erasure.Erased:
    """Erase all that is kept of a user. For one who is not known, nothing happens."""
    return erasure.erase(db, agent, user)
