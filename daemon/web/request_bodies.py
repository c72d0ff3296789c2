"""What all POST routes share: a strict body, text that both databases can store, and the idempotency key."""

import hashlib
from typing import Annotated

from fastapi import Depends, Header, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from memcurator.daemon.web.auth.callers import TheCaller
from memcurator.storage.access.idempotency import Key
from memcurator.storage.base.text import storable


class Body(BaseModel):
    """A request body that refuses unknown fields. Ignoring a misspelt `seen` or `finished` would do the wrong thing."""

    model_config = ConfigDict(extra="forbid")


def _storable(value: object) -> object:
    return storable(value) if isinstance(value, str) else value


Label = Annotated[str, Field(min_length=1, max_length=200), BeforeValidator(_storable)]
Text = Annotated[str, Field(max_length=100_000), BeforeValidator(_storable)]
Words = Annotated[str, Field(max_length=100_000, pattern=r"\S"), BeforeValidator(_storable)]


async def _key(
    request: Request,
    caller: TheCaller,
    idempotency_key: Annotated[
        str | None, Header(min_length=1, max_length=255, description="Makes it safe to send the request again.")
    ] = None,
) -> Key | None:
    if idempotency_key is None:
        return None
    body = hashlib.sha256(await request.body()).hexdigest()
    return Key.of(caller.identity, idempotency_key, request.scope["path"], str(request.query_params), body)


TheKey = Annotated[Key | None, Depends(_key)]
