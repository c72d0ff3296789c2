"""Makes one model call for the curator or a job: its deadline, retries, fallback and metering."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Protocol

import tenacity

from memcurator.agents.models import prices, providers
from memcurator.agents.models.endpoint import Endpoint, Usage
from memcurator.agents.models.errors import AnswerCut, ContextOverflow, ModelOutage, Refused
from memcurator.agents.models.failures import RequestFailed, TimedOut, explaining
from memcurator.agents.models.providers import Provider, Reply
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import shorten, tokens
from memcurator.storage.base.tracing import span

_ATTEMPTS = 4
_ATTEMPTS_AFTER_TIMEOUT = 2
_LONGEST_WAIT_S = 120
_BACKOFF = tenacity.wait_exponential(multiplier=0.5) + tenacity.wait_random(0, 0.25)
_SMALLEST_WINDOW = 1000
"""No server cuts a request to fewer tokens. A lower count is of something else, such as the uncached part."""

sleep = asyncio.sleep


@dataclass(frozen=True)
class Request:
    """What to ask a provider, with estimates of its size."""

    send: Callable[[Provider], Awaitable[Reply]]
    message_tokens: int = 0
    tool_tokens: int = 0
    """Of the tools' descriptions. Each provider counts these in its own way."""
    screen: Callable[[Reply], Reply] = lambda reply: reply
    """Changes a reply before anything of it is recorded, or raises a CuratorError to refuse it."""

    @property
    def size(self) -> int:
        return self.message_tokens + self.tool_tokens


@dataclass(frozen=True)
class Attempt:
    """One request that was sent, with its reply or why there is none to use."""

    endpoint: Endpoint
    seconds: float
    usage: Usage
    reply: Reply | None
    error: CuratorError | None


class Account(Protocol):
    """Where the attempts of one call are counted."""

    async def admit(self, size: int) -> None:
        """Wait until a request of about `size` tokens may be sent, or raise LimitReached."""

    async def record(self, attempt: Attempt) -> None: ...


class Caller:
    """The connections of one curation or one run of a job. Use it in one event loop, and close it."""

    def __init__(self) -> None:
        self._providers: dict[Endpoint, Provider] = {}
        self._down: set[Endpoint] = set()

    async def call(self, endpoint: Endpoint, request: Request, account: Account) -> Reply:
        """Return a whole reply to a request, or raise a CuratorError that says why not.

        After one outage, this and all later calls go to the endpoint's fallback, if it has one.
        """
        if not endpoint.fallback:
            return await self._with_retries(endpoint, request, account, _ATTEMPTS)
        if endpoint not in self._down:
            try:
                return await self._with_retries(endpoint, request, account, attempts=1)
            except ModelOutage:
                self._down.add(endpoint)
        return await self._with_retries(endpoint.fallback, request, account, _ATTEMPTS)

    async def aclose(self) -> None:
        for provider in self._providers.values():
            await provider.aclose()

    async def _with_retries(self, endpoint: Endpoint, request: Request, account: Account, attempts: int) -> Reply:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_is_transient),
            stop=lambda state: state.attempt_number >= attempts or _has_timed_out_again(state),
            wait=_wait,
            sleep=sleep,
            reraise=True,
        )
        return await retrying(self._attempt, endpoint, request, account)

    async def _attempt(self, endpoint: Endpoint, request: Request, account: Account) -> Reply:
        """Send a request once, within its deadline, and record what came of it."""
        if endpoint not in self._providers:
            self._providers[endpoint] = providers.connect(endpoint)
        await account.admit(request.size)
        began = time.monotonic()
        try:
            with explaining(endpoint), span("model.call", model=endpoint.model, tokens=request.size):
                reply = await _within(endpoint.timeout, request.send(self._providers[endpoint]))
        except CuratorError as failure:
            await account.record(Attempt(endpoint, time.monotonic() - began, Usage(), None, failure))
            raise
        usage = _usage(reply, endpoint, request.size)
        try:
            reply = request.screen(reply)
            error = _fault(reply, endpoint, request.message_tokens)
        except CuratorError as refusal:
            error = refusal
        await account.record(Attempt(endpoint, time.monotonic() - began, usage, reply, error))
        if error:
            raise error
        return reply


async def _within(seconds: float, reply: Awaitable[Reply]) -> Reply:
    """Await a reply until its deadline. The HTTP client's own timeout starts anew with every byte."""
    try:
        return await asyncio.wait_for(reply, seconds)
    except TimeoutError:
        raise TimedOut from None


def _fault(reply: Reply, endpoint: Endpoint, size: int) -> CuratorError | None:
    """Return why a reply cannot be used, if it cannot."""
    if reply.ending == "refused":
        said = f": {shorten(reply.text, 200).rstrip('.')}" if reply.text.strip() else ""
        return Refused(f"The model {endpoint.label!r} or its content filter refused to answer{said}.")
    if _SMALLEST_WINDOW <= reply.input_tokens < size // 2:
        return ContextOverflow(
            f"{endpoint.address} read only {reply.input_tokens:,} of about {size:,} tokens. "
            "Lower MEMCURATOR_MODEL_CONTEXT, or give the server a larger context."
        )
    if reply.ending == "cut":
        return AnswerCut(
            f"The answer of the model {endpoint.label!r} was cut off at its limit on output. "
            "Raise that limit on the server, or lower MEMCURATOR_REASONING_EFFORT."
        )
    return None


def _usage(reply: Reply, endpoint: Endpoint, size: int) -> Usage:
    """Return what a reply spent. Where the provider did not count, the tokens are estimated."""
    written = reply.text + str(reply.message.tool_calls if reply.message and reply.message.tool_calls else "")
    counted = replace(
        reply, input_tokens=reply.input_tokens or size, output_tokens=reply.output_tokens or tokens(written)
    )
    return Usage(1, counted.input_tokens, counted.output_tokens, prices.cost(endpoint, counted))


def _is_transient(error: BaseException) -> bool:
    failure = error.__cause__
    return isinstance(failure, RequestFailed) and failure.is_outage and failure.retry_after <= _LONGEST_WAIT_S


def _failure(state: tenacity.RetryCallState) -> RequestFailed:
    """Return the failed request behind the error that is to be retried."""
    error = state.outcome.exception() if state.outcome else None
    assert error and isinstance(error.__cause__, RequestFailed)
    return error.__cause__


def _wait(state: tenacity.RetryCallState) -> float:
    return _failure(state).retry_after or _BACKOFF(state)


def _has_timed_out_again(state: tenacity.RetryCallState) -> bool:
    return isinstance(_failure(state), TimedOut) and state.attempt_number >= _ATTEMPTS_AFTER_TIMEOUT
