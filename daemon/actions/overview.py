"""The inboxes of several agents at once, for the first page of the web inbox."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import exists, func, select

from memcurator.daemon.actions import agents, memory
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Job, Proposal, Revision
from memcurator.storage.inbox import ranking

_RECENT_DECISIONS = 8


@dataclass(frozen=True)
class AgentInbox:
    agent: Agent
    revision: int
    """The memory's latest revision, to which the proposals apply."""
    inbox: ranking.Inbox


@dataclass(frozen=True)
class Overview:
    inboxes: list[AgentInbox]
    next_after: str | None
    """The `after` of the next page. None on the last page."""
    recent: list[tuple[Proposal, str]]
    """The proposals that were decided last, each with its agent's name."""
    paused_jobs: int
    has_agents: bool


def overview(db: Database, names: Collection[str], *, only: str | None, after: str | None, limit: int) -> Overview:
    """Return one page of the inboxes that are not empty, by agent name. `names` and `only` narrow the agents."""
    in_view = select(Agent).where(agents.among(names))
    if only:
        in_view = in_view.where(Agent.name == only)
    waiting = in_view.where(exists().where(Proposal.agent_id == Agent.id, Proposal.state == "pending"))
    if after:
        waiting = waiting.where(Agent.name > after)
    with db.transaction() as session:
        found = session.scalars(waiting.order_by(Agent.name).limit(limit + 1)).all()
    shown = found[:limit]
    for agent in shown:
        with suppress(CuratorError):  # A decision on this agent will say what is wrong.
            memory.sync_if_here(db, agent)

    ids = in_view.with_only_columns(Agent.id)
    decided = select(Proposal, Agent.name).join(Agent).where(Agent.id.in_(ids), Proposal.decided_by.is_not(None))
    numbers = select(Revision.agent_id, func.max(Revision.number)).group_by(Revision.agent_id)
    with db.transaction() as session:
        latest = dict(session.execute(numbers.where(Revision.agent_id.in_([agent.id for agent in shown]))).all())
        inboxes = [AgentInbox(agent, latest.get(agent.id, 0), ranking.inbox(session, agent)) for agent in shown]
        recent = session.execute(decided.order_by(Proposal.decided_at.desc()).limit(_RECENT_DECISIONS))
        return Overview(
            inboxes=[one for one in inboxes if one.inbox.shown],
            next_after=shown[-1].name if len(found) > limit else None,
            recent=[(proposal, name) for proposal, name in recent],
            paused_jobs=session.scalar(select(func.count()).where(Job.agent_id.in_(ids), Job.status == "paused")) or 0,
            has_agents=bool(session.scalar(select(ids.exists()))),
        )


def just_decided(db: Database, names: Collection[str], ids: Collection[int]) -> list[tuple[Proposal, str]]:
    """Return those of these proposals that belong to the named agents, each with its agent's name."""
    if not ids:
        return []
    query = select(Proposal, Agent.name).join(Agent).where(agents.among(names), Proposal.id.in_(ids))
    with db.transaction() as session:
        return [(proposal, name) for proposal, name in session.execute(query.order_by(Proposal.id))]
