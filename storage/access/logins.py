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
    """Start a browser session, and return the secret for its cookie."""
    return _add(session, Login(is_link=False, name=name, token_digest=token_digest, expires_at=now() + SESSION_LASTS))


def link(session: Session, name: str) -> str:
    """Make a one-time login link, and return its secret.

    It logs in as an admin, since whoever makes it can already open the database.
    """
    return _add(session, Login(is_link=True, name=name, expires_at=now() + LINK_LASTS))


def redeem(session: Session, secret: str) -> str | None:
    """Use up a login link, and return the secret of a new session. Return None if the link is unknown or expired."""
    usable = (Login.digest == digest(secret), Login.is_link, Login.expires_at > now())
    name = session.scalar(delete(Login).where(*usable).returning(Login.name))
    return None if name is None else start(session, name, None)


def find(session: Session, secret: str) -> Login | None:
    """Return the browser session with this secret, unless it has expired."""
    return session.scalar(select(Login).where(Login.digest == digest(secret), ~Login.is_link, Login.expires_at > now()))


def end(session: Session, secret: str) -> None:
    """Log out the browser session with this secret."""
    session.execute(delete(Login).where(Login.digest == digest(secret)))


def _add(session: Session, login: Login) -> str:
    """Store a login under a new secret, and return the secret. Expired logins are deleted on the way."""
    session.execute(delete(Login).where(Login.expires_at <= now()))
    secret = secrets.token_urlsafe(32)
    login.digest = digest(secret)
    session.add(login)
    return secret
