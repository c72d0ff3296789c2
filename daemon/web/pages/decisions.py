"""Approving, rejecting and undoing. A form says what it showed, and nothing else is approved."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request
from starlette.responses import Response

from memcurator.daemon.web.auth.callers import AgentToReview, Caller, TheCaller, open_to
from memcurator.daemon.web.pages.memory import difference
from memcurator.daemon.web.pages.rendering import cause_of, own_address, page, redirect
from memcurator.daemon.web.posts import Text
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.base.errors import CuratorError, Stale
from memcurator.storage.base.redaction import without
from memcurator.storage.base.text import normalized
from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.history import revisions
from memcurator.storage.inbox import approval
from memcurator.storage.memory.edits import wording

router = APIRouter(prefix="/agents/{agent}/proposals")


@dataclass(frozen=True)
class Deciding:
    request: Request
    agent: Agent
    caller: Caller
    service: Service
    back: str
    revision: int
    """Of the memory, when the form was shown."""

    def load(self, ids: Iterable[int]) -> list[Proposal]:
        with self.service.db.transaction() as session:
            return [open_to(session, self.caller, self.agent, key) for key in ids]

    def carry_out(self, ids: list[int], decide: Callable[[], object], typed: str | None = None) -> Response:
        """Where it is refused, the proposals are shown as they are now, with what the person had typed."""
        try:
            decide()
        except CuratorError as error:
            with self.service.db.transaction() as session:
                latest = revisions.latest(session, self.agent)
                then = revisions.numbered(session, self.agent, self.revision)
                is_stale = isinstance(error, Stale)
                changed = difference(session, self.caller, then, latest) if is_stale and then and latest else ""
            shown = {"agent": self.agent, "proposals": self.load(ids), "revision": latest.number if latest else 0}
            fault = cause_of(error)
            about = {"fault": fault, "changed": changed, "typed": typed, "back": own_address(self.back)}
            return page(self.request, "proposals", 409, **shown, **about)
        return redirect(self.back, decided=ids[-1])


def _deciding(
    request: Request,
    agent: AgentToReview,
    caller: TheCaller,
    service: TheService,
    back: Annotated[str, Form()] = "",
    revision: Annotated[int, Form(ge=0, lt=2**31)] = 0,
) -> Deciding:
    return Deciding(request, agent, caller, service, back, revision)


TheForm = Annotated[Deciding, Depends(_deciding)]


@router.post("/{proposal}/approve")
def approve(
    form: TheForm, proposal: int, seen: Annotated[str, Form()], text: Annotated[list[Text] | None, Form()] = None
) -> Response:
    """`text` is a list, since a lone field that is empty would count as one that is missing."""
    (found,), typed = form.load([proposal]), normalized(text[0]) if text else None
    reworded = None if typed is None or typed.strip() == normalized(wording(found.edits)).strip() else typed

    def decide() -> None:
        form.service.check_wording(reworded)
        approval.approve(form.service.db, form.agent, proposal, by=form.caller.name, text=reworded, seen=seen)

    return form.carry_out([proposal], decide, reworded)


@router.post("/approve")
def approve_all(form: TheForm, proposal: Annotated[list[int], Form()], seen: Annotated[list[str], Form()]) -> Response:
    shown = {found.id: one for found, one in zip(form.load(proposal), seen, strict=False)}
    db, by = form.service.db, form.caller.name
    return form.carry_out(
        proposal, lambda: approval.approve_all(db, form.agent, lambda found: found.id in shown, by=by, seen=shown)
    )


@router.post("/{proposal}/reject")
def reject(form: TheForm, proposal: int, reason: Annotated[Text, Form()] = "") -> Response:
    form.load([proposal])
    db, why = form.service.db, without(reason.strip(), form.service.secrets)
    return form.carry_out([proposal], lambda: approval.reject(db, form.agent, proposal, why, by=form.caller.name))


@router.post("/{proposal}/revert")
def revert(form: TheForm, proposal: int) -> Response:
    form.load([proposal])
    return form.carry_out(
        [proposal], lambda: approval.revert(form.service.db, form.agent, proposal, by=form.caller.name)
    )
