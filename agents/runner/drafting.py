"""Stores the message that the model is writing, so that any host can show it as it grows."""

import asyncio
import re
import string
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress

from memcurator.agents import personal_data
from memcurator.agents.models import http
from memcurator.agents.models.answer_text import answer_so_far, template_opens_thought
from memcurator.agents.models.streams import Stream
from memcurator.agents.runner.ledger import Ledger
from memcurator.storage.base.errors import TransientError
from memcurator.storage.base.redaction import without
from memcurator.storage.base.text import storable

_STORED_EVERY_S = 0.1
_IN_A_WORD = string.ascii_letters + string.digits + string.punctuation
_NUMBER_BACKWARDS = re.compile(r"[\d\s-]*")


@asynccontextmanager
async def drafting(ledger: Ledger, model: str) -> AsyncIterator[None]:
    """Stream the request that is made here, and keep the run's draft current. A quick reply stores none."""
    heard: Stream | None = None
    has_ended = asyncio.Event()

    def listen(stream: Stream) -> None:
        nonlocal heard
        heard = stream

    async def keep_current() -> None:
        stored = ""
        while not await _is_set_within(has_ended, _STORED_EVERY_S):
            if not heard:
                continue
            may_begin_in_thought = not heard.marks_thoughts and template_opens_thought(model)
            answer = answer_so_far(heard.text, may_begin_in_thought=may_begin_in_thought)
            if (draft := showable(answer, ledger.secrets, ledger.job.agent.pii)) != stored:
                with suppress(TransientError):
                    await ledger.store_draft(draft)
                    stored = draft

    # It is not cancelled, since a write that is under way must end before the step's record clears the draft.
    writer = asyncio.create_task(keep_current())
    try:
        with http.streaming_to(listen):
            yield
    finally:
        has_ended.set()
        await writer


def showable(start: str, secrets: Collection[str], pii: Mapping[str, str]) -> str:
    """Return what may be shown of the start of an answer, whatever follows it.

    An end that may be the first part of a secret, of personal data or of a tag is held back.
    """
    text = without(storable(start), secrets)
    text = text[: len(text) - max((_begun(secret, text) for secret in secrets), default=0)]
    try:
        text = personal_data.screened(text, pii)
    except personal_data.Blocked:
        return ""
    text = text.rstrip(_IN_A_WORD)
    if "credit_card" in pii and (number := _NUMBER_BACKWARDS.match(text[::-1])):
        text = text[: len(text) - number.end()]
    return text.strip()


def _begun(secret: str, text: str) -> int:
    """Return the length of the longest start of a secret that the text ends with."""
    return next((length for length in range(len(secret) - 1, 0, -1) if text.endswith(secret[:length])), 0)


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
