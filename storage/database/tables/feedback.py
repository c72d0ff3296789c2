"""What people said of an agent's runs."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, now, owner

FeedbackSource = Literal["user", "supervisor"]

SUPERVISED = "feedback"
"""The format of a conversation that holds a supervisor's words on one reply."""


class Feedback(Base):
    """A score, a comment or a corrected reply for one run."""

    __tablename__ = "feedback"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(owner("runs", "job_id"), index=True)
    source: Mapped[FeedbackSource]
    by: Mapped[str]
    """The supervisor, or whoever passed on the user's feedback."""
    score: Mapped[float | None]
    comment: Mapped[str]
    corrected_reply: Mapped[str]
    conversation_id: Mapped[int | None] = mapped_column(ForeignKey("conversations.id", ondelete="SET NULL"), index=True)
    """Where a supervisor's words are stored for the curator. It is forgotten with the run's thread."""
    created_at: Mapped[datetime] = mapped_column(default=now)
