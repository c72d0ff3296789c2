"""Queueing a curation, and listing, cancelling and retrying jobs."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from sqlalchemy.orm import Session

from memcurator.daemon.records.jobs import JobRecord
from memcurator.daemon.web.auth.callers import AgentToReview, AgentToSubmit, Caller, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.posts import Body, Label, TheKey, Words
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.access import idempotency
from memcurator.storage.base.errors import NotFound
from memcurator.storage.conversations import posted, store
from memcurator.storage.database.tables import Agent, Job, JobStatus, now
from memcurator.storage.queue import jobs

router = APIRouter(tags=["jobs"])

_COUNTS_AND_IDS = ("engine", "proposals", "approved", "usage", "read", "over_budget", "curation")
_WITHHELD = "The cause is shown to a token with the role review, and by `memcurator jobs show`."
OfUser = Annotated[Label | None, Query(description="Whose runs. A submit token sees no others.")]


class Remembering(Body):
    text: Words | None = Field(None, description="What to remember.")
    name: Label | None = Field(None, description="Who said `text`. Needed where the agent has teachers.")
    conversation: Label | None = Field(
        None, description="An unfinished conversation to read now. With no `text`, the latest by default."
    )


def job_for(caller: Caller, job: Job) -> JobRecord:
    """A model's words reach warnings and failures, and may quote anybody's conversation."""
    record = JobRecord.of(job)
    if not caller.has("review"):
        record.result = {name: value for name, value in record.result.items() if name in _COUNTS_AND_IDS}
        record.failure = record.failure if job.run else record.failure and _WITHHELD
    return record


def visible_job(session: Session, agent: Agent, job_id: int, caller: Caller, user: str | None) -> Job:
    """A submit token is an application's. It says which user asks, and gets only that user's runs."""
    job = jobs.find(session, job_id, agent)
    if job.run and not caller.has("review") and job.run.thread.user != user:
        raise NotFound(f"There is no job {job_id}. See `memcurator jobs list`.")
    return job


@router.post("/remember", status_code=202)
def remember(
    agent: AgentToSubmit, caller: TheCaller, key: TheKey, service: TheService, body: Remembering | None = None
) -> JobRecord:
    """Curate ahead of all other work, from a text or from a conversation that is still going on."""
    asked = body or Remembering()
    if asked.text and agent.teachers and asked.name not in agent.teachers:
        raise HTTPException(403, "This agent learns only from its teachers. If one said this, give their `name`.")

    def queue(session: Session) -> Job:
        if asked.conversation:
            posted.make_readable(posted.find(session, agent, asked.conversation))
        elif not asked.text and (latest := posted.latest_unfinished(session, agent)):
            posted.make_readable(latest)
        if asked.text:
            store.save_remembered(session, agent, asked.text, service.secrets, now())
        return jobs.request_curation(session, agent, "remember", caller.name)

    return changed_once(service, agent, caller, key, queue)


@router.post("/curations", status_code=202)
def queue_curation(agent: AgentToSubmit, caller: TheCaller, key: TheKey, service: TheService) -> JobRecord:
    """Where a curation is queued already, that one is returned."""
    return changed_once(service, agent, caller, key, lambda s: jobs.request_curation(s, agent, "request", caller.name))


@router.get("/jobs")
def list_jobs(
    agent: AgentToSubmit,
    caller: TheCaller,
    paging: ThePaging,
    service: TheService,
    status: Annotated[tuple[JobStatus, ...], Query(description="May be repeated. By default, all.")] = (),
    user: OfUser = None,
) -> Page[JobRecord]:
    """Newest first."""
    only_of = [user] if user or not caller.has("review") else []
    with service.db.transaction() as session:
        found = jobs.listed(session, agent, status, before=paging.before, limit=paging.wanted, only_of=only_of)
    return paging.page(found, lambda job: job.id, lambda job: job_for(caller, job))


@router.get("/jobs/{job}")
def get_job(agent: AgentToSubmit, job: int, caller: TheCaller, service: TheService, user: OfUser = None) -> JobRecord:
    with service.db.transaction() as session:
        return job_for(caller, visible_job(session, agent, job, caller, user))


@router.post("/jobs/{job}/cancel")
def cancel_job(agent: AgentToReview, job: int, caller: TheCaller, key: TheKey, service: TheService) -> JobRecord:
    """A running job commits nothing more, and stops at its next step."""
    return changed_once(service, agent, caller, key, lambda session: jobs.cancel(session, job, agent))


@router.post("/jobs/{job}/retry")
def retry_job(agent: AgentToReview, job: int, caller: TheCaller, key: TheKey, service: TheService) -> JobRecord:
    """Returns the job that will do the work, which may be a curation that is queued already."""
    return changed_once(service, agent, caller, key, lambda session: jobs.retry(session, job, agent))


def changed_once(
    service: Service, agent: Agent, caller: Caller, key: idempotency.Key | None, change: Callable[[Session], Job]
) -> JobRecord:
    with service.db.transaction() as session:
        job = jobs.find(session, int(idempotency.once(session, key, lambda: str(change(session).id))), agent)
        record = job_for(caller, job)
    if job.status == "queued":
        service.wake()
    return record
