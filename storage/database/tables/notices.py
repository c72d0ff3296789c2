"""Where people are notified, and what they have been told there."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, now

NoticeKind = Literal["proposal", "failure", "pause"]


class Recipient(Base):
    __tablename__ = "recipients"

    digest: Mapped[str] = mapped_column(primary_key=True)
    """Of its URL, which holds a secret."""
    due_at: Mapped[datetime] = mapped_column(default=now)
    """Until then a host is sending to it, or it rests after a failure."""
    failures: Mapped[int] = mapped_column(default=0)
    reminded_at: Mapped[datetime] = mapped_column(default=now)


class Notice(Base):
    """One that was delivered."""

    __tablename__ = "notices"

    recipient: Mapped[str] = mapped_column(ForeignKey("recipients.digest", ondelete="CASCADE"), primary_key=True)
    kind: Mapped[NoticeKind] = mapped_column(primary_key=True)
    subject_id: Mapped[int] = mapped_column(primary_key=True)
    """A proposal's or a job's."""
    ticket: Mapped[int] = mapped_column(primary_key=True)
    """A job has a new one each time that it goes on, and so may fail or pause again."""
