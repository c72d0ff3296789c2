"""Tables for jobs, their schedules, and the hosts that run them."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import CheckConstraint, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from memcurator.storage.database.tables.agents import Agent
from memcurator.storage.database.tables.base import Base, now, owner
from memcurator.storage.database.tables.runs import Run

JobKind = Literal["curation", "run"]
JobStatus = Literal["queued", "running", "paused", "done", "failed", "cancelled"]
Trigger = Literal["remember", "request", "finished", "schedule"]

UNFINISHED: tuple[JobStatus, ...] = ("queued", "running", "paused")


def _only_one(name: str, where: str, *columns: str) -> Index:
    """Return a unique index over the rows that match `where`."""
    return Index(name, *columns, unique=True, sqlite_where=text(where), postgresql_where=text(where))


class Job(Base):
    """A piece of work in the queue: a curation or a run of an agent."""

    __tablename__ = "jobs"
    __table_args__ = (
        _only_one("uq_jobs_running", "status = 'running'", "agent_id", "lane"),
        _only_one("uq_jobs_next", "kind = 'curation' AND status = 'queued' AND started_at IS NULL", "agent_id"),
        CheckConstraint("status <> 'running' OR host IS NOT NULL", name="running"),
        Index(None, "status", "agent_id", "lane"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"), index=True)
    kind: Mapped[JobKind]
    lane: Mapped[str]
    """An agent's jobs in one lane run one at a time, in order."""
    trigger: Mapped[Trigger]
    by: Mapped[str | None]
    status: Mapped[JobStatus] = mapped_column(default="queued")
    priority: Mapped[int]
    """Lower goes first."""
    ticket: Mapped[int] = mapped_column(default=0)
    """Rises whenever the job goes back to the queue. Only the holder of the latest may start it or commit for it."""
    dispatched_at: Mapped[datetime | None]
    """When this ticket was handed to the workers."""
    due_at: Mapped[datetime] = mapped_column(default=now)
    failures: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    host: Mapped[str | None]
    passed_by: Mapped[list[str]] = mapped_column(default=list)
    """Hosts that lack the agent's folder."""
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)
    failure: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]

    agent: Mapped[Agent] = relationship(lazy="joined", innerjoin=True)
    """It is joined, so a query that locks jobs must say `of=Job`."""
    run: Mapped[Run | None] = relationship(lazy="selectin")


class ScheduledJob(Base):
    """A text that is submitted to an agent on a cron schedule, in the agent's time zone."""

    __tablename__ = "scheduled_jobs"

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"))
    text: Mapped[str]
    thread: Mapped[str | None]
    user: Mapped[str | None]
    job_metadata: Mapped[dict[str, Any]] = mapped_column("metadata", default=dict, server_default="{}")
    schedule: Mapped[str]
    scheduled_until: Mapped[datetime] = mapped_column(default=now)
    last_job_id: Mapped[int | None]
    by: Mapped[str]

    agent: Mapped[Agent] = relationship(lazy="selectin")


class Host(Base):
    """A running daemon."""

    __tablename__ = "hosts"

    id: Mapped[str] = mapped_column(primary_key=True)
    address: Mapped[str]
    has_model: Mapped[bool]
    """Whether its settings name a model at an API, so that it can run jobs."""
    harness: Mapped[str | None]
    """The provider in its settings, if that is a harness."""
    seen_at: Mapped[datetime]
