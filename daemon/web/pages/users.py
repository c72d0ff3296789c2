"""The page on which end users' preferences are reviewed."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Query, Request
from starlette.responses import Response

from memcurator.daemon.actions import users
from memcurator.daemon.web.auth.callers import AgentToReview, TheCaller
from memcurator.daemon.web.pages.rendering import page, redirect
from memcurator.daemon.web.request_bodies import Label
from memcurator.daemon.web.service import TheService
from memcurator.storage.database.tables import PreferenceStatus

router = APIRouter(prefix="/agents/{agent}/preferences")

_ON_A_PAGE = 50


@router.get("")
def show_preferences(
    request: Request,
    agent: AgentToReview,
    service: TheService,
    status: PreferenceStatus | None = None,
    user: Label | None = None,
    before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> Response:
    statuses = get_args(PreferenceStatus)
    found = users.listed(
        service.db, agent, [status] if status else statuses, user=user, before=before, limit=_ON_A_PAGE + 1
    )
    shown = found[:_ON_A_PAGE]
    older = shown[-1].id if len(found) > _ON_A_PAGE else None
    return page(
        request, "preferences", agent=agent, preferences=shown, statuses=statuses, only=status, user=user, older=older
    )


@router.post("/{preference}")
def decide_preference(
    agent: AgentToReview,
    preference: int,
    caller: TheCaller,
    service: TheService,
    status: Annotated[Literal["approved", "rejected"], Form()],
    back: Annotated[str, Form()] = "",
) -> Response:
    users.decide(service.db, agent, [preference], status, by=caller.name)
    return redirect(back)
