"""The page of one job, and the forms that queue, answer, cancel and retry jobs."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request
from starlette.responses import Response

from memcurator.daemon.actions import feedback, jobs
from memcurator.daemon.actions.curating import CurationResult
from memcurator.daemon.web.auth.callers import AgentToReview, TheCaller
from memcurator.daemon.web.pages import arguments
from memcurator.daemon.web.pages.rendering import error_values, link, page, redirect
from memcurator.daemon.web.request_bodies import Text
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.database.tables import Decision, Job
from memcurator.storage.runs import drafts
from memcurator.storage.runs.feedback import Given
from memcurator.storage.runs.pauses import ASKED_AGAIN, PauseAnswer

router = APIRouter()


def _job(job: int, caller: TheCaller, service: TheService) -> Job:
    found = jobs.get(service.db, job)
    if not caller.may_use_agent(found.agent.name):
        raise NotFound(f"There is no job {job}.", SeeList("jobs"))  # The same as for a job that does not exist.
    return found


TheJob = Annotated[Job, Depends(_job)]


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


@dataclass(frozen=True)
class AnswerForm:
    """An answer to a pause. An edit has a `value` for each argument, and the positions of those to `leave_out`."""

    decision: Annotated[Decision, Form()]
    pause: Annotated[int, Form()]
    text: Annotated[Text, Form()] = ""
    value: Annotated[tuple[str, ...], Form()] = ()
    leave_out: Annotated[tuple[int, ...], Form()] = ()


@router.post("/jobs/{job}/answer")
def answer(
    request: Request, job: TheJob, caller: TheCaller, service: TheService, typed: Annotated[AnswerForm, Depends()]
) -> Response:
    try:
        return _changed(service, jobs.answer(service.settings, service.db, job.id, _answer(job, typed), by=caller.name))
    except CuratorError as error:
        return _job_page(request, service, job, 409, answer=typed, **error_values(request, error))


def _answer(job: Job, typed: AnswerForm) -> PauseAnswer:
    """Return the answer that a form gives. An edit that changes nothing is an approval."""
    pause = next((one for one in job.run.pauses if one.id == typed.pause), None) if job.run else None
    if typed.decision != "edit" or pause is None:
        return PauseAnswer(typed.decision, typed.text, pause=typed.pause)
    changed = arguments.changes(pause.arguments, typed.value, typed.leave_out)
    return PauseAnswer("edit" if changed else "approve", arguments=changed, pause=pause.id)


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
    return page(
        request,
        "job",
        status,
        job=job,
        steps=steps,
        draft=drafts.of(job),
        curation=CurationResult.model_validate(job.result) if job.status == "done" and not job.run else None,
        reason=jobs.why_waiting(service.settings, service.db, job) if job.status == "queued" else None,
        fields=arguments.fields,
        asked_again=ASKED_AGAIN,
        feedback=feedback.of_job(service.db, job.id),
        **{"typed": {}, "answer": None} | more,
    )


def _changed(service: Service, job: Job) -> Response:
    """Wake the queue, and go to the page of the job that was changed."""
    service.wake()
    return redirect(link("jobs", job.id))
