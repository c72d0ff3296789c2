"""The pages of the agents, of their files with each entry's origin, and of their revisions."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from starlette.responses import Response

from memcurator.daemon import cron
from memcurator.daemon.actions import agents, history, status, troubles
from memcurator.daemon.actions.memory import latest_stored
from memcurator.daemon.web.auth.callers import AgentToReview, TheCaller
from memcurator.daemon.web.pages.rendering import page
from memcurator.daemon.web.request_bodies import Label
from memcurator.daemon.web.service import TheService
from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.text import tokens
from memcurator.storage.database.tables import Revision
from memcurator.storage.memory.sizes import loaded_tokens

router = APIRouter(prefix="/agents")

ON_A_PAGE = 50


@dataclass(frozen=True)
class HistoryRow:
    revision: Revision
    paths: list[str]
    size: int
    """The tokens that were always loaded after this revision."""
    growth: int


@dataclass(frozen=True)
class Chart:
    """A chart of the memory's size, as SVG coordinates from 0 to 100, with one step for each revision."""

    sizes: list[int]
    budget: int | None

    @property
    def top(self) -> int:
        return max(*self.sizes, self.budget or 0, 1)

    def height(self, size: int) -> str:
        return f"{100 - 96 * size / self.top:.1f}"

    @property
    def line(self) -> str:
        width = 100 / len(self.sizes)
        steps = (f"V{self.height(size)}H{at * width:.1f}" for at, size in enumerate(self.sizes, 1))
        return f"M0 {self.height(self.sizes[0])}{''.join(steps)}"


@router.get("")
def show_agents(request: Request, caller: TheCaller, service: TheService, after: Label | None = None) -> Response:
    found = agents.listed(service.db, caller.agents, after=after, limit=ON_A_PAGE + 1)
    waiting = status.inbox_sizes(service.db)
    more = found[ON_A_PAGE - 1].name if len(found) > ON_A_PAGE else None
    shown = found[:ON_A_PAGE]
    return page(
        request, "agents", agents=shown, troubles=troubles.of_agents(service.db, shown), waiting=waiting, more=more
    )


@router.get("/{agent}")
def show_agent(
    request: Request,
    agent: AgentToReview,
    caller: TheCaller,
    service: TheService,
    before: Annotated[int, Query(ge=1, lt=2**31)] = 2**31 - 1,
) -> Response:
    memory = latest_stored(service.db, agent)
    found = history.listed(service.db, agent, before=before, limit=ON_A_PAGE + 1)
    shown = found[:ON_A_PAGE]
    sizes = [history.loaded_tokens(service.db, one.revision) for one in found]
    rows = [
        HistoryRow(one.revision, one.changed_paths, size, size - earlier)
        for one, size, earlier in zip(shown, sizes, [*sizes[1:], 0], strict=False)
    ]
    return page(
        request,
        "agent",
        agent=agent,
        files={path: tokens(text) for path, text in sorted(memory.files.items()) if caller.may_access_file(path)},
        loaded=memory.always_loaded(),
        size=loaded_tokens(memory),
        trouble=troubles.of_agents(service.db, [agent]).get(agent.id),
        history=rows,
        chart=Chart([row.size for row in reversed(rows)], agent.budget) if rows else None,
        more=shown[-1].revision.number if len(found) > ON_A_PAGE else None,
        next_run=cron.next_run(agent, service.settings.timezone),
    )


@router.get("/{agent}/files/{path:path}")
def show_file(request: Request, agent: AgentToReview, path: str, caller: TheCaller, service: TheService) -> Response:
    memory = latest_stored(service.db, agent)
    if not caller.may_access_file(path):
        caller.require("admin")
    if path not in memory.files:
        raise NotFound("The memory has no such file now.")
    entries = [(one.entry, one.lines, one.origin) for one in history.blame(service.db, agent, memory, path)]
    return page(request, "file", agent=agent, path=path, entries=entries)


@router.get("/{agent}/revisions/{number}")
def show_revision(
    request: Request,
    agent: AgentToReview,
    number: Annotated[int, Path(ge=1, lt=2**31)],
    caller: TheCaller,
    service: TheService,
) -> Response:
    revision, changed = history.with_diff(service.db, agent, number, caller.may_access_file)
    return page(request, "revision", agent=agent, shown=revision, changed=changed)
