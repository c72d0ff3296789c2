"""The agents, their files with each rule's lineage, and their history."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.responses import Response

from memcurator.daemon import cron
from memcurator.daemon.web.api.memory import catch_up
from memcurator.daemon.web.auth.callers import AgentToReview, Caller, TheCaller
from memcurator.daemon.web.pages.inbox import within
from memcurator.daemon.web.pages.rendering import page
from memcurator.daemon.web.posts import Label
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.text import tokens
from memcurator.storage.database.tables import Agent, Revision
from memcurator.storage.history import revisions
from memcurator.storage.history.lineage import Lineage
from memcurator.storage.inbox import ranking
from memcurator.storage.memory.diff import changed_paths, diff
from memcurator.storage.memory.entries import parse
from memcurator.storage.memory.layout import Memory

router = APIRouter(prefix="/agents")

ON_A_PAGE = 50


@dataclass(frozen=True)
class Chart:
    """In a square of 100, with one step for each revision."""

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
    query = within(caller, select(Agent)).where(*[Agent.name > (after or "")] * bool(after)).order_by(Agent.name)
    with service.db.transaction() as session:
        found, waiting = session.scalars(query.limit(ON_A_PAGE + 1)).all(), ranking.inbox_sizes(session)
    more = found[ON_A_PAGE - 1].name if len(found) > ON_A_PAGE else None
    return page(request, "agents", agents=found[:ON_A_PAGE], waiting=waiting, more=more)


@router.get("/{agent}")
def show_agent(
    request: Request,
    agent: AgentToReview,
    caller: TheCaller,
    service: TheService,
    before: Annotated[int, Query(ge=1, lt=2**31)] = 2**31 - 1,
) -> Response:
    memory = _stored_memory(service, agent)
    query = select(Revision).where(Revision.agent_id == agent.id, Revision.number < before)
    with service.db.transaction() as session:
        found = session.scalars(query.order_by(Revision.number.desc()).limit(ON_A_PAGE + 1)).all()
    shown, earlier = found[:ON_A_PAGE], {later.number: revision.digests for later, revision in pairwise(found)}
    sizes = [revisions.loaded_size(service.db, tuple(sorted(r.digests.items()))) for r in reversed(shown)]
    return page(
        request,
        "agent",
        agent=agent,
        files={path: tokens(text) for path, text in sorted(memory.files.items()) if caller.may_touch(path)},
        loaded=memory.always_loaded(),
        history=[(r, changed_paths(earlier.get(r.number, {}), r.digests)) for r in shown],
        chart=Chart(sizes, agent.budget) if sizes else None,
        more=shown[-1].number if len(found) > ON_A_PAGE else None,
        next_run=cron.next_run(agent, service.settings.timezone),
    )


@router.get("/{agent}/files/{path:path}")
def show_file(request: Request, agent: AgentToReview, path: str, caller: TheCaller, service: TheService) -> Response:
    memory = _stored_memory(service, agent)
    if not caller.may_touch(path):
        caller.require("admin")
    if path not in memory.files:
        raise NotFound("The memory has no such file now.")
    document = parse(path, memory.files[path])
    with service.db.transaction() as session:
        lineage = Lineage(session, agent)
        upto = next(at for at, revision in enumerate(lineage.history, 1) if revision.number == memory.revision)
        entries = [
            (entry, "".join(document.lines[entry.start : entry.end]).rstrip(), lineage.origin(path, entry.text, upto))
            for entry in document.entries
        ]
    return page(request, "file", agent=agent, path=path, entries=entries)


@router.get("/{agent}/revisions/{number}")
def show_revision(
    request: Request,
    agent: AgentToReview,
    number: Annotated[int, Path(ge=1, lt=2**31)],
    caller: TheCaller,
    service: TheService,
) -> Response:
    with service.db.transaction() as session:
        old, new = (revisions.numbered(session, agent, n) for n in (number - 1, number))
        if not new:
            raise NotFound(f"There is no revision {number}.")
        return page(request, "revision", agent=agent, shown=new, changed=difference(session, caller, old, new))


def difference(session: Session, caller: Caller, old: Revision | None, new: Revision) -> str:
    """In the files that the caller may see."""
    sides = [old.digests if old else {}, new.digests]
    paths = list(filter(caller.may_touch, changed_paths(*sides)))
    return diff(*(revisions.files_of(session, {path: side[path] for path in paths if path in side}) for side in sides))


def _stored_memory(service: Service, agent: Agent) -> Memory:
    """From the database, so that a host without the folder can show it too."""
    catch_up(service.db, agent)
    with service.db.transaction() as session:
        latest = revisions.latest(session, agent)
        return Memory(revisions.files_of(session, latest.digests), revision=latest.number) if latest else Memory({})
