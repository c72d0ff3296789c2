"""Every error in one JSON shape. None repeats a value from the request's body."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse, Response

from memcurator.daemon.telemetry.logs import log
from memcurator.storage.base.errors import CuratorError, NotFound, TransientError

A_BUG = "This is a bug in memcurator. Report it with the `request_crashed` line of the daemon's log."
_CODES = {
    400: "invalid",
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "wrong_method",
    409: "conflict",
    413: "too_large",
    422: "invalid",
    429: "too_many_requests",
    500: "internal",
    503: "unavailable",
}
# For what the framework refuses by itself, with no more than the status's name.
_ADVICE = {
    400: "The body cannot be parsed. Send JSON in UTF-8, without very long numbers or very deep nesting.",
    404: "There is no such route. See `GET /api/openapi.json`.",
    405: "This route does not take that method. See `GET /api/openapi.json`.",
    413: "The body is over 16 MiB. Send the conversation in parts, through its `/turns` route.",
}
_ROUTES_FOR_COMMANDS = {
    r"`memcurator proposals list --all`": "`GET /api/agents/{agent}/proposals?status=STATUS`",
    r"`memcurator (proposals|jobs|conversations) list`": r"`GET /api/agents/{agent}/\1`",
    r"`memcurator proposals show (\d+)`": r"`GET /api/agents/{agent}/proposals/\1`",
    r"Run `memcurator revert (\d+)`": r"Send `POST /api/agents/{agent}/proposals/\1/revert`",
}


class Refusal(BaseModel):
    error: str = Field(description="A stable word for the kind of error.", examples=["not_found"])
    message: str = Field(description="The cause and the next step, for a person.")


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "The request was refused."},
    503: {"model": Refusal, "description": "The same request may succeed later."},
}


def install(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, CuratorError):
        app.add_exception_handler(kind, answer)


async def answer(connection: HTTPConnection, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=status):
            is_bare = status in (400, 413) or error.detail == HTTPStatus(status).phrase
            return _refusal(status, _ADVICE.get(status, error.detail) if is_bare else error.detail, error.headers)
        case RequestValidationError():
            return _refusal(422, _first_fault(error))
        case CuratorError():
            return _refusal(status_of(error), _for_a_client(str(error), connection.path_params.get("agent", "AGENT")))
        case ClientDisconnect():
            return _refusal(400, "The body broke off. Send it again.")
    log.error("request_crashed", exc_info=error)
    return _refusal(500, A_BUG)


def status_of(error: CuratorError) -> int:
    return 404 if isinstance(error, NotFound) else 503 if isinstance(error, TransientError) else 409


def _refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    body = Refusal(error=_CODES.get(status, "refused"), message=message.encode(errors="replace").decode())
    return JSONResponse(body.model_dump(), status, {"Retry-After": "5"} if status == 503 else headers)


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"The body is not JSON, from character {fault['loc'][-1]}. Correct it."
    if tuple(fault["loc"]) == ("body",) and not isinstance(error.body, dict):
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    # The name of an unknown field is the client's text too.
    place = ".".join(part if re.fullmatch(r"[\w-]{1,24}", part, re.ASCII) else "…" for part in map(str, fault["loc"]))
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}. See `GET /api/openapi.json`."


def _for_a_client(message: str, agent: str) -> str:
    for command, route in _ROUTES_FOR_COMMANDS.items():
        message = re.sub(command, route, message)
    return message.replace("/api/agents/{agent}/", f"/api/agents/{agent}/")
