"""Tables for notifications: where they are sent, and which were delivered."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, now

NoticeKind = Literal["proposal", "failure", "pause", "trial"]


class Recipient(Base):
    """A URL that notifications are sent to."""

    __tablename__ = "recipients"

    digest: Mapped[str] = mapped_column(primary_key=True)
    """The digest of its URL. The URL itself holds a secret, and is not stored."""
    due_at: Mapped[datetime] = mapped_column(default=now)
    """No host sends to it before this time: one is sending already, or the last try failed."""
    failures: Mapped[int] = mapped_column(default=0)
    reminded_at: Mapped[datetime] = mapped_column(default=now)


class Notice(Base):
    """A notification that was delivered to a recipient, stored so that it is not sent again."""

    __tablename__ = "notices"

    recipient: Mapped[str] = mapped_column(ForeignKey("recipients.digest", ondelete="CASCADE"), primary_key=True)
    kind: Mapped[NoticeKind] = mapped_column(primary_key=True)
    subject_id: Mapped[int] = mapped_column(primary_key=True)
    """The id of the proposal, the job or the trial."""
    ticket: Mapped[int] = mapped_column(primary_key=True)
    """The job's ticket. A job gets a new one whenever it is queued again, so its next failure or pause is news.

    For a trial it is 1 once that has ended.
    """
