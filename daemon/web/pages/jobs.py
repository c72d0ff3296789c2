"""The pages of the queue and of one job, and the forms that queue, answer, cancel and retry jobs."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Query, Request
from starlette.responses import Response

from memcurator.daemon.actions import feedback, jobs, schedules
from memcurator.daemon.actions.curating import CurationResult
from memcurator.daemon.web.auth.callers import AgentToReview, TheCaller
from memcurator.daemon.web.pages.rendering import error_values, link, page, redirect
from memcurator.daemon.web.request_bodies import Text
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.database.tables import Decision, Job
from memcurator.storage.runs import agent_runs
from memcurator.storage.runs.feedback import Given

router = APIRouter()

_ON_A_PAGE = 30
_SLOTS = 10


def _job(job: int, caller: TheCaller, service: TheService) -> Job:
    found = jobs.get(service.db, job)
    if not caller.may_use_agent(found.agent.name):
        raise NotFound(f"There is no job {job}.", SeeList("jobs"))  # The same as for a job that does not exist.
    return found


TheJob = Annotated[Job, Depends(_job)]


@router.get("/jobs")
def show_jobs(
    request: Request, caller: TheCaller, service: TheService, before: Annotated[int, Query(ge=1, lt=2**31)] = 2**31 - 1
) -> Response:
    paused, others = jobs.paused_and_others(service.db, caller.agents, before=before, limit=_ON_A_PAGE + 1)
    slots = schedules.upcoming(service.settings, service.db, caller.agents)
    return page(
        request,
        "jobs",
        paused=paused[:_ON_A_PAGE],
        jobs=others[:_ON_A_PAGE],
        more=others[_ON_A_PAGE - 1].id if len(others) > _ON_A_PAGE else None,
        slots=slots[:_SLOTS],
        later_slots=len(slots[_SLOTS:]),
    )


@router.get("/jobs/{job}")
def show_job(request: Request, job: TheJob, service: TheService) -> Response:
    return _job_page(request, service, job)


@router.post("/agents/{agent}/curate")
def curate(agent: AgentToReview, caller: TheCaller, service: TheService) -> Response:
    return _changed(service, jobs.queue_curation(service.db, agent, by=caller.name))


@router.post("/jobs/{job}/cancel")
def cancel(job: TheJob, service: TheService) -> Response:
    return _changed(service, jobs.cancel(service.db, job.id))


@router.post("/jobs/{job}/retry")
def retry(job: TheJob, service: TheService) -> Response:
    return _changed(service, jobs.retry(service.db, job.id))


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
            # The form holds all the arguments, so one that the person deleted is dropped.
            pauses = job.run.pauses if job.run else []
            shown = next((one.arguments for one in pauses if one.id == pause), {})
            given = agent_runs.PauseAnswer(decision, arguments=dict.fromkeys(shown) | _arguments(text), pause=pause)
        else:
            given = agent_runs.PauseAnswer(decision, text, pause=pause)
        return _changed(service, jobs.answer(service.settings, service.db, job.id, given, by=caller.name))
    except CuratorError as error:
        return _job_page(request, service, job, 409, typed={(pause, decision): text}, **error_values(request, error))


@router.post("/jobs/{job}/feedback")
def give_feedback(
    request: Request,
    job: TheJob,
    caller: TheCaller,
    service: TheService,
    score: Annotated[float | None, Form()] = None,
    comment: Annotated[Text, Form()] = "",
    corrected_reply: Annotated[Text, Form()] = "",
) -> Response:
    given = Given("supervisor", score, comment, corrected_reply)
    try:
        feedback.give(service.settings, service.db, job.id, given, by=caller.name)
    except CuratorError as error:
        return _job_page(request, service, job, 409, typed=vars(given), **error_values(request, error))
    return _changed(service, job)


def _job_page(request: Request, service: Service, job: Job, status: int = 200, **more: object) -> Response:
    job, steps = jobs.with_steps(service.db, job.id)
    curation = CurationResult.model_validate(job.result) if job.status == "done" and not job.run else None
    more["feedback"] = feedback.of_job(service.db, job.id)
    pauses = job.run.pauses if job.run else []
    arguments = {
        pause.id: json.dumps(pause.edited or pause.arguments, ensure_ascii=False, indent=2) for pause in pauses
    }
    return page(
        request, "job", status, job=job, steps=steps, curation=curation, arguments=arguments, **{"typed": {}} | more
    )


def _changed(service: Service, job: Job) -> Response:
    """Wake the queue, and go to the page of the job that was changed."""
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
