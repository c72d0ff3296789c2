"""The lists of jobs and of schedules, with their filters."""

from dataclasses import replace
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from memcurator.daemon.actions import agents, jobs, schedules
from memcurator.daemon.web.auth.callers import Caller, TheCaller
from memcurator.daemon.web.pages.rendering import page
from memcurator.daemon.web.request_bodies import Text
from memcurator.daemon.web.service import TheService
from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.database.tables import JobKind, JobStatus

router = APIRouter()

_ON_A_PAGE = 30
_IN_A_PREVIEW = 5


class Search(BaseModel):
    """What a person has chosen in a list's form. An empty value means any."""

    q: Text = Field("", max_length=200)
    agent: Text = ""
    kind: JobKind | Literal[""] = ""
    status: JobStatus | Literal[""] = ""
    before: int | None = Field(None, ge=1, lt=2**31)
    start: int = Field(0, ge=0)

    def agents(self, caller: Caller) -> frozenset[str]:
        """Return the agents to search. Empty means all."""
        if not self.agent:
            return caller.agents
        if not caller.may_use_agent(self.agent):
            raise NotFound(f"There is no agent {self.agent!r}.", SeeList("jobs"))
        return frozenset({self.agent})


@router.get("/jobs")
def show_jobs(request: Request, caller: TheCaller, service: TheService, asked: Annotated[Search, Query()]) -> Response:
    wanted = jobs.JobFilter(asked.agents(caller), asked.kind or None, asked.status or None, asked.q)
    found = jobs.matching(service.db, wanted, before=asked.before, limit=_ON_A_PAGE + 1)
    # However old a paused job is, somebody waits for it.
    is_front = asked == Search()
    paused = jobs.matching(service.db, replace(wanted, status="paused"), limit=_IN_A_PREVIEW) if is_front else []
    return page(
        request,
        "jobs",
        asked=asked,
        names=[agent.name for agent in agents.listed(service.db, caller.agents)],
        statuses=get_args(JobStatus),
        counts=jobs.count_by_status(service.db, wanted),
        paused=paused,
        jobs=found[:_ON_A_PAGE],
        more=found[_ON_A_PAGE - 1].id if len(found) > _ON_A_PAGE else None,
    )


@router.get("/schedule")
def show_schedule(
    request: Request, caller: TheCaller, service: TheService, asked: Annotated[Search, Query()]
) -> Response:
    slots = schedules.upcoming(service.settings, service.db, asked.agents(caller), asked.q)
    end = asked.start + _ON_A_PAGE
    return page(
        request,
        "schedule",
        asked=asked,
        names=[agent.name for agent in agents.listed(service.db, caller.agents)],
        total=len(slots),
        slots=slots[asked.start : end],
        more=end if len(slots) > end else None,
    )
