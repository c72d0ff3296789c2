"""Who may use the HTTP API and the web inbox, and what they have already asked."""

from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, now

TokenRole = Literal["submit", "review", "admin"]


class Token(Base):
    __tablename__ = "tokens"

    name: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    role: Mapped[TokenRole]
    agents: Mapped[list[str]]
    """Their names. Empty means all."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class Login(Base):
    """A browser's session, or a link that starts one."""

    __tablename__ = "logins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    is_link: Mapped[bool]
    name: Mapped[str]
    token_digest: Mapped[str | None]
    """It lasts no longer than this token, and may do what that may. Without one, it is an admin's."""
    expires_at: Mapped[datetime]


class IdempotencyKey(Base):
    __tablename__ = "idempotency_keys"

    key_digest: Mapped[str] = mapped_column(primary_key=True)
    request_digest: Mapped[str]
    resource: Mapped[str]
    """The id of what the request made. No text is kept, so that forgetting a conversation leaves none here."""
    created_at: Mapped[datetime] = mapped_column(default=now)
