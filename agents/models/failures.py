"""Interprets an endpoint's errors: whether to try again, and what to tell the person."""

import os
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import openai

from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import ModelError, ModelOutage
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten

LONGEST_WAIT_S = 120
_OVERFLOW = re.compile(
    r"context[ _](?:length|window|size)|prompt is too long|too many tokens|input.{0,20}too long", re.I
)
_QUOTA = re.compile(r"insufficient[ _](?:quota|balance|credits?)|current quota|credit balance|billing_", re.I)
_FORMAT = re.compile(r"response_format|json_schema|tool_choice|\btools?\b|function.call|structured.output", re.I)
_NO_MODEL = re.compile(r"model_not_found|(?:unknown|invalid|no such) model|model.{0,80}(?:not found|not exist)", re.I)


def is_overflow(error: BaseException) -> bool:
    """Return whether the error says that the request is too long for the model."""
    return isinstance(error, openai.APIError) and (_status(error) == 413 or bool(_OVERFLOW.search(error.message)))


def refuses_format(error: BaseException) -> bool:
    """Return whether the server refused this way of asking for JSON, so that another may work.

    Most servers refuse with status 400 or 422, but llama-cpp-python does so with 500.
    """
    said = str(error)
    if is_overflow(error) or _NO_MODEL.search(said) or _QUOTA.search(said):
        return False
    return _status(error) in (400, 422) or (_status(error) in (404, 500, 501) and bool(_FORMAT.search(said)))


def is_transient(error: BaseException) -> bool:
    """Return whether the error is an outage that should end soon enough to wait and retry."""
    return _is_outage(error) and retry_after(error) <= LONGEST_WAIT_S


def _is_outage(error: BaseException) -> bool:
    if is_overflow(error) or refuses_format(error) or _QUOTA.search(str(error)):
        return False
    return isinstance(error, openai.APIConnectionError) or _status(error) in (408, 409, 429) or _status(error) >= 500


def retry_after(error: BaseException | None) -> float:
    """Return the seconds that the server asked us to wait, or 0."""
    value = error.response.headers.get("retry-after", "") if isinstance(error, openai.APIStatusError) else ""
    if re.fullmatch(r"\d+(?:\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0.0


def proxy_variable(endpoint: Endpoint) -> str | None:
    """Return the name of the environment variable that sends this endpoint's requests through a proxy."""
    url = urlsplit(endpoint.base_url)
    names = (name for stem in (f"{url.scheme}_proxy", "all_proxy") for name in (stem, stem.upper()))
    if proxy_bypass(url.hostname or ""):
        return None
    return next((name for name in names if os.environ.get(name)), None)


def explain(error: BaseException, endpoint: Endpoint) -> ModelError:
    """Turn a client error into a ModelError that names the cause and the next step, without the API key."""
    kind = ModelOutage if _is_outage(error) else ModelError
    return kind(redact(_explanation(error, endpoint), filter(None, [endpoint.api_key])))


def _explanation(error: BaseException, endpoint: Endpoint) -> str:
    where = endpoint.address
    status = _status(error)
    proxy = proxy_variable(endpoint)
    names = endpoint.names
    body = getattr(error, "body", None)
    said = shorten(str(body.get("message", body) if isinstance(body, dict) else body or error), 200).rstrip(".")
    if proxy and (isinstance(error, openai.APIConnectionError) or status in (407, 502)):
        advice = "Unset it, or add the host to NO_PROXY."
        if isinstance(error, openai.APITimeoutError):
            advice += " If the model is only slow, raise MEMCURATOR_MODEL_TIMEOUT."
        return f"Cannot reach {where} through the proxy in {proxy}. {advice}"
    if isinstance(error, openai.APITimeoutError):
        return f"{where} timed out after {endpoint.timeout:g} s. Check the server, or raise MEMCURATOR_MODEL_TIMEOUT."
    if isinstance(error, openai.APIConnectionError):
        cause = shorten(str(error.__cause__ or error), 120).rstrip(".")
        return f"Cannot connect to {where}: {cause}. Check {names.base_url}, and that the server runs."
    if status == 402 or _QUOTA.search(str(error)):
        return f"The quota at {where} is used up. Add credit, or unset MEMCURATOR_MODEL to use the built-in engine."
    if status == 401:
        return f"{where} refused the API key (401). {'Check' if endpoint.api_key else 'Set'} {names.api_key}."
    if _NO_MODEL.search(str(error)):
        return f"{where} does not know the model {endpoint.model!r}. Check {names.model}."
    if status == 403:
        return f"{where} denied access (403): {said}. Check {names.api_key} and {names.model}."
    if status == 429:
        return f"{where} is limiting requests (429). Try again later, or lower MEMCURATOR_MODEL_CONCURRENCY."
    if status >= 500:
        return f"{where} failed with status {status}: {said}. Try again later."
    if status in (0, 404, 405) or said.startswith("<"):
        reply = f"status {status}" if status else "a web page (HTML) or other text"
        return f"{where} answered with {reply}, not a chat completion. Check {names.base_url}; it usually ends in /v1."
    return f"{where} refused the request ({status}): {said}. Check {names.model} and {names.base_url}."


def _status(error: BaseException) -> int:
    return error.status_code if isinstance(error, openai.APIStatusError) else 0
