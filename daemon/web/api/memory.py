"""The routes that read the memory's files, its history and its report."""

from fastapi import APIRouter
from pydantic import BaseModel

from memcurator.daemon.actions import history
from memcurator.daemon.actions.memory import sync, sync_if_here
from memcurator.daemon.actions.report import job_report, report
from memcurator.daemon.records.curation import ChangeRecord
from memcurator.daemon.records.report import ReportRecord
from memcurator.daemon.web.auth.callers import AgentToReview, AgentToSubmit, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.service import TheService
from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.text import tokens

router = APIRouter(tags=["memory"])


class FileRecord(BaseModel):
    path: str
    tokens: int
    always_loaded: bool


class FileWithText(FileRecord):
    text: str


@router.get("/memory")
def list_files(
    agent: AgentToSubmit, caller: TheCaller, paging: ThePaging, service: TheService, rule_files: bool = False
) -> Page[FileRecord]:
    """List the memory's files, by path. Only an admin sees `tools.json` and guards.

    `rule_files` adds those in rule folders, and the own files of Copilot, Cursor and Qwen Code.
    """
    memory = sync(service.db, agent)
    if not rule_files:
        memory = memory.core()
    loaded = memory.always_loaded()
    return paging.by_name(
        filter(caller.may_access_file, memory.files),
        lambda path: FileRecord(path=path, tokens=tokens(memory.files[path]), always_loaded=path in loaded),
    )


@router.get("/memory/{path:path}")
def get_file(agent: AgentToSubmit, path: str, caller: TheCaller, service: TheService) -> FileWithText:
    """Get a file as it is now. A link gives the file that it leads to."""
    memory = sync(service.db, agent)
    own = memory.aliases.get(path, path)
    if not (caller.may_access_file(path) and caller.may_access_file(own)):
        caller.require("admin")
    if own not in memory.files:
        raise NotFound(f"The memory has no such file. See `GET /api/agents/{agent.name}/memory`.")
    text = memory.files[own]
    return FileWithText(path=own, tokens=tokens(text), always_loaded=own in memory.always_loaded(), text=text)


@router.get("/history")
def list_revisions(agent: AgentToReview, paging: ThePaging, service: TheService) -> Page[ChangeRecord]:
    """List the memory's revisions, newest first."""
    sync_if_here(service.db, agent)
    found = history.listed(service.db, agent, before=paging.before, limit=paging.wanted)
    return paging.page(
        found, lambda one: one.revision.number, lambda one: ChangeRecord.of(one.revision, files=one.changed_paths)
    )


@router.get("/report")
def get_report(agent: AgentToReview, service: TheService) -> ReportRecord:
    """Get each rule's record, and what each section that is always loaded costs."""
    return ReportRecord.of(report(service.db, agent), job_report(service.db, agent))
