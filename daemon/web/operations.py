"""What supervisors and monitors ask for."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from memcurator.daemon.telemetry import metrics
from memcurator.daemon.web.auth.callers import TheCaller
from memcurator.daemon.web.refusals import DOCUMENTED
from memcurator.daemon.web.service import TheService

probes = APIRouter(tags=["operations"])
measures = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@probes.get("/healthz")
async def get_health() -> Health:
    """The process answers, even while every thread waits for the database."""
    return Health()


@probes.get("/readyz", responses={503: DOCUMENTED[503]})
def get_readiness(service: TheService) -> Health:
    """The daemon takes work."""
    if not service.is_ready():
        raise HTTPException(503, "The daemon is starting, stopping, or cut off from its database. See its log.")
    return Health()


@measures.get("/metrics", response_class=PlainTextResponse)
def get_metrics(caller: TheCaller, service: TheService) -> Response:
    """For Prometheus. Needs a token of any role that is not limited to some agents."""
    if caller.agents:
        raise HTTPException(403, "The metrics name every agent. Use a token that is not limited to some.")
    return Response(metrics.exposition(service.db), media_type=CONTENT_TYPE_LATEST)
