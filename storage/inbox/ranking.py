"""Orders an agent's pending proposals. The best fill the inbox, and the rest are deferred until there is room."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.inbox import evidence

# A wrong rule misleads, a missing one is asked for again, and a long one only costs tokens.
_POINTS_BY_KIND = {"replace": 3, "retire": 3, "add": 2}


@dataclass(frozen=True)
class Inbox:
    """An agent's pending proposals, best first."""

    shown: list[Proposal]
    deferred: list[Proposal]


def inbox(session: Session, agent: Agent) -> Inbox:
    """Load and rank the pending proposals, and set `is_deferred` on them and on their lessons. Writes nothing."""
    limit = session.get_one(Agent, agent.id).inbox_limit
    pending = select(Proposal).where(Proposal.is_listed_by(agent), Proposal.state == "pending")
    ranked = sorted(session.scalars(pending.order_by(Proposal.id)), key=_worth, reverse=True)
    for place, proposal in enumerate(ranked):
        proposal.is_deferred = place >= limit
        for lesson in proposal.lessons:
            lesson.is_deferred = proposal.is_deferred
    return Inbox(ranked[:limit], ranked[limit:])


def inbox_sizes(session: Session) -> dict[int, int]:
    """Return how many proposals each inbox shows, by agent id. Empty inboxes are left out."""
    query = select(Agent.id, Agent.inbox_limit, func.count()).join(Proposal).where(Proposal.state == "pending")
    rows = session.execute(query.group_by(Agent.id, Agent.inbox_limit))
    return {agent_id: min(limit, pending) for agent_id, limit, pending in rows}


def _worth(proposal: Proposal) -> tuple[bool, bool, float]:
    """Return the sort key. It grows with the conversations behind a proposal, and with the tokens that it saves.

    What the person asked for or is trying comes first, and held proposals come last.
    """
    asked_for = any(lesson.basis == "promoted" for lesson in proposal.lessons)
    support = max(evidence.of_proposal(proposal).conversations, min(len(proposal.lessons), 4))
    saving = min(max(-proposal.growth, 0) / 100, 2.5)
    return (
        asked_for or bool(proposal.running_trial),
        not proposal.faults,
        _POINTS_BY_KIND.get(proposal.kind, 0) + support + saving,
    )
