"""Stands before every route, also one that is added later. It reads no body."""

from fastapi import HTTPException
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from memcurator.daemon.web import refusals
from memcurator.daemon.web.auth.callers import Caller
from memcurator.daemon.web.auth.keys import Keys

OPEN_PATHS = frozenset({"/healthz", "/readyz"})
MAX_BODY_BYTES = 16 * 2**20


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys, pages: ASGIApp) -> None:
        """The pages go by a session and not by a header, and have a door of their own."""
        # Outside the gate, the limit would put its plain text in the place of the gate's own answer.
        self._app = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)
        self._keys, self._pages = keys, pages

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await WebSocketClose()(scope, receive, send)
        if scope["path"].split("/")[:2] in (["", ""], ["", "ui"]):
            return await self._pages(scope, receive, send)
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
            self._keys.count_failure(connection)
            raise HTTPException(
                401,
                "The token is missing, wrong or revoked. Send `Authorization: Bearer TOKEN`; "
                "`memcurator tokens create` makes one.",
                {"WWW-Authenticate": "Bearer"},
            )
        self._keys.count_use(caller)
        length = connection.headers.get("content-length", "")
        if length.isdecimal() and float(length) > MAX_BODY_BYTES:
            raise HTTPException(413)
        if "\0" in connection.scope["path"]:  # PostgreSQL cannot even be asked for such a name.
            raise HTTPException(404)
        return caller

    async def _identify(self, connection: HTTPConnection) -> Caller | None:
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        secret = given.encode("latin-1").decode(errors="replace")
        return await run_in_threadpool(self._keys.holder, secret) if scheme.lower() == "bearer" else None
