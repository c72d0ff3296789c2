"""Agents, their memory's history, their conversations, and what is learnt from those."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from memcurator.storage.database.tables.base import Base, Records, now, owner
from memcurator.storage.memory.edits import Edit, named_entries, wording
from memcurator.storage.memory.probes import Replayed
from memcurator.storage.transcripts.turns import Role

ProposalKind = Literal["add", "replace", "retire", "merge", "generalize", "move", "condense", "write"]
ProposalStatus = Literal["open", "held", "deferred", "approved", "rejected", "withdrawn", "reverted"]
LessonKind = Literal["rule", "fact", "procedure", "retraction"]
LessonBasis = Literal["stated", "inferred", "suspected", "promoted"]
LessonStatus = Literal["waiting", "deferred", "proposed", "learned", "dropped"]
RevisionCause = Literal["first", "outside", "approval", "revert"]

_TITLES: dict[ProposalKind, str] = {
    "add": "Add a rule to",
    "replace": "Change a rule in",
    "retire": "Retire a rule from",
    "merge": "Merge repeats in",
    "generalize": "Make one rule of several in",
    "move": "Move text to",
    "condense": "Shorten a rule in",
    "write": "Take the agent's own change to",
}
BUILTIN = "builtin"
CHAT = "chat"
NIGHTLY = "0 3 * * *"
STATUSES: tuple[ProposalStatus, ...] = get_args(ProposalStatus)
TAUGHT: tuple[ProposalKind, ...] = ("add", "replace", "retire")
"""The kinds that change what the agent does, and so need a lesson. The others only compact."""
INBOX: tuple[ProposalStatus, ...] = ("open", "held")
PENDING: tuple[ProposalStatus, ...] = (*INBOX, "deferred")
"""A deferred proposal waits for room in the inbox."""


@dataclass(frozen=True)
class Limits:
    """Of one agent run, its subagents included."""

    steps: int = 200
    """Model calls and tool calls."""
    tokens: int = 1_000_000
    seconds: int = 1800
    """Not counting the time that it is paused."""
    tool_seconds: int = 120


class Agent(Base):
    __tablename__ = "agents"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    folder: Mapped[str | None] = mapped_column(unique=True)
    """A hosted agent has none. Its memory is its latest revision."""
    budget: Mapped[int | None]
    inbox_limit: Mapped[int] = mapped_column(default=10)
    auto_approve: Mapped[list[str]] = mapped_column(default=list)
    """Kinds of proposal."""
    sources: Mapped[list[str]] = mapped_column(default=list)
    """Transcripts, folders of them and checkpointers, beside those that are found for the agent's folder."""
    teachers: Mapped[list[str]] = mapped_column(default=list)
    """Where given, only these speakers teach in the sources and in posted conversations."""
    models: Mapped[dict[str, str]] = mapped_column(default=dict)
    """Model names by role, in place of those in the settings."""
    limits: Mapped[Limits] = mapped_column(Records(Limits), default=Limits())
    approved_tools: Mapped[str | None]
    """The digest of the `tools.json` that an admin let it run."""
    schedule: Mapped[str | None] = mapped_column(default=NIGHTLY)
    timezone: Mapped[str | None]
    scheduled_until: Mapped[datetime] = mapped_column(default=now)
    """No slot up to this time is still to fire."""
    curated_at: Mapped[datetime | None]
    failure: Mapped[str | None]
    """Why the last curation failed, if it did."""


class Content(Base):
    """A version of a memory file, by its SHA-256."""

    __tablename__ = "contents"

    digest: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]


class Revision(Base):
    __tablename__ = "revisions"
    __table_args__ = (
        UniqueConstraint("agent_id", "number"),
        UniqueConstraint("proposal_id", "cause"),
        CheckConstraint("(proposal_id IS NOT NULL) = (cause IN ('approval', 'revert'))", name="cause"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"))
    number: Mapped[int]
    cause: Mapped[RevisionCause]
    proposal_id: Mapped[int | None] = mapped_column(ForeignKey("proposals.id"))
    digests: Mapped[dict[str, str]]
    by: Mapped[str | None]
    """Who approved or reverted."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    proposal: Mapped["Proposal | None"] = relationship(lazy="selectin")


class Intent(Base):
    """An approval or revert that has begun. The latest revision holds the contents before it."""

    __tablename__ = "intents"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    proposal_id: Mapped[int] = mapped_column(ForeignKey("proposals.id"))
    cause: Mapped[RevisionCause]
    digests: Mapped[dict[str, str]]
    edits: Mapped[list[Edit]] = mapped_column(Records(list[Edit]))
    by: Mapped[str]


class TidiedFile(Base):
    """The version of a file in which an engine last looked for repeats and case lists."""

    __tablename__ = "tidied_files"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    engine: Mapped[str] = mapped_column(primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]


class SeenTranscript(Base):
    """A file that need not be opened again while its stamp is the same."""

    __tablename__ = "transcripts"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    path_digest: Mapped[str] = mapped_column(primary_key=True)
    stamp: Mapped[str]


class StoredConversation(Base):
    __tablename__ = "conversations"
    __table_args__ = (UniqueConstraint("agent_id", "identity"), UniqueConstraint("agent_id", "name"))

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"))
    identity: Mapped[str]
    name: Mapped[str]
    """The id that its transcript gives it, numbered where another has the same."""
    format: Mapped[str]
    path: Mapped[str]
    cwd: Mapped[str | None]
    ended_at: Mapped[datetime]
    length: Mapped[int]
    builtin_cursor: Mapped[int] = mapped_column(default=0)
    chat_cursor: Mapped[int] = mapped_column(default=0)
    forgotten: Mapped[bool] = mapped_column(default=False)
    open_until: Mapped[datetime | None]
    """It may still grow, and is not read before this time."""
    user: Mapped[str | None]
    """Whose it is, where an agent has several users."""
    kept_from: Mapped[int] = mapped_column(default=0)
    """Retention has emptied the turns before this position."""


class StoredTurn(Base):
    __tablename__ = "turns"

    conversation_id: Mapped[int] = mapped_column(owner("conversations"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    role: Mapped[Role]
    text: Mapped[str]
    at: Mapped[datetime | None]


class Lesson(Base):
    __tablename__ = "lessons"
    __table_args__ = (
        UniqueConstraint("agent_id", "engine", "fingerprint"),
        CheckConstraint("status <> 'proposed' OR proposal_id IS NOT NULL", name="proposed"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"))
    conversation_id: Mapped[int] = mapped_column(owner("conversations"), index=True)
    position: Mapped[int]
    engine: Mapped[str]
    fingerprint: Mapped[str]
    moment: Mapped[str]
    """Stands for the turn. Equal where a fork or a copy repeats that turn in another transcript."""
    kind: Mapped[LessonKind]
    basis: Mapped[LessonBasis]
    statement: Mapped[str]
    quote: Mapped[str]
    taught_at: Mapped[datetime]
    status: Mapped[LessonStatus] = mapped_column(default="waiting")
    why: Mapped[str] = mapped_column(default="")
    considered: Mapped[bool] = mapped_column(default=False)
    proposal_id: Mapped[int | None] = mapped_column(ForeignKey("proposals.id"), index=True)

    conversation: Mapped[StoredConversation] = relationship(lazy="selectin")


class Proposal(Base):
    __tablename__ = "proposals"

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"), index=True)
    engine: Mapped[str]
    kind: Mapped[ProposalKind]
    status: Mapped[ProposalStatus]
    reason: Mapped[str]
    edits: Mapped[list[Edit]] = mapped_column(Records(list[Edit]))
    diff: Mapped[str]
    growth: Mapped[int]
    """The change in size, in tokens; for a move, of the file that it leaves."""
    faults: Mapped[list[str]]
    """Why it is held."""
    notes: Mapped[list[str]]
    replay: Mapped[list[Replayed]] = mapped_column(Records(list[Replayed]))
    first_wording: Mapped[str | None]
    """What was proposed, where the person reworded it."""
    why_closed: Mapped[str] = mapped_column(default="")
    created_at: Mapped[datetime] = mapped_column(default=now)
    decided_at: Mapped[datetime | None]
    decided_by: Mapped[str | None]

    lessons: Mapped[list[Lesson]] = relationship(lazy="selectin", order_by=(Lesson.taught_at, Lesson.id))

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(edit.path for edit in self.edits))

    @property
    def title(self) -> str:
        """Without a word of any conversation."""
        paths = [edit.path for edit in self.edits if edit.op != "import"]
        return f"{_TITLES[self.kind]} {(paths or self.paths)[0]}"

    @property
    def gist(self) -> str:
        """The text that it is about."""
        if self.kind == "move":
            return self.reason
        return wording(self.edits) or next((ref.text for ref in named_entries(self.edits)), self.reason)


class Claim(Base):
    """An entry that a pending proposal changes. The key keeps two of them from changing the same one."""

    __tablename__ = "claims"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    entry_digest: Mapped[str] = mapped_column(primary_key=True)
    proposal_id: Mapped[int] = mapped_column(owner("proposals"), index=True)


class Answer(Base):
    """A model's answer, by the digest of its request, so that it is never paid for twice."""

    __tablename__ = "answers"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    request_digest: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
