"""The ASGI application."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Security
from fastapi.security import HTTPBearer

from memcurator.daemon.actions.tokens import default_token
from memcurator.daemon.settings import Settings
from memcurator.daemon.web import operations, refusals
from memcurator.daemon.web.api import agents, conversations, jobs, memory, proposals, runs
from memcurator.daemon.web.auth.keys import Keys
from memcurator.daemon.web.auth.middleware import Gate
from memcurator.daemon.web.pages.app import create_pages
from memcurator.daemon.web.service import Service
from memcurator.storage.database.connection import Database


def create_app(settings: Settings, db: Database, *, is_ready: Callable[[], bool], wake: Callable[[], None]) -> FastAPI:
    """`wake` is called after a transaction that queued a job has committed."""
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
    keys = Keys(db, token)
    app.add_middleware(Gate, keys=keys, pages=create_pages(service, keys))
    refusals.install(app)

    # The gate checks the token. This only says so in the OpenAPI document.
    closed = APIRouter(dependencies=[Security(HTTPBearer(auto_error=False))], responses=refusals.DOCUMENTED)
    closed.include_router(operations.measures)
    closed.include_router(agents.router, prefix="/api")
    for noun in (conversations, jobs, runs, proposals, memory):
        closed.include_router(noun.router, prefix="/api/agents/{agent}")
    app.include_router(operations.probes)
    app.include_router(closed)
    return app
