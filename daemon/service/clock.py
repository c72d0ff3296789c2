"""Recovers from a clock that was ahead and has been set right."""

from datetime import datetime

from apscheduler.schedulers.base import BaseScheduler
from sqlalchemy import exists, or_, select, update

from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Host, Job, ModelCall, Recipient, ScheduledJob
from memcurator.storage.queue.hosts import MOST_SKEW

# The times that hold work back until they have passed. With a right clock, none is over MOST_SKEW ahead.
_HOLDING_BACK = (
    Agent.scheduled_until,
    ScheduledJob.scheduled_until,
    Job.dispatched_at,
    ModelCall.at,
    Recipient.due_at,
    Recipient.reminded_at,
)


def pull_back(db: Database, at: datetime) -> None:
    """Set the stored times that only a wrong clock can have written to `at`."""
    ahead = at + MOST_SKEW
    with db.transaction() as session:
        # While a host with such a clock runs, it would fire its schedules again after each correction.
        if session.scalar(select(exists().where(Host.seen_at > ahead))):
            return
        for column in _HOLDING_BACK:
            session.execute(update(column.class_).where(column > ahead).values({column: at}))
        # Only the pause after a failed try may rightly be longer.
        is_wrong = or_(Job.failures == 0, Job.started_at > ahead)
        session.execute(update(Job).where(Job.status == "queued", Job.due_at > ahead, is_wrong).values(due_at=at))


class Timers:
    """Keeps the daemon's periodic tasks going. Their scheduler would wait for the wrong time to come."""

    def __init__(self, scheduler: BaseScheduler, at: datetime) -> None:
        self._scheduler = scheduler
        self._checked_at = at

    def check(self, at: datetime) -> None:
        """Run every task now if the clock has gone back since the last check."""
        if at < self._checked_at:
            for task in self._scheduler.get_jobs():
                task.modify(next_run_time=at)
        self._checked_at = at
