"""What the daemon hands to every route."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import without
from memcurator.storage.database.connection import Database


@dataclass(frozen=True)
class Service:
    settings: Settings
    db: Database
    secrets: frozenset[str] = field(repr=False)
    """Values to redact from all that is posted."""
    is_ready: Callable[[], bool]
    wake: Callable[[], None]

    def check_wording(self, text: str | None) -> None:
        if text and without(text, self.secrets) != text:
            raise CuratorError("The new text holds one of the daemon's secrets. Name a variable that holds it instead.")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
