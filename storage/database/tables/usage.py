"""Tables for model requests: what each cost, and its cached answer."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, now, owner


class CachedAnswer(Base):
    """A model's answer, by the digest of its request, so that it is never paid for twice."""

    __tablename__ = "answers"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    request_digest: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class ModelCall(Base):
    """One request to a chat model, kept for as long as a limit counts it."""

    __tablename__ = "model_calls"
    __table_args__ = (Index(None, "agent_id", "at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"))
    at: Mapped[datetime] = mapped_column(index=True)
    tokens: Mapped[int] = mapped_column(default=0)
    run_id: Mapped[int | None]
    """The job of the run that made it. None for a curation."""
