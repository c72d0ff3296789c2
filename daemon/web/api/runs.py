"""Submitting a run of an agent, following it, and answering it."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import Field
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from memcurator.daemon.actions import running
from memcurator.daemon.records.jobs import JobRecord, StepRecord
from memcurator.daemon.web.api.jobs import OfUser, changed_once, job_for, visible_job
from memcurator.daemon.web.auth.callers import AgentToSubmit, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.posts import Body, Label, Text, TheKey
from memcurator.daemon.web.service import TheService
from memcurator.storage.database.tables import Decision, Job, Step
from memcurator.storage.queue import jobs
from memcurator.storage.runs import agent_runs

router = APIRouter(tags=["jobs"])

_POLL_S = 0.25


class Submission(Body):
    text: str = Field(max_length=agent_runs.MOST_CHARACTERS, description="What the agent should do.")
    thread: Label | None = Field(None, description="Go on with this thread. By default, a new one.")
    user: Label | None = Field(None, description="On whose behalf. The thread is private to them.")


class Answer(Body):
    decision: Decision = Field(description="`approve` and `edit` need the role review.")
    text: Text = Field("", description="The reply, or why the call is rejected.")
    arguments: dict[str, Any] | None = Field(None, description="With `edit`, those that change. Null drops one.")
    pause: int | None = Field(None, description="Which pause. Give it, so that a later one is not answered unseen.")
    user: Label | None = Field(None, description="Whose run it is. A submit token must say.")


def _job(agent: AgentToSubmit, job: int, caller: TheCaller, service: TheService, user: OfUser = None) -> Job:
    with service.db.transaction() as session:
        return visible_job(session, agent, job, caller, user)


TheJob = Annotated[Job, Depends(_job)]


@router.post("/jobs", status_code=202)
def submit_job(
    agent: AgentToSubmit, body: Submission, caller: TheCaller, key: TheKey, service: TheService
) -> JobRecord:
    """Jobs on one thread run in order."""
    asked = running.checked(service.settings, service.db, agent_runs.RunRequest(**dict(body)))
    return changed_once(
        service, agent, caller, key, lambda session: agent_runs.submit(session, agent, asked, by=caller.name)
    )


@router.post("/jobs/{job}/answer")
def answer_job(
    agent: AgentToSubmit, job: int, body: Answer, caller: TheCaller, key: TheKey, service: TheService
) -> JobRecord:
    """The job goes on once none of its pauses waits."""
    if body.decision in ("approve", "edit"):
        caller.require("review")
    given = agent_runs.PauseAnswer(
        body.decision, agent_runs.cleaned(body.text, service.secrets), body.arguments, body.pause
    )

    def answer(session: Session) -> Job:
        visible_job(session, agent, job, caller, body.user)
        return agent_runs.answer(session, job, given, by=caller.name, speaker=body.user)

    return changed_once(service, agent, caller, key, answer)


@router.get("/jobs/{job}/steps")
def list_steps(job: TheJob, paging: ThePaging, service: TheService) -> Page[StepRecord]:
    """Oldest first."""
    with service.db.transaction() as session:
        found = agent_runs.steps(session, job.id, after=paging.before or 0, limit=paging.wanted)
    return paging.page(found, lambda step: step.number, StepRecord.model_validate)


@router.get("/jobs/{job}/events", response_class=EventSourceResponse)
async def follow_job(
    job: TheJob,
    caller: TheCaller,
    service: TheService,
    last_event_id: Annotated[int, Header(ge=0, lt=2**31, description="Go on after this step.")] = 0,
) -> AsyncIterator[ServerSentEvent]:
    """A `step` event for each step, and a `job` event for each status. It ends when the job ends or pauses."""

    def look() -> tuple[Job, list[Step]]:
        with service.db.transaction() as session:
            return jobs.find(session, job.id), agent_runs.steps(session, job.id, after=last_event_id)

    told = None
    while True:
        now, steps = await run_in_threadpool(look)
        for step in steps:
            last_event_id = step.number
            yield ServerSentEvent(event="step", id=str(step.number), data=StepRecord.model_validate(step))
        if now.status != told:
            told = now.status
            yield ServerSentEvent(event="job", data=job_for(caller, now))
        if now.status not in ("queued", "running") or not service.is_ready():
            return
        await asyncio.sleep(_POLL_S)
