"""The page that shows a quote in its conversation."""

import re
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from starlette.responses import Response

from memcurator.daemon.actions import lessons
from memcurator.daemon.web.auth.callers import AgentToReview
from memcurator.daemon.web.pages.rendering import own_address, page
from memcurator.daemon.web.service import TheService

router = APIRouter()

_AROUND = 20


@router.get("/agents/{agent}/lessons/{lesson}")
def show_quote(
    request: Request,
    agent: AgentToReview,
    lesson: Annotated[int, Path(ge=1, lt=2**31)],
    service: TheService,
    at: Annotated[int | None, Query(ge=0, lt=2**30)] = None,
    sighting: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    back: str = "",
) -> Response:
    found = lessons.excerpt(service.db, agent, lesson, sighting, at=at, around=_AROUND)
    middle = found.source.position if at is None else at
    earlier = max(middle - 2 * _AROUND, 0) if middle > _AROUND else None
    later = middle + 2 * _AROUND if middle + _AROUND < found.source.conversation.length else None
    paging = {"sighting": sighting, "earlier": earlier, "later": later}
    quoted = next((turn.text for turn in found.turns if turn.position == found.source.position), "")
    parts = _split_at(quoted, found.source.quote)
    came_from = own_address(back) if back else None
    return page(request, "conversation", 200, agent=agent, parts=parts, came_from=came_from, **vars(found), **paging)


def _split_at(text: str, quote: str) -> tuple[str, str, str]:
    """Return the text before the quote, the quote as the text has it, and the rest. Case and spacing may differ."""
    found = re.search(r"\s+".join(map(re.escape, quote.split())), text, re.IGNORECASE)
    if not found:
        return text, "", ""
    return text[: found.start()], found[0], text[found.end() :]
