"""Conversations in the database, and the cursors that say how far each engine has read them."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import datetime

from sqlalchemy import bindparam, delete, func, insert, or_, select, update
from sqlalchemy.orm import Session

from memcurator.storage.base.text import digest, shorten, storable
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import (
    CHAT,
    Agent,
    Lesson,
    Proposal,
    SeenTranscript,
    StoredConversation,
    StoredTurn,
    now,
)
from memcurator.storage.inbox import lessons, proposals
from memcurator.storage.transcripts.readers import deepagents_cli
from memcurator.storage.transcripts.turns import REMEMBER, Conversation, ToolCall, Turn

REMEMBERED = "remember"
"""The format of a conversation that is one `memcurator remember TEXT`."""
# Built once, since a first run asks them for every conversation.
_OF_AGENT = StoredConversation.agent_id == bindparam("agent")
_BY_IDENTITY = select(StoredConversation).where(_OF_AGENT, StoredConversation.identity == bindparam("identity"))
_BY_NAME = select(StoredConversation.id).where(_OF_AGENT, StoredConversation.name == bindparam("name"))


def stamps(session: Session, agent: Agent) -> dict[str, str]:
    """By `path_key`."""
    query = select(SeenTranscript.path_digest, SeenTranscript.stamp).where(SeenTranscript.agent_id == agent.id)
    return dict(session.connection().execute(query).all())


def path_key(path: str) -> str:
    return hashlib.sha256(path.encode(errors="surrogatepass")).hexdigest()


def mark_seen(session: Session, agent: Agent, stamps: Mapping[str, str]) -> None:
    """`stamps` is by path."""
    rows = [{"agent_id": agent.id, "path_digest": path_key(path), "stamp": stamp} for path, stamp in stamps.items()]
    serialize(session, f"conversations-{agent.id}")
    known = SeenTranscript.path_digest.in_([row["path_digest"] for row in rows])
    session.connection().execute(delete(SeenTranscript).where(SeenTranscript.agent_id == agent.id, known))
    session.connection().execute(insert(SeenTranscript), rows)


def stored_as(session: Session, agent: Agent, conversation: Conversation) -> StoredConversation | None:
    return session.scalar(_BY_IDENTITY, {"agent": agent.id, "identity": _identity(conversation)})


def save(session: Session, agent: Agent, conversation: Conversation, path: str, ended_at: datetime) -> None:
    """Store what is new in a conversation that has a human turn."""
    turns = conversation.turns
    serialize(session, f"conversations-{agent.id}")
    stored = stored_as(session, agent, conversation)
    if stored is None:
        name, cwd = (
            _free_name(session, agent, shorten(storable(conversation.id), 200)),
            conversation.cwd and storable(conversation.cwd),
        )
        stored = StoredConversation(
            agent_id=agent.id, identity=_identity(conversation), name=name, format=conversation.format, cwd=cwd
        )
        shared = 0
        session.add(stored)
    elif stored.forgotten or _has_another_keeper(stored, path):
        return
    else:
        shared = shared_turns(session, stored, turns)
        if shared == len(turns) and (shared == stored.length or stored.path != storable(path)):
            return  # The same conversation, or an older copy of it.
        _take_back(session, stored, shared, turns)
        for at, old in list(enumerate(turns_of(session, stored)))[stored.kept_from :]:
            if old.call != turns[at].call:
                set_call(session, stored, at, turns[at].call)
    stored.path, stored.ended_at, stored.length = storable(path), ended_at, len(turns)
    stored.user = stored.user or (conversation.user and storable(conversation.user))
    session.flush()
    insert_turns(session, stored, turns[shared:], shared)


def insert_turns(session: Session, stored: StoredConversation, turns: Iterable[Turn], start: int) -> None:
    """Store turns from this position on. The caller sets the conversation's length."""
    rows = [
        {"conversation_id": stored.id, "position": at, "role": t.role, "text": t.text, "at": t.at, "call": t.call}
        for at, t in enumerate(turns, start)
    ]
    if rows:
        session.connection().execute(insert(StoredTurn), rows)


def set_call(session: Session, stored: StoredConversation, position: int, call: ToolCall | None) -> None:
    """Replace the tool call of a stored turn, as when its result arrives later."""
    same = (StoredTurn.conversation_id == stored.id, StoredTurn.position == position)
    session.execute(update(StoredTurn).where(*same).values(call=call))


def shared_turns(session: Session, stored: StoredConversation, turns: list[Turn]) -> int:
    """How many these begin with, of those that are stored."""
    pairs = list(enumerate(zip(turns_of(session, stored), turns, strict=False)))[stored.kept_from :]
    differing = (at for at, (old, new) in pairs if (old.role, old.text) != (new.role, new.text))
    return next(differing, min(stored.length, len(turns)))


def save_remembered(session: Session, agent: Agent, text: str, secrets: Iterable[str], at: datetime) -> None:
    conversation = Conversation(f"{REMEMBERED}-{at:%Y%m%d-%H%M%S}-{at.microsecond}", REMEMBERED)
    conversation.add("human", f"{REMEMBER} {text}", at)
    conversation.redact(set(secrets))
    save(session, agent, conversation, "", at)


def turns_of(session: Session, conversation: StoredConversation) -> list[Turn]:
    columns = select(StoredTurn.role, StoredTurn.text, StoredTurn.at, StoredTurn.call)
    query = columns.where(StoredTurn.conversation_id == conversation.id).order_by(StoredTurn.position)
    return [Turn(role, text, at, None, call) for role, text, at, call in session.execute(query)]


def cursor(conversation: StoredConversation, engine: str) -> int:
    """What a chat model has read, the built-in engine need not. The reverse does not hold."""
    return conversation.chat_cursor if engine == CHAT else conversation.builtin_cursor


def advance(session: Session, conversation: StoredConversation, engine: str) -> None:
    stored = session.get_one(StoredConversation, conversation.id)
    stored.builtin_cursor = conversation.length
    if engine == CHAT:
        stored.chat_cursor = conversation.length


def unread(session: Session, agent: Agent, engine: str) -> list[StoredConversation]:
    """Newest first, since a limit may stop the reading."""
    read = StoredConversation.chat_cursor if engine == CHAT else StoredConversation.builtin_cursor
    query = select(StoredConversation).where(StoredConversation.agent_id == agent.id, read < StoredConversation.length)
    query = query.where(or_(StoredConversation.open_until.is_(None), StoredConversation.open_until <= now()))
    return list(session.scalars(query.order_by(StoredConversation.ended_at.desc(), StoredConversation.id.desc())))


def listed(session: Session, agent: Agent) -> list[StoredConversation]:
    """Newest first."""
    query = select(StoredConversation).where(StoredConversation.agent_id == agent.id, ~StoredConversation.forgotten)
    return list(session.scalars(query.order_by(StoredConversation.ended_at.desc(), StoredConversation.id)))


def _identity(conversation: Conversation) -> str:
    """Ids such as "1" recur across files, so the opening words are part of it."""
    return digest(conversation.format, conversation.id, next(t.text for t in conversation.turns if t.role == "human"))


def _has_another_keeper(stored: StoredConversation, path: str) -> bool:
    """The Deep Agents CLI keeps a thread twice, in unlike forms. To read both would count each correction twice."""
    return stored.format == deepagents_cli.FORMAT and stored.path.endswith(".db") != path.endswith(".db")


def _take_back(session: Session, stored: StoredConversation, position: int, turns: Iterable[Turn]) -> None:
    """The transcript was rewound to this position. What the lost turns taught is no longer the person's word."""
    session.execute(delete(StoredTurn).where(StoredTurn.conversation_id == stored.id, StoredTurn.position >= position))
    stored.kept_from = min(stored.kept_from, position)
    stored.builtin_cursor, stored.chat_cursor = min(stored.builtin_cursor, position), min(stored.chat_cursor, position)
    said = [(at, turn.text) for at, turn in enumerate(turns) if turn.role == "human"]
    why = "the person took the turn back"
    for lesson in session.scalars(
        select(Lesson).where(Lesson.conversation_id == stored.id, Lesson.position >= position)
    ):
        if (moved := next((at for at, text in said if lesson.quote in text), None)) is not None:
            lesson.position = moved
        elif lesson.state in ("waiting", "proposed"):
            proposal = lesson.proposal_id and session.get(Proposal, lesson.proposal_id)
            if proposal and proposal.state == "pending":
                proposals.close(session, proposal, "withdrawn", why)
            lessons.drop(lesson, why)


def _free_name(session: Session, agent: Agent, name: str) -> str:
    if not session.connection().scalar(_BY_NAME, {"agent": agent.id, "name": name}):
        return name
    return f"{name}~{session.scalar(select(func.max(StoredConversation.id) + 1))}"
