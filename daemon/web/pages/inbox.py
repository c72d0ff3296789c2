"""The inbox, and one proposal."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session
from starlette.responses import Response

from memcurator.daemon.web.api.memory import catch_up
from memcurator.daemon.web.auth.callers import AgentToReview, Caller, TheCaller, open_to
from memcurator.daemon.web.pages.rendering import page
from memcurator.daemon.web.posts import Label
from memcurator.daemon.web.service import TheService
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.tables import Agent, Job, Proposal, Revision
from memcurator.storage.history import revisions
from memcurator.storage.inbox import ranking

router = APIRouter()

AGENTS_ON_A_PAGE = 10
_RECENT = 8


@dataclass(frozen=True)
class Section:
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
    decided: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    in_view = within(caller, select(Agent)).where(*[Agent.name == agent] * bool(agent))
    waits = exists().where(Proposal.agent_id == Agent.id, Proposal.state == "pending")
    listed = in_view.where(waits, *[Agent.name > (after or "")] * bool(after)).order_by(Agent.name)
    with service.db.transaction() as session:
        found = session.scalars(listed.limit(AGENTS_ON_A_PAGE + 1)).all()
    shown = found[:AGENTS_ON_A_PAGE]
    for one in shown:
        with suppress(CuratorError):  # A decision on this agent will say what is wrong.
            catch_up(service.db, one)
    ids = in_view.with_only_columns(Agent.id)
    with service.db.transaction() as session:
        settled = select(Proposal, Agent.name).join(Agent).where(Agent.id.in_(ids), Proposal.decided_by.is_not(None))
        recent = session.execute(settled.order_by(Proposal.decided_at.desc()).limit(_RECENT))
        recent_ones = [(proposal, name) for proposal, name in recent if caller.may_decide(proposal)]
        values: dict[str, Any] = {
            "sections": _sections(session, list(shown), caller),
            "recent": recent_ones,
            "just": next(((proposal, name) for proposal, name in recent_ones if proposal.id == decided), None),
            "paused": session.scalar(select(func.count()).where(Job.agent_id.in_(ids), Job.status == "paused")),
            "has_agents": session.scalar(select(ids.exists())),
        }
    more = shown[-1].name if len(found) > len(shown) else None
    return page(request, "inbox", 200, only=agent, after=after, more=more, **values)


@router.get("/agents/{agent}/proposals/{proposal}")
def show_proposal(
    request: Request, agent: AgentToReview, proposal: int, caller: TheCaller, service: TheService
) -> Response:
    catch_up(service.db, agent)
    with service.db.transaction() as session:
        found, latest = open_to(session, caller, agent, proposal), revisions.latest(session, agent)
    return page(request, "proposals", agent=agent, proposals=[found], revision=latest.number if latest else 0)


def within(caller: Caller, query: Select[Any]) -> Select[Any]:
    return query.where(Agent.name.in_(caller.agents)) if caller.agents else query


def _sections(session: Session, agents: list[Agent], caller: Caller) -> list[Section]:
    ids = [agent.id for agent in agents]
    numbers = select(Revision.agent_id, func.max(Revision.number)).where(Revision.agent_id.in_(ids))
    latest = dict(session.execute(numbers.group_by(Revision.agent_id)).all())
    sections = []
    for agent in agents:
        inbox = ranking.inbox(session, agent)
        if inbox.shown:
            open_ones = list(filter(caller.may_decide, inbox.shown))
            hidden = len(inbox.deferred), len(inbox.shown) - len(open_ones)
            sections.append(Section(agent, latest.get(agent.id, 0), open_ones, *hidden))
    return sections
