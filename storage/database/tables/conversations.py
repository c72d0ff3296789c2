"""Stored conversations, their turns, and the transcripts that they were read from."""

from datetime import datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Dialect,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, TypedJson, owner
from memcurator.storage.transcripts.turns import Bookmark, Role, ToolCall


class _ToolCallJson(TypeDecorator[ToolCall]):
    """A tool call as JSON, and no call as NULL."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: ToolCall | None, dialect: Dialect) -> dict[str, Any] | None:
        return None if value is None else vars(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> ToolCall | None:
        return None if value is None else ToolCall(**value)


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
    author: Mapped[str | None]
    """The member of a team who held it, where its source says so."""
    kept_from: Mapped[int] = mapped_column(default=0)
    """Retention has emptied the turns before this position."""
    reader: Mapped[str | None]
    """The `Conversation.reader` of its turns. None where 0.1.0 read them, or where they came from no transcript."""
    read_at: Mapped[datetime | None]
    """When an engine first read it. None where that was 0.1.0, or where none has."""
    started_at: Mapped[datetime | None] = mapped_column(index=True)
    """The time of its first human turn, if a harness gave one. A fork has its parent's."""
    opens_plainly: Mapped[bool | None]
    """Whether nothing was redacted in its first human turn, on which its identity rests. None where 0.1.0 stored it."""
    bookmark: Mapped[Bookmark | None] = mapped_column(TypedJson(Bookmark | None))
    """Where to go on reading the file at `path`."""


class StoredTurn(Base):
    __tablename__ = "turns"

    conversation_id: Mapped[int] = mapped_column(owner("conversations"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    role: Mapped[Role]
    text: Mapped[str]
    at: Mapped[datetime | None]
    call: Mapped[ToolCall | None] = mapped_column(_ToolCallJson)
    teacher: Mapped[str | None]
    """See `Turn.teacher`."""
