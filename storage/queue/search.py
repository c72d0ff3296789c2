"""Finds jobs by agent, kind, status and words."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, String, cast, func, or_, select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Agent, Job, JobKind, JobStatus, Pause, Run, StoredConversation


@dataclass(frozen=True)
class JobFilter:
    """What a job must be. An empty field allows any."""

    agents: Collection[str] = ()
    kind: JobKind | None = None
    status: JobStatus | None = None
    words: str = ""


def matching(session: Session, wanted: JobFilter, *, before: int | None, limit: int) -> list[Job]:
    """Return the jobs that pass a filter and are older than job `before`, newest first."""
    query = select(Job).where(*_conditions(wanted)).order_by(Job.id.desc()).limit(limit)
    return list(session.scalars(query.where(Job.id < before) if before else query))


def count_by_status(session: Session, wanted: JobFilter) -> dict[JobStatus, int]:
    """Return how many jobs would pass a filter with each status."""
    query = select(Job.status, func.count()).where(*_conditions(replace(wanted, status=None))).group_by(Job.status)
    return {row.status: row[1] for row in session.execute(query)}


def _conditions(wanted: JobFilter) -> list[ColumnElement[bool]]:
    found = [_mentions(word) for word in wanted.words.split()]
    if wanted.agents:
        found.append(Job.agent.has(Agent.name.in_(wanted.agents)))
    if wanted.kind:
        found.append(Job.kind == wanted.kind)
    if wanted.status:
        found.append(Job.status == wanted.status)
    return found


def _mentions(word: str) -> ColumnElement[bool]:
    """Return the condition that a word is a job's number, or is part of one of its texts or names."""
    thread = StoredConversation
    in_run = or_(
        Run.text.icontains(word, autoescape=True),
        Run.reply.icontains(word, autoescape=True),
        Run.thread.has(thread.name.icontains(word, autoescape=True) | thread.user.icontains(word, autoescape=True)),
        Run.pauses.any(Pause.tool.icontains(word, autoescape=True)),
    )
    return or_(
        cast(Job.id, String) == word,
        Job.failure.icontains(word, autoescape=True),
        Job.agent.has(Agent.name.icontains(word, autoescape=True)),
        Job.run.has(in_run),
    )
