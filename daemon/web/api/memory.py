"""The memory's files, and its history."""

from itertools import pairwise

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import select

from memcurator.daemon.records.curation import ChangeRecord
from memcurator.daemon.web.auth.callers import AgentToReview, AgentToSubmit, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.service import TheService
from memcurator.storage.agents import is_at_hand
from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.text import tokens
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Revision
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.diff import changed_paths

router = APIRouter(tags=["memory"])


class FileRecord(BaseModel):
    path: str
    tokens: int
    always_loaded: bool


class FileWithText(FileRecord):
    text: str


def catch_up(db: Database, agent: Agent) -> None:
    """Take in outside edits. A host that lacks the folder still shows what the database holds."""
    if is_at_hand(agent):
        sync_memory(db, agent)


@router.get("/memory")
def list_files(agent: AgentToSubmit, caller: TheCaller, paging: ThePaging, service: TheService) -> Page[FileRecord]:
    """By path. Only an admin sees `tools.json`."""
    memory = sync_memory(service.db, agent)
    loaded = memory.always_loaded()
    return paging.by_name(
        filter(caller.may_touch, memory.files),
        lambda path: FileRecord(path=path, tokens=tokens(memory.files[path]), always_loaded=path in loaded),
    )


@router.get("/memory/{path:path}")
def get_file(agent: AgentToSubmit, path: str, caller: TheCaller, service: TheService) -> FileWithText:
    """As it is now. A link gives the file that it leads to."""
    memory = sync_memory(service.db, agent)
    own = memory.aliases.get(path, path)
    if not (caller.may_touch(path) and caller.may_touch(own)):
        caller.require("admin")
    if own not in memory.files:
        raise NotFound("The memory has no such file. See `GET /api/agents/{agent}/memory`.")
    text = memory.files[own]
    return FileWithText(path=own, tokens=tokens(text), always_loaded=own in memory.always_loaded(), text=text)


@router.get("/history")
def list_revisions(agent: AgentToReview, paging: ThePaging, service: TheService) -> Page[ChangeRecord]:
    """Newest first."""
    catch_up(service.db, agent)
    query = select(Revision).where(Revision.agent_id == agent.id).order_by(Revision.number.desc())
    query = query.where(Revision.number < paging.before) if paging.before else query
    with service.db.transaction() as session:
        found = session.scalars(query.limit(paging.wanted)).all()
    # The row beyond the page is the one that the page's last revision changed.
    earlier = {later.number: revision.digests for later, revision in pairwise(found)}
    return paging.page(
        found,
        lambda revision: revision.number,
        lambda revision: ChangeRecord.of(
            revision, files=changed_paths(earlier.get(revision.number, {}), revision.digests)
        ),
    )
