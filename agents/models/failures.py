"""Interprets a failed request: whether to try again, and what to tell the person."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import ContextOverflow, ModelError, ModelOutage, Refused
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten

_OVERFLOW = (
    r"context[ _](?:length|window|size)|prompt is too long|too many tokens|input.{0,20}too long"
    r"|input tokens?.{0,30}exceed"
)
_FILTER = (
    r"content_filter|content[ _](?:management )?policy|invalid_prompt|data_?inspection|content exists risk|was flagged"
)
_QUOTA = r"insufficient[ _](?:quota|balance|credits?)|current quota|credit balance|billing_"
_FORMAT = r"response_format|json_schema|tool_choice|\btools?\b|function.call|structured.output"
_NO_MODEL = (
    r"model_not_found|DeploymentNotFound|(?:unknown|invalid|no such) model|model.{0,80}(?:not found|not exist)|^model: "
)
_BAD_KEY = r"API key not valid"


@dataclass(eq=False)
class RequestFailed(Exception):
    """One request failed, at any provider. `status` is the HTTP status, or the one that the failure amounts to."""

    message: str = ""
    status: int = 0
    code: str = ""
    retry_after: float = 0
    """The seconds that the server asked us to wait."""

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.message} {self.code}", re.IGNORECASE))

    @property
    def is_overflow(self) -> bool:
        """Whether the request is too long for the model. A limit on tokens per minute has similar words."""
        return self.status == 413 or (self.status != 429 and self.says(_OVERFLOW))

    @property
    def is_filtered(self) -> bool:
        return self.status < 500 and self.says(_FILTER)

    @property
    def is_quota(self) -> bool:
        """Whether the account has no credit left. Google words a limit per minute alike, and says when to retry."""
        return self.status == 402 or (self.says(_QUOTA) and not self.retry_after)

    @property
    def needs_responses_api(self) -> bool:
        return self.status in (400, 404) and self.says(r"/responses|responses api|chatCompletion operation does not")

    @property
    def refuses_format(self) -> bool:
        """Whether the server refused this way of asking for JSON, so that another may work.

        Most servers refuse with status 400 or 422, but llama-cpp-python does so with 500.
        """
        if self.is_overflow or self.is_filtered or self.is_quota or self.says(_NO_MODEL) or self.says(_BAD_KEY):
            return False
        return self.status in (400, 422) or (self.status in (404, 500, 501) and self.says(_FORMAT))

    @property
    def refuses_stream(self) -> bool:
        """Whether the server may have refused only because a stream was asked for."""
        if self.needs_responses_api:
            return False
        return self.refuses_format or (self.status in (403, 404, 405, 500, 501) and self.says(r"(?<![a-z])(un)?stream"))

    @property
    def is_outage(self) -> bool:
        """Whether the endpoint is down or overloaded, so that the same request may work later."""
        if self.is_overflow or self.is_quota or self.refuses_format:
            return False
        return isinstance(self, NoConnection) or self.status in (408, 409, 429) or self.status >= 500


class NoConnection(RequestFailed):
    """No response came."""


class TimedOut(NoConnection):
    """The whole reply did not come in time."""


class BadReply(RequestFailed):
    """The endpoint reported success, but sent something other than what was asked for."""


@contextmanager
def explaining(endpoint: Endpoint) -> Iterator[None]:
    """Raise what `explain` makes of a failed request, with that request as its cause."""
    try:
        yield
    except RequestFailed as failure:
        raise explain(failure, endpoint) from failure


def explain(error: RequestFailed, endpoint: Endpoint) -> CuratorError:
    """Turn a failed request into an error that names the cause and the next step, without the API key."""
    if error.is_overflow:
        return ContextOverflow("The request is too long. Lower MEMCURATOR_MODEL_CONTEXT.")
    secrets = [*filter(None, [endpoint.api_key]), *endpoint.secret_headers]
    said = shorten(redact(error.message, secrets), 200).rstrip(".")
    if error.is_filtered:
        return Refused(f"The content filter at {endpoint.address} refused the request: {said}.")
    kind = ModelOutage if error.is_outage else ModelError
    explanation = _harness_explanation if endpoint.is_harness else _explanation
    return kind(explanation(error, said, endpoint))


def _harness_explanation(error: RequestFailed, said: str, endpoint: Endpoint) -> str:
    harness = endpoint.address
    if isinstance(error, TimedOut):
        return f"{harness} gave no answer in {endpoint.timeout:g} s. Check it, or raise MEMCURATOR_MODEL_TIMEOUT."
    if error.is_outage:
        return f"{harness} cannot reach its model: {said}. Try again later."
    if endpoint.model and (error.status == 404 or error.says(_NO_MODEL)):
        return f"{harness} does not know the model {endpoint.model!r}. Check {endpoint.names.model}, or unset it."
    return f"{harness} failed: {said}. Start it yourself, and check that it answers."


def _proxy_variable(endpoint: Endpoint) -> str | None:
    """Return the name of the environment variable that sends this endpoint's requests through a proxy."""
    url = urlsplit(endpoint.base_url)
    names = (name for stem in (f"{url.scheme}_proxy", "all_proxy") for name in (stem, stem.upper()))
    if not url.hostname or proxy_bypass(url.hostname):
        return None
    return next((name for name in names if os.environ.get(name)), None)


def _explanation(error: RequestFailed, said: str, endpoint: Endpoint) -> str:
    where = endpoint.address
    status = error.status
    proxy = _proxy_variable(endpoint)
    names = endpoint.names
    if proxy and (isinstance(error, NoConnection) or status in (407, 502)):
        advice = "Unset it, or add the host to NO_PROXY."
        if isinstance(error, TimedOut):
            advice += " If the model is only slow, raise MEMCURATOR_MODEL_TIMEOUT."
        return f"Cannot reach {where} through the proxy in {proxy}. {advice}"
    if isinstance(error, TimedOut):
        return f"{where} timed out after {endpoint.timeout:g} s. Check the server, or raise MEMCURATOR_MODEL_TIMEOUT."
    if isinstance(error, NoConnection):
        return f"Cannot connect to {where}: {said}. Check {names.base_url}, and that the server runs."
    if error.is_quota:
        return f"The quota at {where} is used up. Add credit, or unset MEMCURATOR_MODEL to use the built-in engine."
    if status == 401 or error.says(_BAD_KEY):
        return f"{where} refused the API key ({status}). {'Check' if endpoint.api_key else 'Set'} {names.api_key}."
    if error.says(_NO_MODEL):
        return f"{where} does not know the model {endpoint.model!r}. Check {names.model}."
    if error.says("thought_signature") and endpoint.provider != "google":
        return f"{where} needs the model's thought signatures back. Use its own API: set MEMCURATOR_PROVIDER=google."
    if status == 403:
        return f"{where} denied access (403): {said}. Check {names.api_key} and {names.model}."
    if status == 429:
        return f"{where} is limiting requests (429). Try again later, or lower MEMCURATOR_MODEL_CONCURRENCY."
    if status >= 500:
        return f"{where} failed with status {status}: {said}. Try again later."
    if status in (0, 404, 405) or said.startswith("<"):
        reply = f"status {status}" if status else "a web page (HTML) or other text"
        hint = "; it usually ends in /v1" if endpoint.provider == "openai" else ""
        return f"{where} answered with {reply}, not a chat completion. Check {names.base_url}{hint}."
    return f"{where} refused the request ({status}): {said}. Check {names.model} and {names.base_url}."
