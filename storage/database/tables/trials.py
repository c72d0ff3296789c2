"""Trials of proposals, and the runs that took part in them."""

from datetime import datetime
from typing import Literal

from sqlalchemy import Index, text
from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, TypedJson, now, owner
from memcurator.storage.database.tables.runs import Outcomes

TrialEnding = Literal["stopped", "worse", "failing", "decided", "withdrawn"]

_RUNNING = text("ended_at IS NULL")


class Trial(Base):
    """A time in which a proposal is live for a share of its agent's threads. An agent has one at a time."""

    __tablename__ = "trials"
    __table_args__ = (
        Index("uq_trials_running", "agent_id", unique=True, sqlite_where=_RUNNING, postgresql_where=_RUNNING),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"))
    proposal_id: Mapped[int] = mapped_column(owner("proposals"), index=True)
    share: Mapped[int]
    """In percent."""
    by: Mapped[str]
    with_it: Mapped[Outcomes] = mapped_column(TypedJson(Outcomes), default=Outcomes())
    without_it: Mapped[Outcomes] = mapped_column(TypedJson(Outcomes), default=Outcomes())
    """Both sides, by thread, as they were last counted. They stay so once the trial has ended."""
    was_better: Mapped[bool] = mapped_column(default=False)
    """Whether the proposal's side has been clearly better at some count."""
    started_at: Mapped[datetime] = mapped_column(default=now)
    ended_at: Mapped[datetime | None]
    ending: Mapped[TrialEnding | None]

    def end(self, ending: TrialEnding) -> None:
        self.ending = ending
        self.ended_at = now()


class TrialRun(Base):
    """A run that began during a trial, and its side."""

    __tablename__ = "trial_runs"

    job_id: Mapped[int] = mapped_column(owner("runs", "job_id"), primary_key=True)
    trial_id: Mapped[int] = mapped_column(owner("trials"), index=True)
    has_proposal: Mapped[bool]
