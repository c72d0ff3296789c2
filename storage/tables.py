"""The database schema. A change here needs a migration; a test holds the two together."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, get_args

from pydantic import TypeAdapter
from sqlalchemy import (
    JSON,
    CheckConstraint,
    DateTime,
    Dialect,
    ForeignKey,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from memcurator.storage.conversations.turns import Role
from memcurator.storage.memory.edits import Edit, named_entries, wording
from memcurator.storage.probes import Replayed

ProposalKind = Literal["add", "replace", "retire", "merge", "generalize", "move", "condense"]
ProposalStatus = Literal["open", "held", "deferred", "approved", "rejected", "withdrawn", "reverted"]
LessonKind = Literal["rule", "fact", "procedure", "retraction"]
LessonBasis = Literal["stated", "inferred", "suspected", "promoted"]
LessonStatus = Literal["waiting", "deferred", "proposed", "learned", "dropped"]
RevisionCause = Literal["first", "outside", "approval", "revert"]

BUILTIN = "builtin"
CHAT = "chat"
STATUSES: tuple[ProposalStatus, ...] = get_args(ProposalStatus)
TAUGHT: tuple[ProposalKind, ...] = ("add", "replace", "retire")
"""The kinds that change what the agent does, and so need a lesson. The others only compact."""
INBOX: tuple[ProposalStatus, ...] = ("open", "held")
PENDING: tuple[ProposalStatus, ...] = (*INBOX, "deferred")
"""A deferred proposal waits for room in the inbox."""


def now() -> datetime:
    return datetime.now(UTC)


class Instant(TypeDecorator[datetime]):
    """A time in UTC. SQLite would forget the zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Records(TypeDecorator[Any]):
    """Typed records, kept as JSON."""

    impl = JSON
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter: TypeAdapter[Any] = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return self._adapter.dump_python(value, mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        Literal: Text,
        datetime: Instant,
        list[str]: JSON,
        dict[str, str]: JSON,
    }


def _owner(table: str) -> ForeignKey:
    return ForeignKey(f"{table}.id", ondelete="CASCADE")


class Agent(Base):
    __tablename__ = "agents"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    folder: Mapped[str] = mapped_column(unique=True)
    budget: Mapped[int | None]
    inbox_limit: Mapped[int] = mapped_column(default=10)
    auto_approve: Mapped[list[str]] = mapped_column(default=list)
    """Kinds of proposal."""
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
    agent_id: Mapped[int] = mapped_column(_owner("agents"))
    number: Mapped[int]
    cause: Mapped[RevisionCause]
    proposal_id: Mapped[int | None] = mapped_column(ForeignKey("proposals.id"))
    digests: Mapped[dict[str, str]]
    created_at: Mapped[datetime] = mapped_column(default=now)

    proposal: Mapped["Proposal | None"] = relationship(lazy="selectin")


class Intent(Base):
    """An approval or revert that has begun. The latest revision holds the contents before it."""

    __tablename__ = "intents"

    agent_id: Mapped[int] = mapped_column(_owner("agents"), primary_key=True)
    proposal_id: Mapped[int] = mapped_column(ForeignKey("proposals.id"))
    cause: Mapped[RevisionCause]
    digests: Mapped[dict[str, str]]
    edits: Mapped[list[Edit]] = mapped_column(Records(list[Edit]))


class TidiedFile(Base):
    """The version of a file in which an engine last looked for repeats and case lists."""

    __tablename__ = "tidied_files"

    agent_id: Mapped[int] = mapped_column(_owner("agents"), primary_key=True)
    engine: Mapped[str] = mapped_column(primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]


class SeenTranscript(Base):
    """A file that need not be opened again while its stamp is the same."""

    __tablename__ = "transcripts"

    agent_id: Mapped[int] = mapped_column(_owner("agents"), primary_key=True)
    path_digest: Mapped[str] = mapped_column(primary_key=True)
    stamp: Mapped[str]


class StoredConversation(Base):
    __tablename__ = "conversations"
    __table_args__ = (UniqueConstraint("agent_id", "identity"), UniqueConstraint("agent_id", "name"))

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(_owner("agents"))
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


class StoredTurn(Base):
    __tablename__ = "turns"

    conversation_id: Mapped[int] = mapped_column(_owner("conversations"), primary_key=True)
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
    agent_id: Mapped[int] = mapped_column(_owner("agents"))
    conversation_id: Mapped[int] = mapped_column(_owner("conversations"), index=True)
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
    agent_id: Mapped[int] = mapped_column(_owner("agents"), index=True)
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

    lessons: Mapped[list[Lesson]] = relationship(lazy="selectin", order_by=(Lesson.taught_at, Lesson.id))

    @property
    def gist(self) -> str:
        """The text that it is about."""
        if self.kind == "move" or not self.edits:
            return self.reason
        return wording(self.edits) or named_entries(self.edits)[0].text


class Claim(Base):
    """An entry that a pending proposal changes. The key keeps two of them from changing the same one."""

    __tablename__ = "claims"

    agent_id: Mapped[int] = mapped_column(_owner("agents"), primary_key=True)
    entry_digest: Mapped[str] = mapped_column(primary_key=True)
    proposal_id: Mapped[int] = mapped_column(_owner("proposals"), index=True)


class Answer(Base):
    """A model's answer, by the digest of its request, so that it is never paid for twice."""

    __tablename__ = "answers"

    agent_id: Mapped[int] = mapped_column(_owner("agents"), primary_key=True)
    request_digest: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]
