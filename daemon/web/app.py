"""The ASGI application."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Security
from fastapi.security import HTTPBearer

from memcurator.daemon.actions.tokens import default_token
from memcurator.daemon.settings import Settings
from memcurator.daemon.web import operations, refusals
from memcurator.daemon.web.api import agents, conversations, feedback, jobs, memory, proposals, runs, users
from memcurator.daemon.web.auth.keys import Authenticator
from memcurator.daemon.web.auth.middleware import AuthMiddleware
from memcurator.daemon.web.pages.app import create_pages
from memcurator.daemon.web.service import Service
from memcurator.storage.database.connection import Database


def create_app(settings: Settings, db: Database, *, is_ready: Callable[[], bool], wake: Callable[[], None]) -> FastAPI:
    """Build the API and the pages. `wake` is called after a transaction that queued a job has committed."""
    token = default_token(settings)
    app = FastAPI(
        title="memcurator",
        version=version("memcurator"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # Its log records, and its spans of single operations, quote exceptions, which may quote a conversation.
        telemetry={"logs": False, "operation_spans": False, "auto_configure": False},
    )
    app.state.service = service = Service(settings, db, settings.secrets | {token}, is_ready, wake)
    authenticator = Authenticator(db, token)
    app.add_middleware(AuthMiddleware, authenticator=authenticator, pages=create_pages(service, authenticator))
    refusals.install(app)

    # The middleware checks the token. This only says so in the OpenAPI document.
    protected = APIRouter(dependencies=[Security(HTTPBearer(auto_error=False))], responses=refusals.DOCUMENTED)
    protected.include_router(operations.metrics_router)
    protected.include_router(agents.router, prefix="/api")
    for noun in (conversations, jobs, runs, feedback, proposals, users, memory):
        protected.include_router(noun.router, prefix="/api/agents/{agent}")
    app.include_router(operations.health_router)
    app.include_router(protected)
    return app
