"""The routes that take and list feedback on a run."""

from fastapi import APIRouter
from pydantic import Field

from memcurator.daemon.actions import feedback, jobs
from memcurator.daemon.records.feedback import FeedbackRecord
from memcurator.daemon.web.api.jobs import visible_job
from memcurator.daemon.web.auth.callers import AgentToReview, AgentToSubmit, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.request_bodies import Body, Label, Text, TheKey
from memcurator.daemon.web.service import TheService
from memcurator.storage.database.tables import FeedbackSource
from memcurator.storage.runs.feedback import Given

router = APIRouter(tags=["jobs"])


class NewFeedback(Body):
    score: float | None = Field(None, ge=0, le=1, description="From 0, bad, to 1, good.")
    comment: Text = ""
    corrected_reply: Text = Field("", description="What the agent should have said.")
    source: FeedbackSource = Field("user", description="`supervisor` needs the role review. Their words teach.")
    user: Label | None = Field(None, description="Whose run it is. A submit token must say.")


@router.post("/jobs/{job}/feedback", status_code=201)
def give_feedback(
    agent: AgentToSubmit, job: int, body: NewFeedback, caller: TheCaller, key: TheKey, service: TheService
) -> FeedbackRecord:
    """Score, comment on or correct the reply of a run that has ended."""
    if body.source == "supervisor":
        caller.require("review")
    visible_job(service, agent, job, caller, body.user)
    given = Given(body.source, body.score, body.comment, body.corrected_reply)
    return FeedbackRecord.model_validate(
        feedback.give(service.settings, service.db, job, given, by=caller.name, key=key)
    )


@router.get("/jobs/{job}/feedback")
def list_feedback(agent: AgentToReview, job: int, paging: ThePaging, service: TheService) -> Page[FeedbackRecord]:
    """List a run's feedback, newest first."""
    found = feedback.of_job(service.db, jobs.get(service.db, job, agent).id)
    older = [one for one in reversed(found) if not paging.before or one.id < paging.before]
    return paging.page(older[: paging.wanted], lambda one: one.id, FeedbackRecord.model_validate)
