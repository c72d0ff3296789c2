"""Tables for a memory's revisions and the contents of its files."""

from datetime import datetime
from typing import Literal

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from memcurator.storage.database.tables.base import Base, TypedJson, now, owner
from memcurator.storage.database.tables.inbox import Proposal
from memcurator.storage.memory.edits import Edit

RevisionCause = Literal["first", "outside", "approval", "revert"]


class Content(Base):
    """A version of a memory file, by its SHA-256."""

    __tablename__ = "contents"

    digest: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]


class Revision(Base):
    """One version of an agent's memory: the digest of each file, and what caused the change."""

    __tablename__ = "revisions"
    __table_args__ = (
        UniqueConstraint("agent_id", "number"),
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

    proposal: Mapped[Proposal | None] = relationship(lazy="selectin")


class Intent(Base):
    """An approval or revert that has begun, stored so that it can be finished after a crash.

    `digests` are the files after it. The latest revision holds the files before it.
    """

    __tablename__ = "intents"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    proposal_id: Mapped[int] = mapped_column(ForeignKey("proposals.id"))
    cause: Mapped[RevisionCause]
    digests: Mapped[dict[str, str]]
    edits: Mapped[list[Edit]] = mapped_column(TypedJson(list[Edit]))
    by: Mapped[str]


class TidiedFile(Base):
    """The version of a file in which an engine last looked for repeats and case lists."""

    __tablename__ = "tidied_files"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    engine: Mapped[str] = mapped_column(primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]
