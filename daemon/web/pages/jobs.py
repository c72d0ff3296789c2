"""The queue, the schedule, one job's steps, and what a person can do about a job."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Query, Request
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.responses import Response

from memcurator.daemon import cron
from memcurator.daemon.actions.curating import CurationResult
from memcurator.daemon.web.auth.callers import AgentToReview, TheCaller
from memcurator.daemon.web.pages.inbox import within
from memcurator.daemon.web.pages.rendering import link, page, redirect
from memcurator.daemon.web.posts import Text
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.database.tables import Agent, Decision, Job
from memcurator.storage.queue import jobs
from memcurator.storage.runs import agent_runs, scheduled_jobs

router = APIRouter()

_ON_A_PAGE, _SLOTS = 30, 10


def _job(job: int, caller: TheCaller, service: TheService) -> Job:
    with service.db.transaction() as session:
        found = jobs.find(session, job)
    if not caller.reaches(found.agent.name):
        raise NotFound(f"There is no job {job}.")
    return found


TheJob = Annotated[Job, Depends(_job)]


@router.get("/jobs")
def show_jobs(
    request: Request, caller: TheCaller, service: TheService, before: Annotated[int, Query(ge=1, lt=2**31)] = 2**31 - 1
) -> Response:
    own = within(caller, select(Job).join(Agent)).order_by(Job.id.desc())
    with service.db.transaction() as session:
        paused = session.scalars(own.where(Job.status == "paused").limit(_ON_A_PAGE)).all()
        found = session.scalars(own.where(Job.status != "paused", Job.id < before).limit(_ON_A_PAGE + 1)).all()
        planned = [(agent, agent, "Curation") for agent in session.scalars(within(caller, select(Agent)))]
        planned += [(s, s.agent, s.text) for s in scheduled_jobs.listed(session) if caller.reaches(s.agent.name)]
    zone = service.settings.timezone
    slots = [(at, agent.name, what, of.schedule) for of, agent, what in planned if (at := cron.next_run(of, zone))]
    more = found[_ON_A_PAGE - 1].id if len(found) > _ON_A_PAGE else None
    about = {"slots": sorted(slots)[:_SLOTS], "later_slots": max(len(slots) - _SLOTS, 0), "more": more}
    return page(request, "jobs", 200, paused=paused, jobs=found[:_ON_A_PAGE], **about)


@router.get("/jobs/{job}")
def show_job(request: Request, job: TheJob, service: TheService) -> Response:
    return _job_page(request, service, job)


@router.post("/agents/{agent}/curate")
def curate(agent: AgentToReview, caller: TheCaller, service: TheService) -> Response:
    return _changed(service, lambda session: jobs.request_curation(session, agent, "request", caller.name))


@router.post("/jobs/{job}/cancel")
def cancel(job: TheJob, service: TheService) -> Response:
    return _changed(service, lambda session: jobs.cancel(session, job.id))


@router.post("/jobs/{job}/retry")
def retry(job: TheJob, service: TheService) -> Response:
    return _changed(service, lambda session: jobs.retry(session, job.id))


@router.post("/jobs/{job}/answer")
def answer(
    request: Request,
    job: TheJob,
    caller: TheCaller,
    service: TheService,
    decision: Annotated[Decision, Form()],
    pause: Annotated[int, Form()],
    text: Annotated[Text, Form()] = "",
) -> Response:
    try:
        if decision == "edit":
            shown = next((one.arguments for one in (job.run.pauses if job.run else ()) if one.id == pause), {})
            given = agent_runs.PauseAnswer(decision, arguments=dict.fromkeys(shown) | _arguments(text), pause=pause)
        else:
            given = agent_runs.PauseAnswer(decision, agent_runs.cleaned(text, service.secrets), pause=pause)
        return _changed(service, lambda session: agent_runs.answer(session, job.id, given, by=caller.name))
    except CuratorError as error:
        return _job_page(request, service, job, 409, fault=str(error), typed={(pause, decision): text})


def _job_page(request: Request, service: Service, job: Job, status: int = 200, **more: object) -> Response:
    with service.db.transaction() as session:
        job, steps = jobs.find(session, job.id), agent_runs.steps(session, job.id)
    curation = CurationResult.model_validate(job.result) if job.status == "done" and not job.run else None
    pauses = job.run.pauses if job.run else []
    arguments = {
        pause.id: json.dumps(pause.edited or pause.arguments, ensure_ascii=False, indent=2) for pause in pauses
    }
    return page(
        request, "job", status, job=job, steps=steps, curation=curation, arguments=arguments, **{"typed": {}} | more
    )


def _changed(service: Service, change: Callable[[Session], Job]) -> Response:
    with service.db.transaction() as session:
        job = change(session)
    service.wake()
    return redirect(link("jobs", job.id))


def _arguments(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CuratorError(f"The arguments are not JSON ({error}). Correct them.") from None
    if not isinstance(value, dict):
        raise CuratorError("The arguments must be a JSON object. Correct them.")
    return value
