"""The JSON of proposals, revisions and agents. Fields may be added, and none taken away."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from memcurator.daemon.records.trials import TrialRecord
from memcurator.storage.database.tables import (
    Agent,
    Backtest,
    Lesson,
    Limits,
    Proposal,
    ProposalKind,
    ProposalStatus,
    RepositoryPlace,
    Revision,
    RevisionCause,
)
from memcurator.storage.inbox import evidence
from memcurator.storage.memory.edits import named_entries
from memcurator.storage.memory.probes import Replayed, Reply, summary
from memcurator.storage.memory.scopes import Scope


class Evidence(BaseModel):
    """Words that the person typed."""

    quote: str
    conversation: str
    taught_at: datetime
    author: str | None = Field(None, description="Who said it, where the conversation names them.")

    @classmethod
    def of(cls, quote: evidence.Quote) -> Self:
        place = quote.place
        return cls(quote=quote.text, conversation=place.conversation.name, taught_at=place.at, author=place.author)

    @classmethod
    def of_lessons(cls, lessons: list[Lesson]) -> list[Self]:
        return [cls.of(quote) for quote in evidence.of_lessons(lessons).quotes]


class FailureRecord(BaseModel):
    """A command that failed. `error` is tool output."""

    command: str
    error: str
    fix: str | None = Field(description="What the agent then ran with success.")
    conversation: str
    failed_at: datetime

    @classmethod
    def of(cls, failure: evidence.Failure) -> Self:
        return cls(**asdict(failure.call), conversation=failure.place.conversation.name, failed_at=failure.place.at)


class PlaceRecord(BaseModel):
    """A place in the repository, which code has confirmed."""

    file: str
    line: int | None = Field(description="Null where something is gone. `file` is then the memory file.")
    text: str

    @classmethod
    def of_places(cls, places: list[RepositoryPlace]) -> list[Self]:
        return [cls(**asdict(place)) for place in places]


class EntryRecord(BaseModel):
    file: str
    text: str


class ProbeRecord(BaseModel):
    kind: str
    question: str
    expected: str
    old: Reply
    new: Reply
    outcome: str

    @classmethod
    def of(cls, one: Replayed) -> Self:
        asked = one.probe
        return cls(
            kind=asked.kind,
            question=asked.question,
            expected=asked.expected,
            old=one.old,
            new=one.new,
            outcome=one.outcome,
        )


class BacktestRecord(BaseModel):
    """How a guard would have done in the stored conversations."""

    summary: str
    conversations: int = Field(description="How many it was run over.")
    fired: int
    fired_in: int = Field(description="How many conversations had a firing.")
    corrected: int
    accepted: int

    @classmethod
    def of(cls, backtest: Backtest) -> Self:
        return cls(summary=backtest.summary(), **asdict(backtest))


class ProposalRecord(BaseModel):
    id: str
    kind: ProposalKind
    status: ProposalStatus
    scope: Scope = Field(description="Whom it is for. Only admins get those for the person.")
    reason: str
    diff: str
    support: str | None = Field(description="How often it came up, if in more than one conversation.")
    evidence: list[Evidence]
    failures: list[FailureRecord]
    repository: list[PlaceRecord]
    entries: list[EntryRecord]
    held_because: list[str]
    notes: list[str]
    replay: str
    probes: list[ProbeRecord]
    backtest: BacktestRecord | None = Field(description="Only a guard has one.")
    trial: TrialRecord | None = Field(description="Its latest trial.")
    token_change: int
    engine: str
    closed_because: str | None
    created_at: datetime
    decided_at: datetime | None
    decided_by: str | None

    @classmethod
    def of(cls, proposal: Proposal) -> Self:
        found = evidence.of_proposal(proposal)
        return cls(
            id=str(proposal.id),
            kind=proposal.kind,
            status=proposal.status,
            scope=proposal.scope,
            reason=proposal.reason,
            diff=proposal.diff,
            support=found.summary() or None,
            evidence=[Evidence.of(quote) for quote in found.quotes],
            failures=[FailureRecord.of(failure) for failure in found.failures],
            repository=PlaceRecord.of_places(found.repository),
            entries=[EntryRecord(file=ref.path, text=ref.text) for ref in named_entries(proposal.edits)],
            held_because=proposal.faults,
            notes=proposal.notes,
            replay=summary(proposal.replay),
            probes=[ProbeRecord.of(replayed) for replayed in proposal.replay],
            backtest=BacktestRecord.of(proposal.backtest) if proposal.backtest else None,
            trial=TrialRecord.of(proposal.trials[-1]) if proposal.trials else None,
            token_change=proposal.growth,
            engine=proposal.engine,
            closed_because=proposal.why_closed or None,
            created_at=proposal.created_at,
            decided_at=proposal.decided_at,
            decided_by=proposal.decided_by,
        )


class RevisionRecord(BaseModel):
    revision: int
    cause: RevisionCause
    proposal: str | None
    reason: str | None
    by: str | None
    created_at: datetime

    @classmethod
    def of(cls, revision: Revision, **more: Any) -> Self:
        return cls(
            revision=revision.number,
            cause=revision.cause,
            proposal=str(revision.proposal_id) if revision.proposal_id else None,
            reason=revision.proposal.reason if revision.proposal else None,
            by=revision.by,
            created_at=revision.created_at,
            **more,
        )


class ChangeRecord(RevisionRecord):
    """A revision, with the files that it changed."""

    files: list[str]


class AgentRecord(BaseModel):
    name: str
    folder: str | None = Field(description="Null for a hosted agent.")
    budget: int | None
    inbox: int
    auto_approve: list[str]
    sources: list[str]
    teachers: list[str]
    user_memory: str = Field(description="`review`, `auto` or `off`.")
    provider: str | None = Field(description="Null where the settings choose it.")
    unattended: str | None = Field(description="The harness that the daemon may use as its model.")
    models: dict[str, str]
    read_repository: bool | None = Field(description="Whether a chat model may. Null until a person has said.")
    limits: Limits
    pii: dict[str, str] = Field(description="What happens to each kind of personal data in its jobs.")
    schedule: str | None
    timezone: str | None
    curated_at: datetime | None

    @classmethod
    def of(cls, agent: Agent) -> Self:
        return cls(
            inbox=agent.inbox_limit, **{name: getattr(agent, name) for name in cls.model_fields if name != "inbox"}
        )
