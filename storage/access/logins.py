"""Sessions of the web inbox, and the one-time links that start one. Only their digests are kept."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import Login, now

SESSION_LASTS = timedelta(days=14)
LINK_LASTS = timedelta(minutes=5)


def start(session: Session, name: str, token_digest: str | None) -> str:
    return _add(session, Login(is_link=False, name=name, token_digest=token_digest, expires_at=now() + SESSION_LASTS))


def link(session: Session, name: str) -> str:
    """For somebody who can open the database, and so is an admin."""
    return _add(session, Login(is_link=True, name=name, expires_at=now() + LINK_LASTS))


def redeem(session: Session, secret: str) -> str | None:
    """A session, in exchange for a link."""
    usable = (Login.digest == digest(secret), Login.is_link, Login.expires_at > now())
    name = session.scalar(delete(Login).where(*usable).returning(Login.name))
    return None if name is None else start(session, name, None)


def find(session: Session, secret: str) -> Login | None:
    return session.scalar(select(Login).where(Login.digest == digest(secret), ~Login.is_link, Login.expires_at > now()))


def end(session: Session, secret: str) -> None:
    session.execute(delete(Login).where(Login.digest == digest(secret)))


def _add(session: Session, login: Login) -> str:
    session.execute(delete(Login).where(Login.expires_at <= now()))
    login.digest = digest(secret := secrets.token_urlsafe(32))
    session.add(login)
    return secret
