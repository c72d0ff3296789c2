"""Proposals, and decisions on them."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from memcurator.daemon.records.curation import ProposalRecord
from memcurator.daemon.web.api.memory import catch_up
from memcurator.daemon.web.auth.callers import AgentToReview, Caller, TheCaller, open_to
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.posts import Body, Text, TheKey, Words
from memcurator.daemon.web.service import TheService
from memcurator.storage.access import idempotency
from memcurator.storage.base.redaction import without
from memcurator.storage.base.text import digest
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import INBOX, Agent, ProposalStatus
from memcurator.storage.inbox import approval, proposals

router = APIRouter(tags=["proposals"])


class Approval(Body):
    text: Words | None = Field(None, description="Approve with this wording instead.")
    seen: str | None = Field(None, description="The `diff` that was shown. If it has changed, nothing is approved.")


class Rejection(Body):
    reason: Text = Field("", description="Why. It guides later proposals.")


@router.get("/proposals")
def list_proposals(
    agent: AgentToReview,
    caller: TheCaller,
    paging: ThePaging,
    service: TheService,
    status: Annotated[tuple[ProposalStatus, ...], Query(description="May be repeated.")] = INBOX,
) -> Page[ProposalRecord]:
    """Newest first. Those that change `tools.json` are left out for all but admins, so a page may be short."""
    catch_up(service.db, agent)
    with service.db.transaction() as session:
        found = proposals.with_status(session, agent, status, before=paging.before, limit=paging.wanted)[::-1]
        page = paging.page(found, lambda proposal: proposal.id, ProposalRecord.of)
    page.items = [item for item, proposal in zip(page.items, found, strict=False) if caller.may_decide(proposal)]
    return page


@router.get("/proposals/{proposal}")
def get_proposal(agent: AgentToReview, proposal: int, caller: TheCaller, service: TheService) -> ProposalRecord:
    catch_up(service.db, agent)
    return _shown(service.db, agent, proposal, caller)


@router.post("/proposals/{proposal}/approve")
def approve_proposal(
    agent: AgentToReview,
    proposal: int,
    caller: TheCaller,
    key: TheKey,
    service: TheService,
    body: Approval | None = None,
) -> ProposalRecord:
    """Write it to the files, even if it is held."""
    db, asked = service.db, body or Approval()
    service.check_wording(asked.text)

    def decide() -> None:
        approval.approve(
            db,
            agent,
            proposal,
            by=caller.name,
            text=asked.text,
            seen=None if asked.seen is None else digest(asked.seen),
        )

    return _decided_once(db, agent, proposal, caller, key, decide)


@router.post("/proposals/{proposal}/reject")
def reject_proposal(
    agent: AgentToReview,
    proposal: int,
    caller: TheCaller,
    key: TheKey,
    service: TheService,
    body: Rejection | None = None,
) -> ProposalRecord:
    db, reason = service.db, without(body.reason, service.secrets) if body else ""
    return _decided_once(
        db, agent, proposal, caller, key, lambda: approval.reject(db, agent, proposal, reason, by=caller.name)
    )


@router.post("/proposals/{proposal}/revert")
def revert_proposal(
    agent: AgentToReview, proposal: int, caller: TheCaller, key: TheKey, service: TheService
) -> ProposalRecord:
    """Undo an approved proposal, and keep the changes made since."""
    db = service.db
    return _decided_once(db, agent, proposal, caller, key, lambda: approval.revert(db, agent, proposal, by=caller.name))


def _shown(db: Database, agent: Agent, proposal_id: int, caller: Caller) -> ProposalRecord:
    with db.transaction() as session:
        return ProposalRecord.of(open_to(session, caller, agent, proposal_id))


def _decided_once(
    db: Database,
    agent: Agent,
    proposal_id: int,
    caller: Caller,
    key: idempotency.Key | None,
    decide: Callable[[], None],
) -> ProposalRecord:
    """A decision takes several transactions, so a lock holds its twin back until the key is kept."""
    _shown(db, agent, proposal_id, caller)
    if key is None:
        decide()
        return _shown(db, agent, proposal_id, caller)
    with db.lock(f"decisions-{agent.id}"):
        with db.transaction() as session:
            is_new = idempotency.recall(session, key) is None
        if is_new:
            decide()
            with db.transaction() as session:
                idempotency.once(session, key, lambda: str(proposal_id))
    return _shown(db, agent, proposal_id, caller)
