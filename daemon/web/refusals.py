"""Turns every error of the API into one JSON shape. No message repeats a value from the request's body."""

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
from memcurator.storage.base.errors import CuratorError, Invalid, NotFound, TooMany, TransientError
from memcurator.storage.base.hints import Hint, RetryJob, RevertFirst, SeeList, SeeProposal, as_command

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
    """Return the response for an error. One that we did not expect is logged as a bug."""
    match error:
        case HTTPException(status_code=status):
            is_bare = status in (400, 413) or error.detail == HTTPStatus(status).phrase
            return _refusal(status, _ADVICE.get(status, error.detail) if is_bare else error.detail, error.headers)
        case RequestValidationError():
            return _refusal(422, _first_problem(error))
        case CuratorError():
            agent = connection.path_params.get("agent", "AGENT")
            hints = (_as_request(hint, agent) for hint in error.hints)
            return _refusal(status_of(error), " ".join([error.message, *hints]))
        case ClientDisconnect():
            return _refusal(400, "The body broke off. Send it again.")
    log.error("request_crashed", exc_info=error)
    return _refusal(500, A_BUG)


def status_of(error: CuratorError) -> int:
    if isinstance(error, NotFound):
        return 404
    if isinstance(error, Invalid):
        return 422
    if isinstance(error, TooMany):
        return 429
    return 503 if isinstance(error, TransientError) else 409


def _refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    body = Refusal(error=_CODES.get(status, "refused"), message=message.encode(errors="replace").decode())
    if status in (429, 503) and not headers:
        headers = {"Retry-After": "5"}
    return JSONResponse(body.model_dump(), status, headers)


def _first_problem(error: RequestValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "json_invalid":
        return f"The body is not JSON, from character {problem['loc'][-1]}. Correct it."
    if tuple(problem["loc"]) == ("body",) and not isinstance(error.body, dict):
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    # The name of an unknown field is the client's text too.
    place = ".".join(part if re.fullmatch(r"[\w-]{1,24}", part, re.ASCII) else "…" for part in map(str, problem["loc"]))
    return f"{place}: {problem['msg'].removeprefix('Value error, ')}. See `GET /api/openapi.json`."


def _as_request(hint: Hint, agent: str) -> str:
    """Word a hint for a client of the API. A step that has no route is worded as a command."""
    base = f"/api/agents/{agent}"
    match hint:
        case SeeList("agents"):
            return "See `GET /api/agents`."
        case SeeList("all proposals"):
            return f"See `GET {base}/proposals?status=STATUS`."
        case SeeList("proposals" | "jobs" | "conversations" | "preferences" as listing):
            return f"See `GET {base}/{listing}`."
        case SeeProposal(proposal_id):
            return f"See `GET {base}/proposals/{proposal_id}`."
        case RevertFirst(proposal_id):
            return f"Send `POST {base}/proposals/{proposal_id}/revert` first."
        case RetryJob(job_id):
            return f"Then send `POST {base}/jobs/{job_id}/retry`."
        case _:
            return as_command(hint)
