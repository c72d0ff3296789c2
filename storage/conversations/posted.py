"""Conversations that a client sends, whole or turn by turn. Text is read and redacted before a transaction begins."""

import hashlib
import uuid
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import store, stored_turns
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import UNFINISHED, Agent, StoredConversation, now
from memcurator.storage.queue import jobs
from memcurator.storage.transcripts import tool_output
from memcurator.storage.transcripts.fields import Record
from memcurator.storage.transcripts.readers import openai_chat
from memcurator.storage.transcripts.reading import Transcript, TranscriptError
from memcurator.storage.transcripts.remembering import asked_to_remember
from memcurator.storage.transcripts.turns import Conversation, Turn

_EPOCH = datetime(1970, 1, 2, tzinfo=UTC)


class TranscriptInMemory(Transcript):
    """A transcript that is read from memory, so that no unredacted text reaches the disk. It is never unpacked."""

    def __init__(self, data: bytes, secrets: Iterable[str]) -> None:
        # A conversation without an id is named after its file, and must not be taken for another that opens alike.
        super().__init__(Path(f"posted-{hashlib.sha256(data).hexdigest()[:16]}"), secrets, data)

    def _error(self, cause: str) -> TranscriptError:
        return TranscriptError(f"Cannot read the transcript: {cause}. Send the file as it is, uncompressed.")


def turns_from(messages: list[Record], secrets: Iterable[str]) -> list[Turn]:
    """Return posted messages as turns.

    Each gets a time, since a lesson is known by its turn's time, and the end of the conversation still moves.
    """
    (conversation,) = openai_chat.read([{"messages": messages}], "")
    conversation.redact(set(secrets))
    received = now()
    return [turn._replace(at=_plausible(turn.at) or received) for turn in conversation.turns]


def vetted(conversation: Conversation, agent: Agent) -> Conversation:
    """Return a copy in which only the agent's teachers teach.

    Later evidence beats earlier evidence, so no time in it lies in the future.
    """
    turns = [turn._replace(at=_plausible(turn.at)) for turn in conversation.taught_by(agent.teachers).turns]
    return replace(conversation, turns=turns, ended_at=_plausible(conversation.ended_at))


def start(session: Session, agent: Agent, name: str | None, user: str | None) -> StoredConversation:
    name = name or str(uuid.uuid4())
    if store.named(session, agent, name):
        raise CuratorError(f"The id {name!r} is taken. Post more turns to that conversation, or choose another id.")
    return store.start_empty(session, agent, name, user, format=openai_chat.FORMAT, identity=identity(name))


def find(session: Session, agent: Agent, name: str) -> StoredConversation:
    """Return a conversation that `start` made. Nothing else changes it until the transaction ends."""
    stored = store.named(session, agent, name)
    if stored is None or stored.forgotten:
        raise NotFound(f"The agent {agent.name!r} has no conversation {name!r}. Post the conversation first.")
    if stored.identity != identity(name):
        raise CuratorError(f"Conversation {name!r} was read from a transcript. Send the longer transcript instead.")
    return stored


def latest_unfinished(session: Session, agent: Agent) -> StoredConversation | None:
    serialize(session, f"conversations-{agent.id}")
    query = _kept(agent).where(StoredConversation.open_until.is_not(None))
    return session.scalar(query.order_by(StoredConversation.ended_at.desc(), StoredConversation.id.desc()).limit(1))


def extend(session: Session, agent: Agent, stored: StoredConversation, turns: Sequence[Turn], idle: timedelta) -> None:
    """Add turns to a posted conversation. It is read once it has been idle for this long."""
    # The reply to "remember this" must not hide the conversation from the curation that is on its way to read it.
    is_awaited = (
        stored.builtin_cursor < stored.length
        and (stored.open_until is None or stored.open_until <= now())
        and any(job.trigger == "remember" for job in jobs.listed(session, agent, UNFINISHED, limit=10**6))
    )
    if turns:
        _finish_calls(session, stored, turns)
        stored_turns.insert_turns(session, stored, turns, stored.length)
        stored.length += len(turns)
        stored.ended_at = turns[-1].at or now()
    stored.open_until = now() if is_awaited else now() + idle


def _finish_calls(session: Session, stored: StoredConversation, turns: Sequence[Turn]) -> None:
    """Give an outcome to the calls of an earlier post, if this one opens with their results in the same order."""
    results = list(takewhile(lambda turn: turn.role == "tool" and turn.call is None, turns))
    if not results:
        return
    earlier = reversed(list(enumerate(stored_turns.turns_of(session, stored))))
    last = list(takewhile(lambda placed: placed[1].role == "tool", earlier))
    waiting = [(at, turn.call) for at, turn in reversed(last) if turn.call and turn.call.outcome == "unknown"]
    for (at, call), result in zip(waiting, results, strict=False):
        outcome, lines = tool_output.judge(call.command if call.is_shell else None, result.text, failed=None)
        stored_turns.set_call(session, stored, at, replace(call, outcome=outcome, output="\n".join(lines)))


def make_readable(stored: StoredConversation) -> None:
    """Let the next curation read a conversation, though it may go on."""
    stored.open_until = stored.open_until and now()


def finish(stored: StoredConversation) -> None:
    stored.open_until = None


def asks_to_remember(turns: Iterable[Turn], phrases: Collection[str]) -> bool:
    return any(turn.role == "human" and asked_to_remember(turn.text, phrases) is not None for turn in turns)


def listed(
    session: Session, agent: Agent, *, user: str | None, before: int | None, limit: int
) -> list[StoredConversation]:
    """Return a page of conversations, or of one user's, the last stored first. New turns do not change that order."""
    query = _kept(agent).order_by(StoredConversation.id.desc()).limit(limit)
    if user is not None:
        query = query.where(StoredConversation.user == user)
    return list(session.scalars(query.where(StoredConversation.id < before) if before else query))


def _kept(agent: Agent) -> Select[StoredConversation]:
    return select(StoredConversation).where(StoredConversation.agent_id == agent.id, ~StoredConversation.forgotten)


def identity(name: str) -> str:
    return digest("posted", name)


def _plausible(at: datetime | None) -> datetime | None:
    return min(at, now()) if at and at > _EPOCH else None
