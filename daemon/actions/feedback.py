"""Giving feedback on an agent's run, and reading it."""

from dataclasses import replace

from memcurator.daemon.actions import running, trials
from memcurator.daemon.settings import Settings
from memcurator.storage.access import idempotency
from memcurator.storage.access.idempotency import Key
from memcurator.storage.conversations import intake
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Feedback
from memcurator.storage.queue import jobs
from memcurator.storage.runs import feedback
from memcurator.storage.transcripts.remembering import asked_to_remember


def give(
    settings: Settings, db: Database, job_id: int, given: feedback.Given, *, by: str, key: Key | None = None
) -> Feedback:
    """Store feedback without secrets, screened for personal data. Queue a curation if a supervisor asks to remember."""
    with db.transaction() as session:
        agent = jobs.find(session, job_id).agent
    cleaned = replace(
        given,
        comment=running.cleaned(settings, agent, given.comment),
        corrected_reply=running.cleaned(settings, agent, given.corrected_reply),
    )
    asks = given.source == "supervisor" and asked_to_remember(cleaned.comment, settings.remember_phrases) is not None
    with db.transaction() as session:

        def add() -> str:
            added = feedback.add(session, job_id, cleaned, by=by)
            intake.queue_if_asked(session, agent, remember=asks, by=by)
            return str(added.id)

        stored = session.get_one(Feedback, int(idempotency.once(session, key, add)))
    if given.score is not None:
        trials.count(db, agent.id)
    return stored


def of_job(db: Database, job_id: int) -> list[Feedback]:
    with db.transaction() as session:
        return feedback.of_job(session, job_id)
