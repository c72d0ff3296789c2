"""The routes that queue a curation, and list, cancel and retry jobs."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field

from memcurator.daemon.actions import jobs, remembering
from memcurator.daemon.records.jobs import JobRecord
from memcurator.daemon.web.auth.callers import AgentToReview, AgentToSubmit, Caller, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.request_bodies import Body, Label, TheKey, Words
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.database.tables import Agent, Job, JobStatus

router = APIRouter(tags=["jobs"])

_COUNTS_AND_IDS = ("engine", "proposals", "approved", "usage", "read", "over_budget", "curation")
_WITHHELD = "The cause is shown to a token with the role review, and by `memcurator jobs show`."
OfUser = Annotated[Label | None, Query(description="Only this user's runs. A submit token must say.")]


class Remembering(Body):
    text: Words | None = Field(None, description="What to remember.")
    name: Label | None = Field(None, description="Who said `text`. Needed where the agent has teachers.")
    conversation: Label | None = Field(
        None, description="An unfinished conversation to read now. With no `text`, the latest by default."
    )


def job_for(caller: Caller, job: Job) -> JobRecord:
    """Return a job's JSON, with only counts and ids of a curation for a submit token.

    A model's words reach warnings and failures, and may quote anybody's conversation.
    """
    record = JobRecord.of(job)
    if not caller.has("review"):
        record.result = {name: value for name, value in record.result.items() if name in _COUNTS_AND_IDS}
        if record.failure and not job.run:
            record.failure = _WITHHELD
    return record


def visible_job(service: Service, agent: Agent, job_id: int, caller: Caller, user: str | None) -> Job:
    """Return a job if the caller may see it.

    An application says which user asks, and gets only that user's runs. Only a reviewer may see all by naming none.
    """
    job = jobs.get(service.db, job_id, agent)
    sees_all = user is None and caller.has("review")
    if job.run and not sees_all and job.run.thread.user != user:
        raise NotFound(f"There is no job {job_id}.", SeeList("jobs"))
    return job


@router.post("/remember", status_code=202)
def remember(
    agent: AgentToSubmit, caller: TheCaller, key: TheKey, service: TheService, body: Remembering | None = None
) -> JobRecord:
    """Curate ahead of all other work, from a text or from a conversation that is still going on."""
    asked = body or Remembering()
    if asked.text and agent.teachers and asked.name not in agent.teachers:
        raise HTTPException(403, "This agent learns only from its teachers. If one said this, give their `name`.")

    job = remembering.remember(
        service.settings, service.db, agent, text=asked.text, conversation=asked.conversation, by=caller.name, key=key
    )
    return changed_job(service, caller, job)


@router.post("/curations", status_code=202)
def queue_curation(agent: AgentToSubmit, caller: TheCaller, key: TheKey, service: TheService) -> JobRecord:
    """Queue a curation. If one is queued already, that one is returned."""
    return changed_job(service, caller, jobs.queue_curation(service.db, agent, by=caller.name, key=key))


@router.get("/jobs")
def list_jobs(
    agent: AgentToSubmit,
    caller: TheCaller,
    paging: ThePaging,
    service: TheService,
    status: Annotated[tuple[JobStatus, ...], Query(description="May be repeated. By default, all.")] = (),
    user: OfUser = None,
) -> Page[JobRecord]:
    """List jobs, newest first."""
    only_of = [user] if user or not caller.has("review") else []
    found = jobs.listed(service.db, agent, status, before=paging.before, limit=paging.wanted, only_of=only_of)
    return paging.page(found, lambda job: job.id, lambda job: job_for(caller, job))


@router.get("/jobs/{job}")
def get_job(agent: AgentToSubmit, job: int, caller: TheCaller, service: TheService, user: OfUser = None) -> JobRecord:
    return job_for(caller, visible_job(service, agent, job, caller, user))


@router.post("/jobs/{job}/cancel")
def cancel_job(
    agent: AgentToSubmit, job: int, caller: TheCaller, key: TheKey, service: TheService, user: OfUser = None
) -> JobRecord:
    """Cancel a job. It commits nothing more, and stops at its next step. A submit token may cancel its own runs."""
    found = visible_job(service, agent, job, caller, user)
    if not found.run or found.by != caller.name:
        caller.require("review")
    return changed_job(service, caller, jobs.cancel(service.db, job, agent, key=key))


@router.post("/jobs/{job}/retry")
def retry_job(agent: AgentToReview, job: int, caller: TheCaller, key: TheKey, service: TheService) -> JobRecord:
    """Queue a job again. Returns the job that will do the work, which may be a curation that is queued already."""
    return changed_job(service, caller, jobs.retry(service.db, job, agent, key=key))


def changed_job(service: Service, caller: Caller, job: Job) -> JobRecord:
    """Return the JSON of a job that a request has changed. If the job is queued, wake the queue."""
    if job.status == "queued":
        service.wake()
    return job_for(caller, job)
