"""The routes that list and decide proposals."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from memcurator.daemon.actions import memory, proposals, trials
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.daemon.web.auth.callers import AgentToReview, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.request_bodies import Body, Text, TheKey, Words
from memcurator.daemon.web.service import TheService
from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import INBOX, ProposalStatus
from memcurator.storage.memory.scopes import Scope

router = APIRouter(tags=["proposals"])


class Approval(Body):
    text: Words | None = Field(None, description="Approve with this wording instead.")
    seen: str | None = Field(None, description="The `diff` that was shown. If it has changed, nothing is approved.")


class ScopeChange(Body):
    scope: Scope
    pattern: Text = Field("", description="For the scope `path`: a folder, or a pattern.")


class Rejection(Body):
    reason: Text = Field("", description="Why. It guides later proposals.")


class NewTrial(Body):
    share: int | None = Field(
        None, ge=0, le=99, description="The percentage of threads: by default 5, or what it is now. 0 stops the trial."
    )


@router.get("/proposals")
def list_proposals(
    agent: AgentToReview,
    caller: TheCaller,
    paging: ThePaging,
    service: TheService,
    status: Annotated[tuple[ProposalStatus, ...], Query(description="May be repeated.")] = INBOX,
) -> Page[ProposalRecord]:
    """List proposals, newest first. Only admins get personal ones and those for a JSON file, so a page may be short."""
    memory.sync_if_here(service.db, agent)
    found = proposals.with_status(service.db, agent, status, before=paging.before, limit=paging.wanted)[::-1]
    page = paging.page(found, lambda proposal: proposal.id, ProposalRecord.of)
    page.items = [item for item, proposal in zip(page.items, found, strict=False) if caller.may_decide(proposal)]
    return page


@router.get("/proposals/{proposal}")
def get_proposal(agent: AgentToReview, proposal: int, caller: TheCaller, service: TheService) -> ProposalRecord:
    memory.sync_if_here(service.db, agent)
    return ProposalRecord.of(caller.require_for(proposals.get(service.db, agent, proposal)))


@router.post("/proposals/{proposal}/approve")
def approve_proposal(
    agent: AgentToReview,
    proposal: int,
    caller: TheCaller,
    key: TheKey,
    service: TheService,
    body: Approval | None = None,
) -> ProposalRecord:
    """Write a proposal to the files, even if it is held."""
    caller.require_for(proposals.get(service.db, agent, proposal))
    asked = body or Approval()
    seen = None if asked.seen is None else digest(asked.seen)
    approved = proposals.approve(
        service.settings, service.db, agent, proposal, by=caller.name, text=asked.text, seen=seen, key=key
    )
    return ProposalRecord.of(approved)


@router.post("/proposals/{proposal}/scope")
def change_proposal_scope(
    agent: AgentToReview, proposal: int, caller: TheCaller, key: TheKey, service: TheService, body: ScopeChange
) -> ProposalRecord:
    """Change whom a proposal's rule is for. Nothing is written. Only an admin may choose the person."""
    caller.require_for(proposals.get(service.db, agent, proposal))
    caller.require_scope(body.scope)
    return ProposalRecord.of(proposals.change_scope(service.db, agent, proposal, body.scope, body.pattern, key=key))


@router.post("/proposals/{proposal}/reject")
def reject_proposal(
    agent: AgentToReview,
    proposal: int,
    caller: TheCaller,
    key: TheKey,
    service: TheService,
    body: Rejection | None = None,
) -> ProposalRecord:
    caller.require_for(proposals.get(service.db, agent, proposal))
    reason = body.reason if body else ""
    rejected = proposals.reject(service.settings, service.db, agent, proposal, reason, by=caller.name, key=key)
    return ProposalRecord.of(rejected)


@router.post("/proposals/{proposal}/revert")
def revert_proposal(
    agent: AgentToReview, proposal: int, caller: TheCaller, key: TheKey, service: TheService
) -> ProposalRecord:
    """Undo an approved proposal, and keep the changes made since."""
    caller.require_for(proposals.get(service.db, agent, proposal))
    return ProposalRecord.of(proposals.revert(service.db, agent, proposal, by=caller.name, key=key))


@router.post("/proposals/{proposal}/reopen")
def reopen_proposal(
    agent: AgentToReview, proposal: int, caller: TheCaller, key: TheKey, service: TheService
) -> ProposalRecord:
    """Put a rejected, reverted or withdrawn proposal back in the inbox."""
    caller.require_for(proposals.get(service.db, agent, proposal))
    return ProposalRecord.of(proposals.reopen(service.db, agent, proposal, key=key))


@router.post("/proposals/{proposal}/try")
def try_proposal(
    agent: AgentToReview,
    proposal: int,
    caller: TheCaller,
    key: TheKey,
    service: TheService,
    body: NewTrial | None = None,
) -> ProposalRecord:
    """Make a proposal live for a share of the agent's threads."""
    caller.require_for(proposals.get(service.db, agent, proposal))
    share = (body or NewTrial()).share
    return ProposalRecord.of(trials.set_share(service.db, agent, proposal, share, by=caller.name, key=key))
