"""The routes that review end users' preferences, and export and erase a user."""

from typing import Annotated

from fastapi import APIRouter, Query

from memcurator.daemon.actions import users
from memcurator.daemon.records.users import ErasureRecord, PreferenceRecord, UserExport
from memcurator.daemon.web.auth.callers import AgentToAdminister, AgentToReview, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.request_bodies import Label, TheKey
from memcurator.daemon.web.service import TheService
from memcurator.storage.base.text import storable
from memcurator.storage.database.tables import PreferenceStatus

router = APIRouter(tags=["users"])


@router.get("/preferences")
def list_preferences(
    agent: AgentToReview,
    paging: ThePaging,
    service: TheService,
    user: Annotated[Label | None, Query(description="Only this user's.")] = None,
    status: Annotated[list[PreferenceStatus] | None, Query(description="By default, pending and approved.")] = None,
) -> Page[PreferenceRecord]:
    """List what end users taught about themselves, newest first."""
    statuses = status or ["pending", "approved"]
    found = users.listed(service.db, agent, statuses, user=user, before=paging.before, limit=paging.wanted)
    return paging.page(found, lambda one: one.id, PreferenceRecord.of)


@router.post("/preferences/{preference}/approve")
def approve_preference(
    agent: AgentToReview, preference: int, caller: TheCaller, key: TheKey, service: TheService
) -> PreferenceRecord:
    """Let its user's jobs load a preference."""
    return PreferenceRecord.of(users.decide_once(service.db, agent, preference, "approved", by=caller.name, key=key))


@router.post("/preferences/{preference}/reject")
def reject_preference(
    agent: AgentToReview, preference: int, caller: TheCaller, key: TheKey, service: TheService
) -> PreferenceRecord:
    """Keep a preference out of its user's jobs, even one that was approved."""
    return PreferenceRecord.of(users.decide_once(service.db, agent, preference, "rejected", by=caller.name, key=key))


@router.get("/users/{user:path}")
def export_user(agent: AgentToAdminister, user: str, service: TheService) -> UserExport:
    """Get all that is kept of a user."""
    return UserExport(agent=agent.name, user=storable(user), tables=users.exported(service.db, agent, storable(user)))


@router.delete("/users/{user:path}")
def erase_user(agent: AgentToAdminister, user: str, service: TheService) -> ErasureRecord:
    """Erase all that is kept of a user, and cancel their jobs. It is safe to send again."""
    return ErasureRecord.of(users.erase(service.db, agent, storable(user)))
