"""The forms that decide proposals and take that back. A form says which diff it showed, and no other is approved."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request
from starlette.responses import Response

from memcurator.daemon.actions import history, proposals, trials
from memcurator.daemon.web.auth.callers import AgentToReview, Caller, TheCaller
from memcurator.daemon.web.pages.rendering import error_values, own_address, page, redirect
from memcurator.daemon.web.request_bodies import Text
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.base.errors import CuratorError, Stale
from memcurator.storage.base.text import normalized
from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.memory.edits import wording
from memcurator.storage.memory.scopes import Scope

router = APIRouter(prefix="/agents/{agent}/proposals")


@dataclass(frozen=True)
class DecisionForm:
    request: Request
    agent: Agent
    caller: Caller
    service: Service
    back: str
    revision: int
    """Of the memory, when the form was shown."""

    def load(self, ids: Iterable[int]) -> list[Proposal]:
        """Return the proposals, or refuse the request if the caller may not decide one of them."""
        return [self.caller.require_for(found) for found in proposals.get_many(self.service.db, self.agent, ids)]

    def carry_out(self, ids: list[int], decide: Callable[[], object], *, done: str = "decided") -> Response:
        """Decide, and go back. If that is refused, show the proposals as they are now, with what the person typed.

        `done` is the query field that tells the next page which proposals these were.
        """
        db = self.service.db
        try:
            decide()
        except CuratorError as error:
            changed = ""
            if isinstance(error, Stale):
                changed = history.diff_since(db, self.agent, self.revision, self.caller.may_access_file)
            current = self.load(ids)
            return page(
                self.request,
                "proposals",
                409,
                agent=self.agent,
                revision=history.latest_number(db, self.agent),
                proposals=current,
                sources=history.move_sources(db, current),
                changed=changed,
                back=own_address(self.back),
                **error_values(self.request, error),
            )
        return redirect(self.back, **{done: ",".join(map(str, ids))})


def _decision_form(
    request: Request,
    agent: AgentToReview,
    caller: TheCaller,
    service: TheService,
    back: Annotated[str, Form()] = "",
    revision: Annotated[int, Form(ge=0, lt=2**31)] = 0,
) -> DecisionForm:
    return DecisionForm(request, agent, caller, service, back, revision)


TheForm = Annotated[DecisionForm, Depends(_decision_form)]


@router.post("/{proposal}/approve")
def approve(
    form: TheForm, proposal: int, seen: Annotated[str, Form()], text: Annotated[list[Text] | None, Form()] = None
) -> Response:
    """Approve a proposal. `text` is a list, since a lone field that is empty would count as one that is missing."""
    (found,) = form.load([proposal])
    reworded = normalized(text[0]) if text else None
    if reworded is not None and reworded.strip() == normalized(wording(found.edits)).strip():
        reworded = None

    def decide() -> None:
        service = form.service
        proposals.approve(
            service.settings, service.db, form.agent, proposal, by=form.caller.name, text=reworded, seen=seen
        )

    return form.carry_out([proposal], decide)


@router.post("/approve")
def approve_all(form: TheForm, proposal: Annotated[list[int], Form()], seen: Annotated[list[str], Form()]) -> Response:
    shown = {found.id: one for found, one in zip(form.load(proposal), seen, strict=False)}
    return form.carry_out(
        proposal, lambda: proposals.approve_shown(form.service.db, form.agent, shown, by=form.caller.name)
    )


@router.post("/{proposal}/scope")
def change_scope(
    form: TheForm, proposal: int, scope: Annotated[Scope, Form()], pattern: Annotated[Text, Form()] = ""
) -> Response:
    form.load([proposal])
    form.caller.require_scope(scope)
    return form.carry_out(
        [proposal], lambda: proposals.change_scope(form.service.db, form.agent, proposal, scope, pattern), done="moved"
    )


@router.post("/{proposal}/reject")
def reject(form: TheForm, proposal: int, reason: Annotated[Text, Form()] = "") -> Response:
    form.load([proposal])

    def decide() -> None:
        proposals.reject(form.service.settings, form.service.db, form.agent, proposal, reason, by=form.caller.name)

    return form.carry_out([proposal], decide)


@router.post("/{proposal}/try")
def try_(
    form: TheForm, proposal: int, share: Annotated[int, Form()] = 0, stop: Annotated[bool, Form()] = False
) -> Response:
    form.load([proposal])
    trials.set_share(form.service.db, form.agent, proposal, 0 if stop else share, by=form.caller.name)
    return redirect(form.back)


@router.post("/{proposal}/revert")
def revert(form: TheForm, proposal: int) -> Response:
    form.load([proposal])
    return form.carry_out(
        [proposal], lambda: proposals.revert(form.service.db, form.agent, proposal, by=form.caller.name)
    )


@router.post("/{proposal}/reopen")
def reopen(form: TheForm, proposal: int) -> Response:
    form.load([proposal])
    return form.carry_out([proposal], lambda: proposals.reopen(form.service.db, form.agent, proposal))


@router.post("/undo")
def take_back(form: TheForm, proposal: Annotated[list[int], Form()]) -> Response:
    form.load(proposal)
    return form.carry_out(
        proposal, lambda: proposals.take_back(form.service.db, form.agent, proposal, by=form.caller.name)
    )
