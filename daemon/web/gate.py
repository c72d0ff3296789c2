"""Stands before every route, also one that is added later. It reads no body."""

import hmac
import math
import time

from fastapi import HTTPException
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from memcurator.daemon.web import refusals
from memcurator.daemon.web.callers import Caller
from memcurator.storage import tokens
from memcurator.storage.database import Database
from memcurator.storage.errors import CuratorError
from memcurator.storage.text import digest

OPEN_PATHS = frozenset({"/healthz", "/readyz"})
MAX_BODY_BYTES = 16 * 2**20
REQUESTS_PER_MINUTE = 600
FAILURES_PER_MINUTE = 60


class Gate:
    def __init__(self, app: ASGIApp, db: Database, default_token: str) -> None:
        self._app, self._db = app, db
        self._default = Caller(tokens.DEFAULT, "admin", frozenset(), digest(default_token))
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await WebSocketClose()(scope, receive, send)
        has_begun = False

        async def send_private(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                MutableHeaders(scope=message).update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            await send(message)

        connection = HTTPConnection(scope)
        try:
            if scope["path"] not in OPEN_PATHS:
                connection.state.caller = await self._admit(connection)
            await self._app(scope, receive, send_private)
        except Exception as error:  # Also a bug gets an answer in the one shape.
            response = await refusals.answer(connection, error)
            if not has_begun:
                await response(scope, receive, send_private)
        return None

    async def _admit(self, connection: HTTPConnection) -> Caller:
        caller = await self._identify(connection)
        if caller is None:
            address = connection.client.host if connection.client else ""
            self._count(FAILURES_PER_MINUTE, "failed authentications a minute from one address", address)
            raise HTTPException(
                401,
                "The token is missing, wrong or revoked. Send `Authorization: Bearer TOKEN`; "
                "`memcurator tokens create` makes one.",
                {"WWW-Authenticate": "Bearer"},
            )
        self._count(REQUESTS_PER_MINUTE, "requests a minute with one token", caller.identity)
        length = connection.headers.get("content-length", "")
        if length.isdecimal() and float(length) > MAX_BODY_BYTES:
            raise HTTPException(413)
        if "\0" in connection.scope["path"]:  # PostgreSQL cannot even be asked for such a name.
            raise HTTPException(404)
        return caller

    async def _identify(self, connection: HTTPConnection) -> Caller | None:
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        secret = given.encode("latin-1").decode(errors="replace").strip()
        if scheme.lower() != "bearer":
            return None
        if hmac.compare_digest(digest(secret), self._default.identity):
            return self._default
        try:
            token = await run_in_threadpool(tokens.matching, self._db, secret)
        except CuratorError as error:  # Its message says where the database is, and the caller is still a stranger.
            raise HTTPException(503, "The daemon cannot reach its database. Try again shortly.") from error
        return Caller(token.name, token.role, frozenset(token.agents), token.digest) if token else None

    def _count(self, most: int, what: str, whose: str) -> None:
        limit = RateLimitItemPerMinute(most)
        if not self._limiter.hit(limit, whose):
            wait = max(math.ceil(self._limiter.get_window_stats(limit, whose).reset_time - time.time()), 1)
            raise HTTPException(429, f"The limit is {most} {what}. Try again in {wait} s.", {"Retry-After": str(wait)})
