"""Stores feedback on runs. A supervisor's words also become a conversation, from which the curator learns."""

import secrets
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError, Invalid
from memcurator.storage.conversations import store
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import SUPERVISED, UNFINISHED, Feedback, FeedbackSource, Job, now
from memcurator.storage.queue import jobs
from memcurator.storage.transcripts.turns import Conversation


@dataclass(frozen=True)
class Given:
    """Feedback that is not stored yet. It needs a score, a comment or a corrected reply."""

    source: FeedbackSource
    score: float | None = None
    comment: str = ""
    corrected_reply: str = ""


def add(session: Session, job_id: int, given: Given, *, by: str) -> Feedback:
    """Store feedback on a run that has ended. The caller must have removed secrets from its texts.

    A repeat of the latest from the same source is not stored, so that a double click is not two pieces of evidence.
    """
    if given.score is None and not given.comment and not given.corrected_reply:
        raise Invalid("The feedback is empty. Give a score, a comment or a corrected reply.")
    if given.score is not None and not 0 <= given.score <= 1:
        raise Invalid(f"{given.score:g} is not a score. Give a number from 0, bad, to 1, good.")
    job = ended_run(session, job_id)
    assert job.run
    same_source = select(Feedback).filter_by(job_id=job.id, source=given.source).order_by(Feedback.id.desc())
    latest = session.scalar(same_source.limit(1))
    if (
        latest
        and latest.by == by
        and given == Given(latest.source, latest.score, latest.comment, latest.corrected_reply)
    ):
        return latest
    feedback = Feedback(job_id=job.id, by=by, **vars(given))
    if given.source == "supervisor" and (given.comment or given.corrected_reply):
        feedback.conversation_id = _store_for_curator(session, job, given, by)
    session.add(feedback)
    session.flush()
    scores = select(Feedback.score).where(Feedback.job_id == job.id, Feedback.score.is_not(None))
    job.run.score = session.scalar(scores.order_by(Feedback.source != "supervisor", Feedback.id.desc()).limit(1))
    return feedback


def of_job(session: Session, job_id: int) -> list[Feedback]:
    """Return a job's feedback, oldest first."""
    return list(session.scalars(select(Feedback).where(Feedback.job_id == job_id).order_by(Feedback.id)))


def ended_run(session: Session, job_id: int) -> Job:
    """Return a run that has ended and still has its text. Nobody can erase it until this transaction ends."""
    serialize(session, f"conversations-{jobs.find(session, job_id).agent_id}")
    session.expire_all()
    job = jobs.find(session, job_id)
    if job.run is None:
        raise CuratorError(f"Job {job_id} is a curation. Name a run of the agent.")
    if job.status in UNFINISHED:
        raise CuratorError(f"Job {job_id} is {job.status}. Wait until it has ended.")
    if not job.run.text:
        raise CuratorError(f"The text of job {job_id} was erased. Name another job.")
    return job


def _store_for_curator(session: Session, job: Job, given: Given, by: str) -> int:
    """Store the reply and the supervisor's words as a conversation, and return its id.

    They are not added to the thread: there they would pass for the user's words, and the user's jobs could find them.
    """
    assert job.run
    words = given.comment
    if given.corrected_reply:
        words += f"\n\nThe reply should have been:\n{given.corrected_reply}"
    conversation = Conversation(f"{SUPERVISED}-{job.id}-{secrets.token_hex(3)}", SUPERVISED, author=by)
    conversation.add("assistant", job.run.reply or "", now())
    conversation.add("human", words, now())
    conversation.redact(set())
    store.save(session, job.agent, conversation, "", now())
    stored = store.stored_as(session, job.agent, conversation)
    assert stored
    return stored.id
