"""Checks the token before every API route, including routes that are added later. It reads no body."""

from fastapi import HTTPException
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from memcurator.daemon.web import refusals
from memcurator.daemon.web.auth.callers import Caller
from memcurator.daemon.web.auth.keys import Authenticator

OPEN_PATHS = frozenset({"/healthz", "/readyz"})
MAX_BODY_BYTES = 16 * 2**20


class AuthMiddleware:
    def __init__(self, app: ASGIApp, authenticator: Authenticator, pages: ASGIApp) -> None:
        """Wrap the API. Requests for `pages` are passed on, since the pages check a login cookie themselves."""
        # If the limit wrapped this middleware, its plain text would replace our JSON error.
        self._app = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)
        self._authenticator = authenticator
        self._pages = pages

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
                connection.state.caller = await self._authenticate(connection)
            await self._app(scope, receive, send_private)
        except Exception as error:  # A bug also gets a JSON error.
            response = await refusals.answer(connection, error)
            if not has_begun:
                await response(scope, receive, send_private)
        return None

    async def _authenticate(self, connection: HTTPConnection) -> Caller:
        caller = await self._identify(connection)
        if caller is None:
            self._authenticator.count_failure(connection)
            raise HTTPException(
                401,
                "The token is missing, wrong or revoked. Send `Authorization: Bearer TOKEN`; "
                "`memcurator tokens create` makes one.",
                {"WWW-Authenticate": "Bearer"},
            )
        self._authenticator.count_use(caller)
        length = connection.headers.get("content-length", "")
        if length.isdecimal() and float(length) > MAX_BODY_BYTES:
            raise HTTPException(413)
        if "\0" in connection.scope["path"]:  # PostgreSQL cannot even be asked for such a name.
            raise HTTPException(404)
        return caller

    async def _identify(self, connection: HTTPConnection) -> Caller | None:
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        secret = given.encode("latin-1").decode(errors="replace")
        return await run_in_threadpool(self._authenticator.holder, secret) if scheme.lower() == "bearer" else None
