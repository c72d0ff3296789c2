"""Adds up how an agent's runs went: their scores, failures, steps, tokens and cost."""

from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Agent, Job, Outcomes, Run, Trial, TrialRun

_COUNTED = Job.status.in_(("done", "failed"))


def by_revision(session: Session, agent: Agent, limit: int) -> dict[int, Outcomes]:
    """Return the outcomes under each of the latest revisions that had runs, newest first.

    A run that had a proposal on trial is left out, since its memory was no revision.
    """
    is_tried = exists().where(TrialRun.job_id == Run.job_id, TrialRun.has_proposal)
    return _grouped(session, Run.revision, Job.agent_id == agent.id, Run.revision.is_not(None), ~is_tried, limit=limit)


def by_day(session: Session, agent: Agent, limit: int) -> dict[str, Outcomes]:
    """Return the outcomes of each of the latest days that had runs, newest first. Days are in UTC."""
    days = _grouped(session, func.date(Job.created_at), Job.agent_id == agent.id, limit=limit)
    return {str(day): outcomes for day, outcomes in days.items()}


def of_side(session: Session, trial: Trial, *, has_proposal: bool) -> Outcomes:
    """Return the outcomes of one side of a trial. Each thread counts once, however many jobs it has."""
    on_side = Run.job_id.in_(select(TrialRun.job_id).filter_by(trial_id=trial.id, has_proposal=has_proposal))
    of_jobs = _grouped(session, Job.agent_id, on_side).get(trial.agent_id, Outcomes())
    each = select(func.avg(Run.score).label("score"), func.count().filter(Job.status == "failed").label("failed"))
    threads = each.select_from(Run).join(Job).where(on_side, _COUNTED).group_by(Run.conversation_id).subquery()
    figures = select(
        func.count(), func.count().filter(threads.c.failed > 0), func.count(threads.c.score), func.avg(threads.c.score)
    )
    count, failed, rated, score = session.execute(figures).one()
    return replace(of_jobs, count=count, failed=failed, rated=rated, score=score)


def _grouped(session: Session, key: Any, *where: ColumnElement[bool], limit: int | None = None) -> dict[Any, Outcomes]:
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
    query = query.select_from(Run).join(Job).where(_COUNTED, *where)
    return {
        row.key: Outcomes(
            row.jobs, row.failed, row.rated, row.score, row.steps, row.tokens, None if row.unpriced else row.cost
        )
        for row in session.execute(query.group_by(key).order_by(key.desc()).limit(limit))
    }
