"""Stores the turns that a client sends, and queues a curation if one was asked for. Both happen in one transaction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.orm import Session

from memcurator.storage.conversations import posted, store, stored_turns
from memcurator.storage.database.tables import Agent, Job, StoredConversation, now
from memcurator.storage.queue import jobs
from memcurator.storage.transcripts.turns import Conversation, Turn


@dataclass(frozen=True)
class Received:
    """The conversations that a request stored, and the curation that it queued."""

    conversations: list[StoredConversation]
    job: Job | None


def store_conversations(
    session: Session,
    agent: Agent,
    conversations: Iterable[Conversation],
    *,
    phrases: Sequence[str],
    by: str,
    source: str = "",
    curate: bool = False,
    unread_counts: bool = False,
) -> Received:
    """Store whole conversations, which are already redacted. A longer copy of a stored one adds only its new turns.

    A curation is queued for `curate`, or if a new turn asks to remember with one of the `phrases`. With
    `unread_counts`, an older turn counts too until a curation has read it. Forgotten conversations are left out.
    """
    kept, asked = [], False
    for given in conversations:
        conversation = store.apart_from_other_users(session, agent, given)
        known = store.stored_as(session, agent, conversation)
        first_new = known.length if known else 0
        store.save(session, agent, conversation, source, conversation.ended_at or now())
        stored = store.stored_as(session, agent, conversation)
        if stored is None or stored.forgotten:
            continue
        kept.append(stored)
        start = stored.builtin_cursor if unread_counts else first_new
        if posted.asks_to_remember(conversation.turns[start:], phrases):
            asked = True
    return Received(kept, queue_if_asked(session, agent, remember=asked, curate=curate, by=by))


def append_turns(
    session: Session,
    agent: Agent,
    stored: StoredConversation,
    turns: Sequence[Turn],
    *,
    phrases: Sequence[str],
    idle: timedelta,
    by: str,
    finished: bool = False,
    curate: bool = False,
) -> Received:
    """Add redacted turns to a posted conversation. `curate` implies `finished`.

    A curation is queued for `curate`, if a new turn asks to remember, or if a conversation ends in which any turn did.
    """
    turns = Conversation("", "", turns=list(turns), user=stored.user).taught_by(agent.teachers).turns
    posted.extend(session, agent, stored, turns, idle)
    if finished or curate:
        posted.finish(stored)
        curate = curate or posted.asks_to_remember(stored_turns.turns_of(session, stored), phrases)
    asked = posted.asks_to_remember(turns, phrases)
    if asked:
        posted.make_readable(stored)
    return Received([stored], queue_if_asked(session, agent, remember=asked, curate=curate, by=by))


def queue_if_asked(
    session: Session, agent: Agent, *, remember: bool, curate: bool = False, by: str | None
) -> Job | None:
    """Queue a curation if a person asked to `remember`, which goes first, or if a client asked to `curate`."""
    if remember:
        return jobs.request_curation(session, agent, "remember", by)
    if curate:
        return jobs.request_curation(session, agent, "finished", by)
    return None
