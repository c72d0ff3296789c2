"""The settings, the database and the callbacks that the daemon gives to every route."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from memcurator.daemon.settings import Settings
from memcurator.storage.database.connection import Database


@dataclass(frozen=True)
class Service:
    settings: Settings
    db: Database
    secrets: frozenset[str] = field(repr=False)
    """Values to redact from all that is posted."""
    is_ready: Callable[[], bool]
    wake: Callable[[], None]
    """Tells the queue to look for work now. Call it after the job has been committed."""


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
