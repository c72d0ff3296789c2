"""Builds the pages as one application. Its headers keep a browser from running or fetching what a page shows."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response
from starlette.staticfiles import StaticFiles

from memcurator.daemon.telemetry.logs import log
from memcurator.daemon.web import refusals
from memcurator.daemon.web.auth.keys import Authenticator
from memcurator.daemon.web.pages import conversations, decisions, inbox, jobs, memory, queue, report, sessions, users
from memcurator.daemon.web.pages.rendering import error_values, link, page
from memcurator.daemon.web.service import Service
from memcurator.storage.base.errors import CuratorError

_MAX_FORM_BYTES = 2 * 2**20
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ADVICE = {404: "There is no such page.", 413: "The form is over 2 MiB. Edit so long a text in its file."}


def create_pages(service: Service, authenticator: Authenticator) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        max_body_size=_MAX_FORM_BYTES,
        # A span would hold the address of a one-time link.
        telemetry={"tracing": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    app.state.authenticator = authenticator
    app.middleware("http")(_guarded)
    for kind in (HTTPException, RequestValidationError, CuratorError):
        app.add_exception_handler(kind, _refused)
    protected = APIRouter(dependencies=[Depends(_keep_typed), Depends(sessions.require_login)])
    for router in (
        sessions.sign_out_router,
        inbox.router,
        decisions.router,
        memory.router,
        report.router,
        conversations.router,
        queue.router,
        jobs.router,
        users.router,
    ):
        protected.include_router(router)
    app.include_router(sessions.sign_in_router, prefix="/ui")
    app.include_router(protected, prefix="/ui")
    app.mount("/ui/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.get("/")(lambda: RedirectResponse(link()))
    return app


async def _keep_typed(request: Request) -> None:
    """Note what the person typed in a form, so that a page that refuses the form can show it again."""
    form = await request.form()
    request.state.typed = {name: str(form[name]) for name in ("text", "reason", "pattern") if name in form}


async def _guarded(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Check a request's origin, turn any error into a page, and add the security headers."""
    try:
        sessions.check_origin(request)
        if "\0" in request.scope["path"]:  # PostgreSQL cannot even be asked for such a name.
            raise HTTPException(404)
        response = await answer(request)
    except Exception as error:  # A bug also gets a page.
        response = _refused(request, error)
    response.headers.update(_HEADERS)
    return response


def _refused(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=401):
            return sessions.to_sign_in(request)
        case HTTPException(status_code=status):
            message = _ADVICE.get(status, error.detail)
        case RequestValidationError():
            status, message = 422, "The address or the form is incomplete or too long. Go back, and try again."
        case CuratorError():
            return page(request, "refusal", refusals.status_of(error), **error_values(request, error))
        case _:
            log.error("request_crashed", exc_info=error)
            status, message = 500, refusals.A_BUG
    return page(request, "refusal", status, error=message)
