"""Queueing a curation, and following jobs."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from sqlalchemy.orm import Session

from memcurator.daemon.records import JobRecord
from memcurator.daemon.web.callers import AgentToReview, AgentToSubmit, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.posts import Body, Label, TheKey, Words
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage import idempotency, jobs
from memcurator.storage.conversations import posted, store
from memcurator.storage.tables import Agent, Job, JobStatus, now

router = APIRouter(tags=["jobs"])


class Remembering(Body):
    text: Words | None = Field(None, description="What to remember.")
    name: Label | None = Field(None, description="Who said `text`. Needed where the agent has teachers.")
    conversation: Label | None = Field(
        None, description="An unfinished conversation to read now. With no `text`, the latest by default."
    )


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

    return _changed_once(service, agent, key, queue)


@router.post("/curations", status_code=202)
def queue_curation(agent: AgentToSubmit, caller: TheCaller, key: TheKey, service: TheService) -> JobRecord:
    """Where a curation is queued already, that one is returned."""
    return _changed_once(service, agent, key, lambda s: jobs.request_curation(s, agent, "request", caller.name))


@router.get("/jobs")
def list_jobs(
    agent: AgentToSubmit,
    paging: ThePaging,
    service: TheService,
    status: Annotated[tuple[JobStatus, ...], Query(description="May be repeated. By default, all.")] = (),
) -> Page[JobRecord]:
    """Newest first."""
    with service.db.transaction() as session:
        found = jobs.listed(session, agent, status, before=paging.before, limit=paging.wanted)
    return paging.page(found, lambda job: job.id, JobRecord.of)


@router.get("/jobs/{job}")
def get_job(agent: AgentToSubmit, job: int, service: TheService) -> JobRecord:
    with service.db.transaction() as session:
        return JobRecord.of(jobs.find(session, job, agent))


@router.post("/jobs/{job}/cancel")
def cancel_job(agent: AgentToReview, job: int, key: TheKey, service: TheService) -> JobRecord:
    """A running job commits nothing more, and stops at its next step."""
    return _changed_once(service, agent, key, lambda session: jobs.cancel(session, job, agent))


@router.post("/jobs/{job}/retry")
def retry_job(agent: AgentToReview, job: int, key: TheKey, service: TheService) -> JobRecord:
    """Returns the job that will do the work, which may be a curation that is queued already."""
    return _changed_once(service, agent, key, lambda session: jobs.retry(session, job, agent))


def _changed_once(
    service: Service, agent: Agent, key: idempotency.Key | None, change: Callable[[Session], Job]
) -> JobRecord:
    with service.db.transaction() as session:
        job = jobs.find(session, int(idempotency.once(session, key, lambda: str(change(session).id))), agent)
        record = JobRecord.of(job)
    if job.status == "queued":
        service.wake()
    return record
