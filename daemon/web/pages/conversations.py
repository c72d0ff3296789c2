"""The place in a conversation where a quote was said."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from sqlalchemy import select
from starlette.responses import Response

from memcurator.daemon.web.auth.callers import AgentToReview
from memcurator.daemon.web.pages.rendering import page
from memcurator.daemon.web.service import TheService
from memcurator.storage.base.errors import NotFound
from memcurator.storage.database.tables import Lesson, StoredTurn

router = APIRouter()

_AROUND = 20


@router.get("/agents/{agent}/lessons/{lesson}")
def show_quote(
    request: Request,
    agent: AgentToReview,
    lesson: Annotated[int, Path(ge=1, lt=2**31)],
    service: TheService,
    at: Annotated[int | None, Query(ge=0, lt=2**30)] = None,
) -> Response:
    with service.db.transaction() as session:
        found = session.get(Lesson, lesson)
        if not found or found.agent_id != agent.id or found.conversation.forgotten:
            raise NotFound("There is no such quote. Its conversation may have been erased.")
        middle = found.position if at is None else at
        near = StoredTurn.position.between(middle - _AROUND, middle + _AROUND - 1)
        query = select(StoredTurn).where(StoredTurn.conversation_id == found.conversation_id, near)
        turns = session.scalars(query.order_by(StoredTurn.position)).all()
    earlier = max(middle - 2 * _AROUND, 0) if middle > _AROUND else None
    later = middle + 2 * _AROUND if middle + _AROUND < found.conversation.length else None
    return page(request, "conversation", agent=agent, lesson=found, turns=turns, earlier=earlier, later=later)
