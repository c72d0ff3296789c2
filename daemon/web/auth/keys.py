"""Finds who holds a token, and limits how often tokens may be used or guessed. The API and the pages share this."""

import hmac
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.requests import HTTPConnection

from memcurator.daemon.actions import tokens
from memcurator.daemon.web.auth.callers import Caller
from memcurator.storage.access.tokens import DEFAULT, PREFIX
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import digest
from memcurator.storage.database.connection import Database

REQUESTS_PER_MINUTE = 600
FAILURES_PER_MINUTE = 60


@contextmanager
def hiding_database_errors() -> Iterator[None]:
    """Hide the cause of a failed query from a caller who is not authenticated. It says where the database is."""
    try:
        yield
    except CuratorError as error:
        raise HTTPException(503, "The daemon cannot reach its database. Try again shortly.") from error


class Authenticator:
    def __init__(self, db: Database, default_token: str) -> None:
        self._db = db
        self._default = Caller(DEFAULT, "admin", frozenset(), digest(default_token))
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def holder(self, secret: str) -> Caller | None:
        """Return who holds this token, or None. A text that cannot be a token costs no query."""
        secret = secret.strip()
        identity = digest(secret)
        return self.with_identity(identity) if secret.startswith(PREFIX) else self._if_default(identity)

    def with_identity(self, identity: str) -> Caller | None:
        """Return who holds the token with this digest, or None."""
        if default := self._if_default(identity):
            return default
        with hiding_database_errors():
            token = tokens.with_digest(self._db, identity)
        return Caller(token.name, token.role, frozenset(token.agents), token.digest) if token else None

    def count_use(self, caller: Caller) -> None:
        self._count(REQUESTS_PER_MINUTE, "requests a minute with one token", caller.identity)

    def count_failure(self, connection: HTTPConnection) -> None:
        address = connection.client.host if connection.client else ""
        self._count(FAILURES_PER_MINUTE, "failed authentications a minute from one address", address)

    def _if_default(self, identity: str) -> Caller | None:
        return self._default if hmac.compare_digest(identity, self._default.identity) else None

    def _count(self, most: int, what: str, whose: str) -> None:
        limit = RateLimitItemPerMinute(most)
        if not self._limiter.hit(limit, whose):
            wait = max(math.ceil(self._limiter.get_window_stats(limit, whose).reset_time - time.time()), 1)
            raise HTTPException(429, f"The limit is {most} {what}. Try again in {wait} s.", {"Retry-After": str(wait)})
