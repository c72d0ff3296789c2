"""The JSON of jobs and schedules. Fields may be added, and none taken away."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from memcurator.agents.models.endpoint import Usage
from memcurator.daemon.actions.curating import CurationResult
from memcurator.storage.base.text import counted
from memcurator.storage.database.tables import Decision, Job, JobKind, JobStatus, Pause, Run, StepKind, Trigger
from memcurator.storage.runs import pauses


class StepRecord(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    number: int
    kind: StepKind
    name: str = Field(description="Of the model or the tool.")
    subagent: str | None
    given: str = Field(description="A tool's arguments.")
    text: str = Field(description="What came back, redacted and cut short.")
    calls: list[str] = Field(description="The tools that the model asked for.")
    failed: bool
    started_at: datetime
    seconds: float
    input_tokens: int
    output_tokens: int
    cost: float | None = Field(description="In US dollars. Null where the price is not known.")


class PauseRecord(BaseModel):
    id: str
    tool: str
    arguments: dict[str, Any]
    question: str | None = Field(description="Null where a tool call waits for approval.")
    decision: Decision | None = Field(description="Null while it waits.")
    text: str
    edited: dict[str, Any] | None
    answered_by: str | None
    answered_at: datetime | None

    @classmethod
    def of(cls, pause: Pause) -> Self:
        same = {name: getattr(pause, name) for name in cls.model_fields if name != "question"}
        return cls(**same | {"id": str(pause.id), "question": pauses.question(pause)})


class RunRecord(BaseModel):
    thread: str
    user: str | None
    metadata: dict[str, Any]
    text: str
    reply: str | None = Field(description="The last thing that the agent said.")
    revision: int | None = Field(description="Of the memory that it saw.")
    proposals: list[str] = Field(description="Its writes to the memory.")
    pauses: list[PauseRecord]
    usage: Usage
    tool_calls: int
    seconds: float
    score: float | None = Field(description="From 0 to 1: a supervisor's latest score, or else the user's latest.")

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(
            thread=run.thread.name,
            score=run.score,
            user=run.thread.user,
            metadata=run.job_metadata,
            pauses=[PauseRecord.of(pause) for pause in run.pauses],
            usage=Usage(run.model_calls, run.input_tokens, run.output_tokens, run.cost),
            **{
                name: getattr(run, name) for name in ("text", "reply", "revision", "proposals", "tool_calls", "seconds")
            },
        )


class JobRecord(BaseModel):
    id: str
    agent: str
    kind: JobKind
    status: JobStatus
    trigger: Trigger
    by: str | None
    host: str | None
    failures: int
    failure: str | None
    result: dict[str, Any]
    created_at: datetime
    due_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    run: RunRecord | None = Field(description="Null for a curation.")

    @classmethod
    def of(cls, job: Job) -> Self:
        same = {name: getattr(job, name) for name in cls.model_fields}
        return cls(**same | {"id": str(job.id), "agent": job.agent.name, "run": job.run and RunRecord.of(job.run)})


class ScheduleRecord(BaseModel):
    id: str
    agent: str
    schedule: str
    next_run: datetime | None
    text: str
    thread: str | None
    user: str | None
    metadata: dict[str, Any]
    last_job: str | None


def outcome(job: Job) -> str:
    """Return what came of a job: its failure, its reply, or the counts of a curation."""
    if job.status != "done":
        return job.failure or ""
    if job.run:
        return job.run.reply or ""
    curation = CurationResult.model_validate(job.result)
    return f"{counted(curation.read.conversations, 'conversation')}, {counted(len(curation.proposals), 'proposal')}."
