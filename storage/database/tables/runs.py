"""Tables for an agent's runs: their steps, pauses, checkpoints and cached results, and their searches' vectors."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from memcurator.storage.database.tables.base import Base, TypedJson, now, owner
from memcurator.storage.database.tables.conversations import StoredConversation

StepKind = Literal["model", "tool"]
Decision = Literal["approve", "edit", "reject", "reply"]

ASK = "ask_user"
"""The tool with which an agent asks a question."""


@dataclass(frozen=True)
class OpenCall:
    """A tool call that has begun and has no result yet."""

    id: str
    name: str
    subagent: str | None
    given: str
    started_at: datetime


@dataclass(frozen=True)
class Outcomes:
    """The totals of some runs that are done or have failed. A report counts them by job, and a trial by thread."""

    count: int = 0
    failed: int = 0
    """A thread has failed if one of its jobs has."""
    rated: int = 0
    score: float | None = None
    """The mean of those that are rated. A thread's score is the mean of its jobs'."""
    steps: int = 0
    tokens: int = 0
    cost: float | None = None
    """In US dollars. None unless the price of every job is known."""


class Run(Base):
    """What an agent was asked in one job, what it replied, and what that cost."""

    __tablename__ = "runs"

    job_id: Mapped[int] = mapped_column(owner("jobs"), primary_key=True)
    conversation_id: Mapped[int] = mapped_column(owner("conversations"), index=True)
    text: Mapped[str]
    job_metadata: Mapped[dict[str, Any]] = mapped_column("metadata", default=dict, server_default="{}")
    """What the submitter says of the job, for its prompt and its MCP calls."""
    revision: Mapped[int | None]
    """The revision of the memory that the run last saw. None until it begins."""
    reply: Mapped[str | None]
    """The last thing that the agent said."""
    draft: Mapped[str | None]
    """What can be shown so far of the message that the model is writing."""
    proposals: Mapped[list[str]] = mapped_column(default=list)
    asks_to_remember: Mapped[bool] = mapped_column(default=False)
    model_calls: Mapped[int] = mapped_column(default=0)
    tool_calls: Mapped[int] = mapped_column(default=0)
    input_tokens: Mapped[int] = mapped_column(default=0)
    output_tokens: Mapped[int] = mapped_column(default=0)
    cost: Mapped[float | None]
    """In US dollars, where the price is known."""
    seconds: Mapped[float] = mapped_column(default=0)
    score: Mapped[float | None]
    """From 0, bad, to 1, good: a supervisor's latest score, or else the user's latest."""
    allowances: Mapped[int] = mapped_column(default=1)
    """How many times its limits it may spend. A person's retry adds one."""
    open_calls: Mapped[list[OpenCall]] = mapped_column(TypedJson(list[OpenCall]), default=list)
    """Stored before each call, because a worker that is cancelled or killed can store nothing after it."""

    thread: Mapped[StoredConversation] = relationship(lazy="joined", innerjoin=True)
    pauses: Mapped[list["Pause"]] = relationship(lazy="selectin", order_by="Pause.id")

    @property
    def open_pauses(self) -> list["Pause"]:
        return [pause for pause in self.pauses if pause.decision is None]

    def asked_before(self, pause: "Pause") -> "Pause | None":
        """Return the last pause before this one for the same call. That call began, and gave no result."""
        same = (other for other in reversed(self.pauses) if other.interrupt == pause.interrupt)
        return next((other for other in same if other.is_spent and other is not pause), None)


class Step(Base):
    """A model call or a tool call. Its texts are redacted and cut short."""

    __tablename__ = "steps"
    __table_args__ = (UniqueConstraint("job_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(owner("jobs"))
    number: Mapped[int]
    kind: Mapped[StepKind]
    name: Mapped[str]
    subagent: Mapped[str | None]
    given: Mapped[str] = mapped_column(default="")
    """A tool's arguments."""
    text: Mapped[str]
    calls: Mapped[list[str]] = mapped_column(default=list)
    """The tools that a model asked for."""
    failed: Mapped[bool] = mapped_column(default=False)
    started_at: Mapped[datetime]
    seconds: Mapped[float]
    input_tokens: Mapped[int] = mapped_column(default=0)
    output_tokens: Mapped[int] = mapped_column(default=0)
    cost: Mapped[float | None]
    """In US dollars, where the price is known."""


class Pause(Base):
    """A tool call that waits for a person."""

    __tablename__ = "pauses"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(owner("runs", "job_id"), index=True)
    interrupt: Mapped[str]
    """LangGraph's id for it."""
    tool: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)
    decision: Mapped[Decision | None]
    text: Mapped[str] = mapped_column(default="")
    """The reply, or why it was rejected."""
    edited: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    answered_by: Mapped[str | None]
    answered_at: Mapped[datetime | None]
    is_spent: Mapped[bool] = mapped_column(default=False)
    """Whether a try of the run has used this approval or edit. Each covers one call."""

    @property
    def final_arguments(self) -> dict[str, Any]:
        return self.arguments if self.edited is None else self.edited


class Checkpoint(Base):
    """A LangGraph checkpoint: the saved state of a thread."""

    __tablename__ = "thread_checkpoints"

    conversation_id: Mapped[int] = mapped_column(owner("conversations"), primary_key=True)
    namespace: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    parent_id: Mapped[str | None]
    encoding: Mapped[str]
    data: Mapped[bytes]


class CheckpointWrite(Base):
    """What a LangGraph task has written since a checkpoint."""

    __tablename__ = "thread_writes"

    conversation_id: Mapped[int] = mapped_column(owner("conversations"), primary_key=True)
    namespace: Mapped[str] = mapped_column(primary_key=True)
    checkpoint_id: Mapped[str] = mapped_column(primary_key=True)
    task_id: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    task_path: Mapped[str]
    channel: Mapped[str]
    encoding: Mapped[str]
    data: Mapped[bytes]


class CachedResult(Base):
    """A tool's result that the same user's jobs may use again. It is erased with the thread that got it."""

    __tablename__ = "tool_results"

    digest: Mapped[str] = mapped_column(primary_key=True)
    """Of the agent, the user, the job's metadata, the server, the tool and its arguments."""
    conversation_id: Mapped[int] = mapped_column(owner("conversations"), index=True)
    content: Mapped[Any] = mapped_column(JSON, nullable=False)
    expires_at: Mapped[datetime]


class Vector(Base):
    """A passage's embedding, by the digest of the model's name and the text."""

    __tablename__ = "vectors"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    conversation_id: Mapped[int | None] = mapped_column(owner("conversations"), index=True)
    data: Mapped[bytes]
