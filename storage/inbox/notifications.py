"""Works out what a recipient has not been told yet. It reads the inbox and the queue, so no job waits for a message."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import and_, case, exists, or_, select, update
from sqlalchemy.orm import Session

from memcurator.storage.database.connection import insert_missing
from memcurator.storage.database.tables import INBOX, Agent, Job, Notice, NoticeKind, Proposal, Recipient, Trial
from memcurator.storage.inbox import ranking
from memcurator.storage.memory.scopes import PERSONAL

REMINDED_AFTER = timedelta(days=7)
_GATHERED_FOR = timedelta(minutes=30)
_SENT_WITHIN = timedelta(minutes=5)
_LONGEST_WAIT = timedelta(hours=1)


@dataclass(frozen=True)
class News:
    """What one message tells: new proposals, failed and paused jobs, trials, and proposals that have waited long."""

    proposals: Sequence[tuple[Proposal, str]]
    """Each with its agent's name."""
    failed: Sequence[Job]
    paused: Sequence[Job]
    overdue: Sequence[tuple[Proposal, str]]
    trials: Sequence[tuple[Trial, str]]
    """Those that ended by themselves, or are clearly better."""

    def __bool__(self) -> bool:
        return any((self.proposals, self.failed, self.paused, self.overdue, self.trials))


def claim(session: Session, digest: str, at: datetime) -> News | None:
    """Return a recipient's news, if any is due, and reserve it so that no other host sends it too.

    The caller then reports `delivered` or `undelivered`. `digest` is that of the recipient's URL.
    """
    if not (recipient := session.get(Recipient, digest, with_for_update=True)):
        insert_missing(session, Recipient, [{"digest": digest, "due_at": at, "reminded_at": at}])
    elif recipient.due_at <= at and (news := _news(session, recipient, at)):
        recipient.due_at = at + _SENT_WITHIN
        return news
    return None


def delivered(session: Session, digest: str, news: News, at: datetime) -> None:
    """Record that the recipient got this news."""
    told = [("proposal", proposal.id, 0) for proposal, _ in news.proposals]
    told += [
        ("failure" if job.status == "failed" else "pause", job.id, job.ticket) for job in (*news.failed, *news.paused)
    ]
    told += [("trial", trial.id, int(trial.ended_at is not None)) for trial, _ in news.trials]
    if rows := [{"recipient": digest, "kind": kind, "subject_id": key, "ticket": ticket} for kind, key, ticket in told]:
        insert_missing(session, Notice, rows)
    reminded = {"reminded_at": at} if news.overdue else {}
    session.execute(update(Recipient).where(Recipient.digest == digest).values(due_at=at, failures=0, **reminded))


def undelivered(session: Session, digest: str, at: datetime, first_wait: timedelta) -> None:
    """Record a failed delivery, and wait longer before each next try."""
    recipient = session.get_one(Recipient, digest, with_for_update=True)
    recipient.due_at = at + min(first_wait * 4 ** min(recipient.failures, 8), _LONGEST_WAIT)
    recipient.failures += 1


def _news(session: Session, recipient: Recipient, at: datetime) -> News:
    """Return what the recipient has not been told. New proposals wait until their curation has ended."""

    def untold(kind: NoticeKind, key: Any, ticket: Any) -> Any:
        same = (Notice.kind == kind, Notice.subject_id == key, Notice.ticket == ticket)
        return ~exists().where(Notice.recipient == recipient.digest, *same)

    def proposals(*where: Any) -> list[tuple[Proposal, str]]:
        is_shared = Proposal.scope.not_in(PERSONAL)  # A message may go to a whole team.
        query = select(Proposal, Agent).join(Agent).where(Proposal.state == "pending", is_shared, *where)
        found = session.execute(query.order_by(Agent.name, Proposal.id)).all()
        for agent in {agent for _, agent in found}:
            ranking.inbox(session, agent)
        return [(proposal, agent.name) for proposal, agent in found if proposal.status in INBOX]

    def jobs(kind: NoticeKind, *where: Any) -> list[Job]:
        return list(session.scalars(select(Job).where(untold(kind, Job.id, Job.ticket), *where).order_by(Job.id)))

    is_busy = exists().where(Job.agent_id == Agent.id, Job.status == "running")
    run_has_ended = and_(~is_busy, or_(Proposal.kind == "write", Agent.curated_at >= Proposal.created_at))
    new = proposals(untold("proposal", Proposal.id, 0), or_(run_has_ended, Proposal.created_at < at - _GATHERED_FOR))
    failed = jobs("failure", Job.status == "failed", Job.trigger == "schedule", Job.ended_at > at - timedelta(days=1))
    since = [proposal.created_at for proposal, _ in new] + [job.ended_at or at for job in failed]
    if since and min(since) > at - _GATHERED_FOR and _curations_remain(session, at):
        new, failed = [], []
    is_time = recipient.reminded_at < at - REMINDED_AFTER
    overdue = proposals(Proposal.created_at < at - REMINDED_AFTER) if is_time else []
    is_running = Trial.ended_at.is_(None)
    has_ended = and_(Trial.ending.in_(("worse", "failing", "withdrawn")), Trial.ended_at > at - REMINDED_AFTER)
    trials = select(Trial, Agent.name).join(Agent).where(or_(has_ended, and_(is_running, Trial.was_better)))
    trials = trials.where(untold("trial", Trial.id, case((is_running, 0), else_=1))).order_by(Trial.id)
    results = [(trial, name) for trial, name in session.execute(trials)]
    return News(new, failed, jobs("pause", Job.status == "paused"), overdue, results)


def _curations_remain(session: Session, at: datetime) -> bool:
    """Say whether scheduled curations are still under way. Agents that share a slot then share one message."""
    nightly = (Job.kind == "curation", Job.trigger == "schedule", Job.status.in_(("queued", "running")))
    return bool(session.scalar(select(exists().where(*nightly, Job.due_at <= at))))
