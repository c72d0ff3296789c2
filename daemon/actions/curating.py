"""Running a curation, in a worker or in a command's own process, and approving what it proposed."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from memcurator.agents.curator.run import Progress, RecurringFailure, Report, Request
from memcurator.agents.models.endpoint import Usage
from memcurator.agents.repository.tracked import Repository
from memcurator.daemon.actions import memory, proposals
from memcurator.daemon.settings import Settings
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.inbox import approval


class Read(BaseModel):
    transcripts: int
    active: int
    conversations: int
    human_turns: int
    from_programs: int = 0
    """How many transcripts were skipped because a program wrote all their prompts."""


class CurationResult(BaseModel):
    """The result of a curation job."""

    engine: str
    proposals: list[str]
    approved: list[str]
    supported: list[str] = []
    """The proposals of earlier curations that gained evidence."""
    usage: Usage
    read: Read
    unproposed_lessons: dict[str, int]
    recurring_failures: list[RecurringFailure] = []
    """What the built-in engine saw and cannot make rules of."""
    preferences: int = 0
    """How many new ones end users taught about themselves."""
    over_budget: int
    warnings: list[str]

    @classmethod
    def of(cls, report: Report) -> Self:
        return cls(
            engine=report.engine,
            proposals=[str(key) for key in report.proposal_ids],
            approved=[str(key) for key in report.approved_ids],
            supported=[str(key) for key in sorted(report.supported_ids - set(report.proposal_ids))],
            usage=report.usage,
            read=Read.model_validate(report, from_attributes=True),
            unproposed_lessons=dict(report.lessons.most_common()),
            recurring_failures=report.recurring_failures,
            preferences=report.preferences,
            over_budget=report.over_budget,
            warnings=report.warnings,
        )

    def after(self, earlier: Self) -> Self:
        """Return this result together with that of a curation just before it, which read nothing."""
        usage = replace(earlier.usage)
        usage.add(self.usage)
        both = {
            "proposals": earlier.proposals + self.proposals,
            "approved": earlier.approved + self.approved,
            "supported": earlier.supported + self.supported,
            "usage": usage,
            "unproposed_lessons": dict(Counter(earlier.unproposed_lessons) + Counter(self.unproposed_lessons)),
            "warnings": list(dict.fromkeys(earlier.warnings + self.warnings)),
        }
        return self.model_copy(update=both)


@dataclass(frozen=True)
class Outcome:
    """What a person is told after a curation."""

    proposals: list[Proposal]
    """Those that it made or approved, except withdrawn and deferred ones."""
    supported: list[int]
    """The ids of the other pending proposals that gained evidence."""
    inbox: int
    deferred: int


def under(settings: Settings, request: Request) -> Request:
    """Return the request with the values that come from the settings filled in."""
    return replace(
        request,
        idle=settings.idle,
        secrets=settings.secrets,
        replay=settings.replay,
        read_repository=settings.read_repository,
        learn_from_programs=settings.learn_from_programs,
        remember_phrases=tuple(settings.remember_phrases),
    )


def has_repository(agent: Agent) -> bool:
    """Say whether git tracks files in the agent's folder, so that its memory can be compared with them."""
    return bool(agent.folder and Repository.around(Path(agent.folder)).commit)


def needs_consent(settings: Settings, db: Database, agent: Agent) -> bool:
    """Say whether a chat model could check the memory against the repository, and nobody has said whether it may."""
    is_open = settings.read_repository is None and agent.read_repository is None
    if not (is_open and settings.endpoint(agent) and has_repository(agent)):
        return False
    return bool(memory.sync(db, agent).files)


def curate(settings: Settings, db: Database, agent: Agent, request: Request, progress: Progress) -> CurationResult:
    """Run one curation. Raise `Busy` if another one of this agent outlasts the request's patience."""
    # Commands that only read need not import the stages.
    from memcurator.agents.curator import stages

    return CurationResult.of(stages.curate(db, agent, under(settings, request), settings.endpoint(agent), progress))


def curate_unattended(settings: Settings, db: Database, agent: Agent, request: Request) -> CurationResult:
    """Run one curation in the daemon. The built-in engine stands in for a harness that is not allowed there."""
    if not (harness := settings.attended_only(agent)):
        return curate(settings, db, agent, request, lambda *_: None)
    from memcurator.agents.curator import stages

    report = stages.curate(db, agent, under(settings, request), None, lambda *_: None)
    report.warnings.append(
        f"The built-in engine curated. The daemon uses {harness} only after `memcurator agents set --unattended`."
    )
    return CurationResult.of(report)


def conclude(db: Database, agent: Agent, curation: CurationResult, *, approves_new: bool, by: str) -> Outcome:
    """Return what came of a curation. With `approves_new`, first approve the proposals that it made of lessons."""
    made = set(map(int, curation.proposals))
    approved = list(map(int, curation.approved))
    if approves_new:
        approved += approval.approve_all(db, agent, lambda one: one.id in made and bool(one.lessons), by=by)
    touched = proposals.get_many(db, agent, sorted({*made, *approved}))
    listed = [proposal for proposal in touched if proposal.status not in ("withdrawn", "deferred")]
    inbox = proposals.inbox(db, agent)
    pending = {proposal.id for proposal in (*inbox.shown, *inbox.deferred)}
    supported = sorted(set(map(int, curation.supported)) & (pending - made))
    return Outcome(listed, supported, len(inbox.shown), len(inbox.deferred))
