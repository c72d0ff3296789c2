"""Named tokens of the HTTP API. Only a token's digest is kept."""

import re
import secrets
from collections.abc import Iterable

from sqlalchemy import select

from memcurator.storage.agents import agent_named
from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.base.text import digest
from memcurator.storage.database.connection import Database, serialize
from memcurator.storage.database.tables import Token, TokenRole

PREFIX = "mcur_"
DEFAULT = "default"
"""The name of the daemon's own token, which is not in the database."""
_NAME = re.compile(r"\w[\w.@-]{0,63}")


def generate() -> str:
    """Return a new random token, in a shape that redaction knows.

    It is too long to guess, so it is safe to store it under a fast hash.
    """
    return PREFIX + secrets.token_hex(24)


def create(db: Database, name: str, role: TokenRole, agents: Iterable[str] = ()) -> tuple[Token, str]:
    """Store a new token. Return its row and its secret, which is not stored and cannot be shown again."""
    if not _NAME.fullmatch(name):
        raise CuratorError(f"{name!r} cannot name a token. Use up to 64 letters, digits, dots, hyphens and @.")
    if name == DEFAULT:
        raise CuratorError(f"{name!r} is the name of the daemon's own token. Choose another.")
    names = sorted({agent_named(db, agent).name for agent in agents})
    secret = generate()
    with db.transaction() as session:
        serialize(session, "tokens")
        if session.get(Token, name):
            raise CuratorError(f"There is already a token {name!r}. Choose another name, or revoke that one first.")
        token = Token(name=name, digest=digest(secret), role=role, agents=names)
        session.add(token)
    return token, secret


def listed(db: Database) -> list[Token]:
    """Return all stored tokens, by name."""
    with db.transaction() as session:
        return list(session.scalars(select(Token).order_by(Token.name)))


def revoke(db: Database, name: str) -> Token:
    """Delete a token, and return its row."""
    if name == DEFAULT:
        raise CuratorError(
            "The daemon's own token is replaced, not revoked. Change MEMCURATOR_TOKEN, or delete the file `token` "
            "in the state folder, and restart the daemon."
        )
    with db.transaction() as session:
        token = session.get(Token, name) if _NAME.fullmatch(name) else None
        if token is None:
            raise NotFound(f"There is no token {name!r}.", SeeList("tokens"))
        session.delete(token)
    return token


def with_digest(db: Database, wanted: str) -> Token | None:
    """Return the token with this digest, if there is one.

    The search is by digest, so the time that it takes says nothing about any token.
    """
    with db.transaction() as session:
        return session.scalar(select(Token).where(Token.digest == wanted))
