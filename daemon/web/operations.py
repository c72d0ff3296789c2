"""The routes for supervisors and monitors: health, readiness and metrics."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from memcurator.daemon.telemetry import metrics
from memcurator.daemon.web.auth.callers import TheCaller
from memcurator.daemon.web.refusals import DOCUMENTED
from memcurator.daemon.web.service import TheService

health_router = APIRouter(tags=["operations"])
metrics_router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@health_router.get("/healthz")
async def get_health() -> Health:
    """Say that the process is alive. This answers even while every thread waits for the database."""
    return Health()


@health_router.get("/readyz", responses={503: DOCUMENTED[503]})
def get_readiness(service: TheService) -> Health:
    """Say whether the daemon takes work."""
    if not service.is_ready():
        raise HTTPException(503, "The daemon is starting, stopping, or cut off from its database. See its log.")
    return Health()


@metrics_router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(caller: TheCaller, service: TheService) -> Response:
    """Get the metrics, for Prometheus. Needs a token of any role that is not limited to some agents."""
    if caller.agents:
        raise HTTPException(403, "The metrics name every agent. Use a token that is not limited to some.")
    return Response(metrics.exposition(service.db), media_type=CONTENT_TYPE_LATEST)
