"""Each end user's own memory."""

from datetime import datetime
from typing import Literal

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from memcurator.storage.database.tables.base import Base, owner
from memcurator.storage.database.tables.conversations import StoredConversation

PreferenceStatus = Literal["pending", "approved", "rejected", "ended"]
"""An `ended` one was changed or taken back by its user, or made room for a newer one."""


class Preference(Base):
    """One line that an end user taught about themselves. Only their own jobs load it, and only once it is approved."""

    __tablename__ = "preferences"
    __table_args__ = (Index(None, "agent_id", "user"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"))
    user: Mapped[str]
    text: Mapped[str]
    quote: Mapped[str]
    """The user's words, which code has found in their turn."""
    conversation_id: Mapped[int] = mapped_column(owner("conversations"), index=True)
    position: Mapped[int]
    taught_at: Mapped[datetime]
    status: Mapped[PreferenceStatus] = mapped_column(default="pending")
    decided_by: Mapped[str | None]

    conversation: Mapped[StoredConversation] = relationship(lazy="selectin")
