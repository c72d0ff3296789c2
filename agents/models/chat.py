"""Gets typed answers for the curator from any provider, with a cache and a token limit."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from anyio.from_thread import BlockingPortal, start_blocking_portal
from pydantic import BaseModel, ValidationError

from memcurator.agents.models.answer_text import Shape, parse
from memcurator.agents.models.calls import Attempt, Caller, Request
from memcurator.agents.models.endpoint import Endpoint, ModelRole, Usage
from memcurator.agents.models.errors import BadAnswer, LimitReached, ModelError
from memcurator.agents.models.meter import Meter
from memcurator.agents.models.providers import Message
from memcurator.storage.base.text import digest, shorten, tokens
from memcurator.storage.usage.answers import AnswerCache

_SMALLEST_CONTEXT = 3000


class ChatModel:
    """The chat model of one curation. Threads may share it, and it counts the tokens that they spend. Close it."""

    def __init__(self, endpoint: Endpoint, answers: AnswerCache | None = None, meter: Meter | None = None) -> None:
        self.endpoint = endpoint
        self.answers = answers
        self.meter = meter
        self.usage = Usage()
        self.context = endpoint.context
        self._caller = Caller()
        self._reserved = 0
        self._failure: ModelError | None = None
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(endpoint.concurrency)
        self._closing = ExitStack()

    def ask(
        self,
        messages: Sequence[Message],
        shape: type[Shape],
        role: ModelRole = "default",
        *,
        share: float = 1.0,
        accept: Callable[[Shape], None] = lambda _: None,
    ) -> Shape:
        """Ask the model, and return its answer as a `shape`. A cached answer is used where there is one.

        An answer that cannot be used goes back to the model once; a second one raises BadAnswer. One that is cut or
        refused raises Unanswered. `accept` raises ValueError to refuse an answer that has the right shape. `share` is
        how much of the run's token limit may be spent by the end of this call.
        """
        endpoint = self.endpoint.for_role(role)
        key = digest(endpoint.model, endpoint.address, shape.__name__, messages)
        if self.answers and (stored := self.answers.get(key)):
            return shape.model_validate_json(stored)
        reply = self._complete(endpoint, messages, shape, share)
        try:
            answer = parse(reply, shape)
            accept(answer)
        except ValueError as error:
            complaint = (
                f"That is not the JSON that was asked for: {_describe_error(error)}. Answer again, with the JSON alone."
            )
            again = [*messages, ("assistant", shorten(reply, 2000) or "(nothing)"), ("user", complaint)]
            reply = self._complete(endpoint, again, shape, share)
            try:
                answer = parse(reply, shape)
                accept(answer)
            except ValueError as second:
                how = "--model NAME" if endpoint.is_harness else endpoint.names.model
                raise BadAnswer(
                    f"The model {endpoint.label!r} twice gave an answer that cannot be used "
                    f"({_describe_error(second)}). Try again, or choose a stronger one with {how}."
                ) from second
        if self.answers:
            self.answers.put({key: answer.model_dump_json()})
        return answer

    def set_aside(self, role: ModelRole, *subject: object) -> None:
        """Record that the model gives no answer about a subject, so that later runs do not pay to ask again."""
        if self.answers:
            self.answers.put({self._aside_key(role, subject): "set aside"})

    def is_set_aside(self, role: ModelRole, *subject: object) -> bool:
        """Say whether a subject was set aside. With another model, or other settings of it, none is."""
        return bool(self.answers and self.answers.get(self._aside_key(role, subject)))

    def close(self) -> None:
        self._closing.close()

    def narrow(self, tried: int) -> None:
        """Halve the size of later requests, after one that was sized for `tried` tokens was too long."""
        if tried // 2 < _SMALLEST_CONTEXT:
            raise ModelError(
                f"The model {self.endpoint.label!r} cannot read even a short request. "
                "Give the server a context of 8,192 tokens or more."
            )
        with self._lock:
            self.context = min(self.context, tried // 2)

    def _aside_key(self, role: ModelRole, subject: tuple[object, ...]) -> str:
        endpoint = self.endpoint.for_role(role)
        return digest(
            "set aside", endpoint.model, endpoint.address, endpoint.context, endpoint.reasoning_effort, subject
        )

    @cached_property
    def _portal(self) -> BlockingPortal:
        """The event loop in which the calls run. Closing it cancels those that are under way."""
        portal = self._closing.enter_context(start_blocking_portal())
        self._closing.callback(portal.call, portal.stop, True)
        self._closing.callback(portal.call, self._caller.aclose)
        return portal

    def _complete(self, endpoint: Endpoint, messages: Sequence[Message], shape: type[BaseModel], share: float) -> str:
        """Make one call within the token limit, and return the reply's text.

        Once the endpoint has failed, every later call raises the same error without a request.
        """
        size = sum(tokens(text) for _, text in messages)
        with self._lock:
            if self._failure:
                raise self._failure
            committed = self.usage.input_tokens + self.usage.output_tokens + self._reserved
            if committed + size > self.endpoint.token_limit * share:
                raise LimitReached(
                    f"Stopped at the limit of {self.endpoint.token_limit:,} tokens for one run. "
                    "Run `memcurator curate` again to go on, or raise MEMCURATOR_TOKEN_LIMIT."
                )
            self._reserved += size
            portal = self._portal
        request = Request(lambda provider: provider.answer(messages, shape), size)
        account = _Account(self.usage, self.meter, share)
        try:
            with self._slots:
                return portal.call(self._caller.call, endpoint, request, account).text
        except ModelError as error:
            self._failure = error
            raise
        finally:
            with self._lock:
                self._reserved -= size


@dataclass
class _Account:
    """Counts a curation's call in its usage, and books it with the meter."""

    usage: Usage
    meter: Meter | None
    share: float
    _booking: str = ""

    async def admit(self, size: int) -> None:
        if self.meter:
            self._booking = await asyncio.to_thread(self.meter.admit, size, self.share)

    async def record(self, attempt: Attempt) -> None:
        self.usage.add(attempt.usage)
        if self.meter:
            await asyncio.to_thread(self.meter.settle, self._booking, attempt.usage.tokens)


def _describe_error(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    return "; ".join(f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors()[:3])
