"""Tables for access to the HTTP API and the web inbox: tokens, logins and idempotency keys."""

from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, now

TokenRole = Literal["submit", "review", "admin"]


class Token(Base):
    """A named token of the HTTP API. Only its digest is stored."""

    __tablename__ = "tokens"

    name: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    role: Mapped[TokenRole]
    agents: Mapped[list[str]]
    """The names of the agents that it may reach. Empty means all."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class Login(Base):
    """A browser's session, or a link that starts one."""

    __tablename__ = "logins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    is_link: Mapped[bool]
    name: Mapped[str]
    token_digest: Mapped[str | None]
    """The token that was used to log in. The login ends with it and has its rights. None means an admin."""
    expires_at: Mapped[datetime]


class IdempotencyKey(Base):
    """A request that was carried out under a key, so that a repeat of it has no second effect."""

    __tablename__ = "idempotency_keys"

    key_digest: Mapped[str] = mapped_column(primary_key=True)
    request_digest: Mapped[str]
    resource: Mapped[str]
    """The id of what the request made. No text is kept, so that forgetting a conversation leaves none here."""
    created_at: Mapped[datetime] = mapped_column(default=now)
