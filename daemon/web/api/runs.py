"""The routes that submit a run of an agent, follow it, and answer it."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from memcurator.daemon.actions import jobs
from memcurator.daemon.records.jobs import JobRecord, StepRecord
from memcurator.daemon.web.api.jobs import OfUser, changed_job, job_for, visible_job
from memcurator.daemon.web.auth.callers import AgentToSubmit, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.request_bodies import Body, Label, Text, TheKey
from memcurator.daemon.web.service import TheService
from memcurator.storage.database.tables import Decision, Job
from memcurator.storage.runs import agent_runs, drafts, pauses

router = APIRouter(tags=["jobs"])

_POLL_S = 0.25


class Submission(Body):
    text: str = Field(max_length=agent_runs.MOST_CHARACTERS, description="What the agent should do.")
    thread: Label | None = Field(None, description="Go on with this thread. By default, a new one.")
    user: Label | None = Field(None, description="On whose behalf. The thread is private to them.")
    metadata: dict[str, Any] = Field({}, description="Shown to the model, and sent in `_meta` with each MCP call.")


class Answer(Body):
    decision: Decision = Field(description="`approve` and `edit` need the role review.")
    text: Text = Field("", description="The reply, or why the call is rejected.")
    arguments: dict[str, Any] | None = Field(None, description="With `edit`, those that change. Null drops one.")
    pause: int | None = Field(None, description="Which pause. Give it, so that a later one is not answered unseen.")
    user: Label | None = Field(None, description="Who answers. A submit token must name the run's user.")


def _job(agent: AgentToSubmit, job: int, caller: TheCaller, service: TheService, user: OfUser = None) -> Job:
    return visible_job(service, agent, job, caller, user)


TheJob = Annotated[Job, Depends(_job)]


@router.post("/jobs", status_code=202)
def submit_job(
    agent: AgentToSubmit, body: Submission, caller: TheCaller, key: TheKey, service: TheService
) -> JobRecord:
    """Queue a run of the agent. Jobs on one thread run in order."""
    asked = agent_runs.RunRequest(**dict(body))
    job = jobs.submit(service.settings, service.db, agent, asked, by=caller.name, key=key)
    return changed_job(service, caller, job)


@router.post("/jobs/{job}/answer")
def answer_job(
    agent: AgentToSubmit, job: int, body: Answer, caller: TheCaller, key: TheKey, service: TheService
) -> JobRecord:
    """Answer a pause. The job goes on once none of its pauses waits."""
    if body.decision in ("approve", "edit"):
        caller.require("review")
    # A reviewer may answer in anybody's thread, under the name of whoever spoke.
    visible_job(service, agent, job, caller, None if caller.has("review") else body.user)
    given = pauses.PauseAnswer(body.decision, body.text, body.arguments, body.pause)
    answered = jobs.answer(service.settings, service.db, job, given, by=caller.name, speaker=body.user, key=key)
    return changed_job(service, caller, answered)


@router.get("/jobs/{job}/steps")
def list_steps(job: TheJob, paging: ThePaging, service: TheService) -> Page[StepRecord]:
    """List a run's steps, oldest first."""
    _, found = jobs.with_steps(service.db, job.id, after=paging.before or 0, limit=paging.wanted)
    return paging.page(found, lambda step: step.number, StepRecord.model_validate)


@router.get("/jobs/{job}/events", response_class=EventSourceResponse)
async def follow_job(
    job: TheJob,
    caller: TheCaller,
    service: TheService,
    last_event_id: Annotated[int, Header(ge=0, lt=2**31, description="Go on after this step.")] = 0,
) -> AsyncIterator[ServerSentEvent]:
    """Stream a `step` event for each step, and a `job` event for each status, until the job ends or pauses.

    While the model writes, `text` events bring its words. Add each `text` to those before, unless it `replaces` them.
    """
    follower = drafts.Follower(after=last_event_id)
    last_status = None
    while True:
        latest, steps = await run_in_threadpool(jobs.with_steps, service.db, job.id, after=follower.after)
        for news in follower.news(latest, steps):
            if isinstance(news, drafts.Piece):
                yield ServerSentEvent(event="text", data=asdict(news))
            else:
                yield ServerSentEvent(event="step", id=str(news.number), data=StepRecord.model_validate(news))
        if latest.status != last_status:
            last_status = latest.status
            yield ServerSentEvent(event="job", data=job_for(caller, latest))
        if latest.status not in ("queued", "running") or not service.is_ready():
            return
        await asyncio.sleep(_POLL_S)
