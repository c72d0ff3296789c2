"""A curation, as the command line and the workers both ask for it and tell of it."""

from dataclasses import replace
from typing import Self

from pydantic import BaseModel

from memcurator.agents.curator.run import Progress, Report, Request
from memcurator.agents.models.endpoint import Usage
from memcurator.daemon.settings import Settings
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent


class Read(BaseModel):
    transcripts: int
    active: int
    conversations: int
    human_turns: int


class CurationResult(BaseModel):
    """The result of a curation job."""

    engine: str
    proposals: list[str]
    approved: list[str]
    usage: Usage
    read: Read
    unproposed_lessons: dict[str, int]
    over_budget: int
    warnings: list[str]

    @classmethod
    def of(cls, report: Report) -> Self:
        return cls(
            engine=report.engine,
            proposals=[str(key) for key in report.proposal_ids],
            approved=[str(key) for key in report.approved_ids],
            usage=report.usage,
            read=Read.model_validate(report, from_attributes=True),
            unproposed_lessons=dict(report.lessons.most_common()),
            over_budget=report.over_budget,
            warnings=report.warnings,
        )


def under(settings: Settings, request: Request) -> Request:
    return replace(
        request,
        idle=settings.idle,
        secrets=settings.secrets,
        replay=settings.replay,
        remember_phrases=tuple(settings.remember_phrases),
    )


def curate(settings: Settings, db: Database, agent: Agent, request: Request, progress: Progress) -> CurationResult:
    # LangGraph takes a second to import, which the other commands need not pay.
    from memcurator.agents.curator import graph

    return CurationResult.of(graph.curate(db, agent, under(settings, request), settings.endpoint(agent), progress))
