"""The HTTP clients that every API provider uses. They turn each failure of an endpoint into `RequestFailed`."""

import json
import os
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2

from memcurator.agents.models.endpoint import PROVIDERS, Endpoint
from memcurator.agents.models.errors import ModelError
from memcurator.agents.models.failures import BadReply, NoConnection, RequestFailed, TimedOut
from memcurator.agents.models.streams import Stream, stream_for
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten

Check = Callable[[Any], None]
"""Raises ValueError for a body that is not the reply which was asked for."""
_Client = TypeVar("_Client", bound=httpx2.Client | httpx2.AsyncClient)
_LISTENER: ContextVar[Callable[[Stream], None] | None] = ContextVar("listener", default=None)
_STREAMED = "memcurator.streamed"

# The status that an error inside a successful response stands for, where its code is a word.
_STATUS_OF_CODE = {
    "rate.?limit|resource_exhausted": 429,
    "overloaded|unavailable|server_error|timeout": 503,
    "auth|api_key": 401,
}


def client(endpoint: Endpoint, check: Check) -> httpx2.Client:
    """Make a client for an endpoint. The caller closes it."""
    return _client(httpx2.Client, endpoint, partial(_inspect, check))


def async_client(endpoint: Endpoint, check: Check) -> httpx2.AsyncClient:
    """Make an asynchronous client for an endpoint. The caller closes it."""

    async def inspect(response: httpx2.Response) -> None:
        if not _is_stream(response):
            await response.aread()
            _inspect(check, response)

    made = _client(_StreamingClient, endpoint, inspect)
    made.check = check
    return made


@contextmanager
def streaming_to(listener: Callable[[Stream], None]) -> Iterator[None]:
    """Ask for a stream in the requests made here, and show it to `listener` after each event."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


class _StreamingClient(httpx2.AsyncClient):
    """Streams a reply where somebody listens, and gives its caller the whole reply all the same."""

    check: Check
    _was_refused = False

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        listener = _LISTENER.get()
        if not listener or self._was_refused or not (stream := stream_for(request.url)):
            return await super().send(request, **options)
        unread: dict[str, Any] = options | {"stream": True}
        try:
            response = await super().send(_asking_for(stream, request), **unread)
        except RequestFailed as failure:
            if not failure.refuses_stream:
                raise
            response = await super().send(request, **options)
            self._was_refused = True
        if not _is_stream(response):
            return response
        async with aclosing(response):
            body = json.dumps(await _joined(response, stream, listener))
        whole = httpx2.Response(200, text=body, headers={"Content-Type": "application/json"}, request=request)
        _inspect(self.check, whole)
        return whole


@contextmanager
def raising_failures() -> Iterator[None]:
    """Raise the `RequestFailed` behind an SDK's error. Any other error is a bug, and passes as itself."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, RequestFailed):
                raise cause from None
            if isinstance(cause, httpx2.TimeoutException):
                raise TimedOut from error
            if isinstance(cause, httpx2.RequestError | ssl.SSLError):
                raise NoConnection(str(cause) or type(cause).__name__) from error
            cause = cause.__cause__
        raise


def _asking_for(stream: Stream, request: httpx2.Request) -> httpx2.Request:
    """Return a copy of a request that asks for a stream."""
    url, body = stream.request(request.url, json.loads(request.content))
    headers = request.headers.copy()
    headers.pop("Content-Length", None)
    extensions = {**request.extensions, _STREAMED: True}
    return httpx2.Request(request.method, url, headers=headers, json=body, extensions=extensions)


def _is_stream(response: httpx2.Response) -> bool:
    """Say whether a stream was asked for and has begun. Some servers send the whole reply in its place."""
    is_events = response.headers.get("Content-Type", "").lower().startswith("text/event-stream")
    return response.is_success and is_events and _STREAMED in response.request.extensions


async def _joined(response: httpx2.Response, stream: Stream, listener: Callable[[Stream], None]) -> Any:
    """Read a stream to its end, and return the whole reply, or the first event that reports an error."""
    async for event in httpx2.EventSource(response, max_event_size=None):
        if event.data.strip() == "[DONE]":
            break
        if not event.data.strip():
            continue
        with _expecting_shape():
            data = json.loads(event.data)
            if _error_in(data):
                return data
            stream.add(data)
        listener(stream)
    else:
        if not stream.has_ended:
            raise NoConnection("its reply broke off")
    with _expecting_shape():
        return stream.whole()


@contextmanager
def _expecting_shape() -> Iterator[None]:
    """Turn the errors of reading JSON that has another shape than its API's into BadReply."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as fault:
        raise BadReply from fault


def _client(kind: type[_Client], endpoint: Endpoint, inspect: Callable[[httpx2.Response], Any]) -> _Client:
    names = endpoint.names
    if not endpoint.api_key and endpoint.base_url == PROVIDERS[endpoint.provider].default_url:
        raise ModelError(
            f"{names.model} is set without a key. Set {names.api_key}, or {names.base_url} for a local server."
        )
    try:
        (urlsplit(endpoint.base_url).hostname or "").encode("idna")
    except UnicodeError:
        raise ModelError(f"{endpoint.address} has no valid host name. Check {names.base_url}.") from None
    if endpoint.api_key and not endpoint.api_key.isascii():
        raise ModelError(f"The API key holds a character that is not ASCII. Check {names.api_key}.")
    try:
        context = _tls(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        hooks = {"response": [inspect]}
        return kind(verify=context, timeout=endpoint.timeout, follow_redirects=True, event_hooks=hooks)
    except Exception as error:  # The HTTP client parses the proxy variables here, with errors of its own types.
        suspects = ", ".join(name for name in os.environ if name.lower().endswith("_proxy")) or "SSL_CERT_FILE"
        raise ModelError(
            f"Cannot set up a connection: {shorten(redact(str(error)), 160)}. Check or unset {suspects}."
        ) from error


@cache
def _tls(*_: str | None) -> ssl.SSLContext:
    """Return the TLS context, cached by the certificate variables. Making one takes longer than a short job."""
    return httpx2.create_ssl_context()


def _inspect(check: Check, response: httpx2.Response) -> None:
    """Raise RequestFailed for a response that reports an error, or lacks the expected shape."""
    if response.has_redirect_location:
        return
    try:
        body = json.loads(response.read())
    except (ValueError, RecursionError):
        body = None
    error = _error_in(body)
    if error or not response.is_success:
        details = error if isinstance(error, dict) else {}
        message = str(details.get("message") or error or response.text)
        code = " ".join(str(details[name]) for name in ("code", "type", "status") if details.get(name))
        status = _status_of(code) if response.is_success else response.status_code
        raise RequestFailed(message, status, code, _retry_after(response))
    try:
        check(body)
    except ValueError as fault:
        raise BadReply from fault


def _error_in(body: Any) -> Any:
    """Return the error that a body reports. Gateways also put one in a successful response, or in its first choice."""
    match body:
        case {"error": error} | [{"error": error}] | {"choices": [{"error": error}, *_]} if error:
            return error
    return None


def _status_of(code: str) -> int:
    if number := re.search(r"\b[45]\d\d\b", code):
        return int(number[0])
    return next((status for words, status in _STATUS_OF_CODE.items() if re.search(words, code, re.IGNORECASE)), 400)


def _retry_after(response: httpx2.Response) -> float:
    """Return the seconds that the server asks us to wait, or 0. Google says it in the body."""
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', response.text)
    value = response.headers.get("retry-after") or (in_body[1] if in_body else "")
    if re.fullmatch(r"\d+(?:\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0.0
