"""Sightings, and the themes that they form across conversations."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from memcurator.storage.database.tables.base import Base, TypedJson, owner
from memcurator.storage.database.tables.conversations import StoredConversation

SightingKind = Literal["rule", "fact", "retraction", "correction", "request", "failure"]
ThemeVerdict = Literal["lasting", "not_lasting", "overruled", "disputed"]

STATED: tuple[SightingKind, ...] = ("rule", "fact", "retraction")
"""The person presented these as lasting. The other kinds count only when they recur."""


@dataclass(frozen=True)
class FailedCall:
    """A tool call that failed, and the command that the agent then ran with success."""

    command: str
    error: str
    fix: str | None


class Sighting(Base):
    """One small observation in one conversation. It is not judged yet."""

    __tablename__ = "sightings"
    __table_args__ = (UniqueConstraint("agent_id", "fingerprint"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"))
    conversation_id: Mapped[int] = mapped_column(owner("conversations"), index=True)
    position: Mapped[int]
    fingerprint: Mapped[str]
    moment: Mapped[str]
    """Identifies the turn. It is the same where a fork or a copy repeats that turn in another transcript."""
    kind: Mapped[SightingKind]
    point: Mapped[str]
    """What was seen, in a few words. For a failure, a signature that like failures share."""
    quote: Mapped[str] = mapped_column(default="")
    """The person's words, which code has found in their turn. A failure has none."""
    failure: Mapped[FailedCall | None] = mapped_column(TypedJson(FailedCall | None))
    is_asked_for: Mapped[bool] = mapped_column(default=False)
    """The person asked to remember it."""
    seen_at: Mapped[datetime]
    theme_id: Mapped[int | None] = mapped_column(ForeignKey("themes.id", ondelete="SET NULL"), index=True)
    lesson_id: Mapped[int | None] = mapped_column(ForeignKey("lessons.id", ondelete="SET NULL"), index=True)
    """The lesson that it is evidence for."""

    teacher: Mapped[str | None]
    """That of its turn."""

    conversation: Mapped[StoredConversation] = relationship(lazy="selectin")

    @property
    def user(self) -> str | None:
        """The end user whom it comes from, if it does."""
        return None if self.teacher else self.conversation.user


class Theme(Base):
    """Sightings that make the same point."""

    __tablename__ = "themes"

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"), index=True)
    statement: Mapped[str]
    verdict: Mapped[ThemeVerdict] = mapped_column(default="lasting")
    overrules_lesson: Mapped[bool] = mapped_column(default=False)
    """It reverses a theme that is in the inbox or in the memory."""
    disputes_id: Mapped[int | None] = mapped_column(ForeignKey("themes.id", ondelete="SET NULL"))
    """Another person's theme that says the opposite, until the reviewer has been asked."""
    is_weighed: Mapped[bool] = mapped_column(default=False)
    """False from the time that it gains a sighting until its worth is decided."""
    guard_cursor: Mapped[int] = mapped_column(default=0)
    """How many sightings it had when it was last considered for a guard."""

    sightings: Mapped[list[Sighting]] = relationship(
        lazy="selectin", order_by=(Sighting.seen_at, Sighting.position, Sighting.id)
    )
