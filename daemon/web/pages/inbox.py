"""The page of the inbox, and the page of one proposal."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import Response

from memcurator.daemon.actions import agents, history, memory, proposals, trials, troubles, users
from memcurator.daemon.actions.overview import AgentInbox, just_decided, overview
from memcurator.daemon.web.auth.callers import AgentToReview, Caller, TheCaller
from memcurator.daemon.web.pages.rendering import page
from memcurator.daemon.web.request_bodies import Label
from memcurator.daemon.web.service import TheService
from memcurator.storage.database.tables import Agent, Proposal

router = APIRouter()

AGENTS_ON_A_PAGE = 10
_AGENTS_CHECKED = 50


@dataclass(frozen=True)
class Section:
    """One agent's inbox as this caller may see it. `deferred` and `for_admins` count what is not shown."""

    agent: Agent
    revision: int
    proposals: list[Proposal]
    deferred: int
    for_admins: int


@router.get("/")
def show_inbox(
    request: Request,
    caller: TheCaller,
    service: TheService,
    agent: Label | None = None,
    after: Label | None = None,
    decided: Annotated[str, Query(pattern=r"^(\d{1,9}(,\d{1,9})*)?$")] = "",
) -> Response:
    found = overview(service.db, caller.agents, only=agent, after=after, limit=AGENTS_ON_A_PAGE)
    recent = [(proposal, name) for proposal, name in found.recent if caller.may_decide(proposal)]
    just = just_decided(service.db, caller.agents, [int(number) for number in decided.split(",") if number])
    # An agent in trouble may have an empty inbox for that very reason.
    others = [
        one
        for one in agents.listed(service.db, caller.agents, after=after, limit=_AGENTS_CHECKED)
        if agent in (None, one.name)
    ]
    return page(
        request,
        "inbox",
        troubles=troubles.of_agents(service.db, [*(one.agent for one in found.inboxes), *others]),
        only=agent,
        after=after,
        more=found.next_after,
        sections=[_section(one, caller) for one in found.inboxes],
        sources=history.move_sources(service.db, (shown for one in found.inboxes for shown in one.inbox.shown)),
        recent=recent,
        just=[(proposal, name) for proposal, name in just if caller.may_decide(proposal)],
        pending_preferences=users.pending_by_agent(service.db, caller.agents),
        paused=found.paused_jobs,
        has_agents=found.has_agents,
    )


@router.get("/agents/{agent}/proposals/{proposal}")
def show_proposal(
    request: Request, agent: AgentToReview, proposal: int, caller: TheCaller, service: TheService
) -> Response:
    memory.sync_if_here(service.db, agent)
    revision = history.latest_number(service.db, agent)
    found = caller.require_for(proposals.get(service.db, agent, proposal))
    may_try = found.state == "pending" and trials.has_runs(service.db, agent)
    sources = history.move_sources(service.db, [found])
    return page(
        request, "proposals", agent=agent, proposals=[found], revision=revision, may_try=may_try, sources=sources
    )


def _section(one: AgentInbox, caller: Caller) -> Section:
    allowed = [proposal for proposal in one.inbox.shown if caller.may_decide(proposal)]
    for_admins = sum(proposal not in allowed and not proposal.is_personal for proposal in one.inbox.shown)
    return Section(one.agent, one.revision, allowed, len(one.inbox.deferred), for_admins)
