"""Adds up how an agent's runs went: their scores, failures, steps, tokens and cost."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Agent, Job, Run, TrialRun

COUNTED = Job.status.in_(("done", "failed"))


@dataclass(frozen=True)
class Outcomes:
    """The totals of some runs that are done or have failed."""

    jobs: int = 0
    failed: int = 0
    rated: int = 0
    score: float | None = None
    """The mean of the rated jobs."""
    steps: int = 0
    tokens: int = 0
    cost: float | None = None
    """In US dollars. None unless the price of every job is known."""


def by_revision(session: Session, agent: Agent, limit: int) -> dict[int, Outcomes]:
    """Return the outcomes under each of the latest revisions that had runs, newest first.

    A run that had a proposal on trial is left out, since its memory was no revision.
    """
    is_tried = exists().where(TrialRun.job_id == Run.job_id, TrialRun.has_proposal)
    return grouped(session, Run.revision, Job.agent_id == agent.id, Run.revision.is_not(None), ~is_tried, limit=limit)


def by_day(session: Session, agent: Agent, limit: int) -> dict[str, Outcomes]:
    """Return the outcomes of each of the latest days that had runs, newest first. Days are in UTC."""
    days = grouped(session, func.date(Job.created_at), Job.agent_id == agent.id, limit=limit)
    return {str(day): outcomes for day, outcomes in days.items()}


def grouped(session: Session, key: Any, *where: ColumnElement[bool], limit: int | None = None) -> dict[Any, Outcomes]:
    """Return the outcomes of the runs that match, for each value of `key`, highest first."""
    tokens = Run.input_tokens + Run.output_tokens
    query = select(
        key.label("key"),
        func.count().filter(Run.cost.is_(None), tokens > 0).label("unpriced"),
        func.count().label("jobs"),
        func.count().filter(Job.status == "failed").label("failed"),
        func.count(Run.score).label("rated"),
        func.avg(Run.score).label("score"),
        func.sum(Run.model_calls + Run.tool_calls).label("steps"),
        func.sum(tokens).label("tokens"),
        func.sum(Run.cost).label("cost"),
    )
    query = query.select_from(Run).join(Job).where(COUNTED, *where)
    return {
        row.key: Outcomes(
            row.jobs, row.failed, row.rated, row.score, row.steps, row.tokens, None if row.unpriced else row.cost
        )
        for row in session.execute(query.group_by(key).order_by(key.desc()).limit(limit))
    }
