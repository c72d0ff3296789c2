"""Stores conversations, and recognizes one that is stored already."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

from sqlalchemy import bindparam, func, or_, select
from sqlalchemy.orm import Session

from memcurator.storage.base.redaction import REDACTED
from memcurator.storage.base.text import digest, shorten, storable
from memcurator.storage.conversations import rewriting, stored_turns
from memcurator.storage.conversations.alignment import have_one_source, opening
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import Agent, StoredConversation, now
from memcurator.storage.memory.harnesses import BY_FORMAT
from memcurator.storage.transcripts.readers import deepagents_cli
from memcurator.storage.transcripts.turns import REMEMBER, Conversation, Turn

REMEMBERED = "remember"
"""The format of a conversation that is one `memcurator remember TEXT`."""
# Built once, since a first run asks them for every conversation.
_OF_AGENT = StoredConversation.agent_id == bindparam("agent")
_BY_IDENTITY = select(StoredConversation).where(_OF_AGENT, StoredConversation.identity == bindparam("identity"))
_BY_NAME = select(StoredConversation.id).where(_OF_AGENT, StoredConversation.name == bindparam("name"))
_BY_START = select(StoredConversation).where(_OF_AGENT, StoredConversation.started_at == bindparam("started_at"))


def stored_as(session: Session, agent: Agent, conversation: Conversation) -> StoredConversation | None:
    """Return the row of a conversation, even if it was forgotten, or was read or redacted in another way."""
    if conversation.last_human():
        key = {"agent": agent.id, "identity": _identity(conversation)}
        if stored := session.scalar(_BY_IDENTITY, key):
            return stored
    name = _name(conversation)
    if not session.connection().scalar(_BY_NAME, {"agent": agent.id, "name": name}):
        return None
    c = StoredConversation
    query = select(c).where(c.agent_id == agent.id, c.format == conversation.format)
    query = query.where(or_(c.name == name, c.name.startswith(f"{name}~", autoescape=True)))
    query = query.where(c.identity != digest("posted", name))
    others = session.scalars(query.order_by(c.forgotten, c.id)).all()
    return next((other for other in others if _is_other_reading(session, other, conversation)), None)


def _is_other_reading(session: Session, stored: StoredConversation, conversation: Conversation) -> bool:
    """Say whether a row with the same id is this conversation, though its first human turn was read differently."""
    first = opening(conversation.turns)
    is_redacted = not stored.opens_plainly or (first is not None and REDACTED in first.text)
    has_other_reader = stored.reader != conversation.reader
    if has_other_reader and stored.ended_at == conversation.ended_at:
        return True
    if stored.forgotten:
        # Nothing is left to compare. A harness gives each conversation its own id.
        return stored.format in BY_FORMAT or is_redacted
    if not (has_other_reader or is_redacted):
        return False
    old = stored_turns.turns_of(session, stored)
    if is_redacted and first and (was := opening(old)):
        is_erased = old.index(was) < stored.kept_from
        if was.is_same_as(first) or (is_erased and was.at == first.at):
            return True
    return has_other_reader and have_one_source(old, conversation.turns)


def apart_from_other_users(session: Session, agent: Agent, conversation: Conversation) -> Conversation:
    """Return the conversation, under an id of its own if another user's has the same id and the same first words."""
    stored = stored_as(session, agent, conversation) if conversation.user else None
    if not stored or not conversation.user:
        return conversation
    renamed = replace(conversation, id=f"{conversation.id}~{digest(conversation.user)[:8]}")
    is_other_users = stored.user not in (None, storable(conversation.user))
    # The other user may have been erased since.
    return renamed if is_other_users or stored_as(session, agent, renamed) else conversation


def save(session: Session, agent: Agent, conversation: Conversation, path: str, ended_at: datetime) -> None:
    """Store what is new in a conversation. One with no human turn only corrects what another reader stored of it."""
    turns: Sequence[Turn] = conversation.turns
    serialize(session, f"conversations-{agent.id}")
    conversation = apart_from_other_users(session, agent, conversation)
    stored = stored_as(session, agent, conversation)
    if stored is None:
        if not conversation.last_human():
            return
        stored = StoredConversation(
            agent_id=agent.id,
            identity=_identity(conversation),
            name=_free_name(session, agent, _name(conversation)),
            format=conversation.format,
            cwd=conversation.cwd and storable(conversation.cwd),
        )
        if inherited := _inherited_turns(session, agent, conversation):
            stored.builtin_cursor = stored.chat_cursor = inherited
            stored.read_at = now()
        session.add(stored)
        start = 0
    elif stored.forgotten or _is_stored_from_other_copy(stored, path):
        return
    elif stored.reader != conversation.reader:
        is_older = conversation.ended_at < stored.ended_at if conversation.ended_at else len(turns) < stored.length
        if is_older and stored.path != storable(path):
            return  # An older copy of it.
        turns = rewriting.read_again(session, stored, turns)
        start = 0
    else:
        old = stored_turns.turns_of(session, stored)
        start = _shared(stored, old, turns)
        if start == len(turns) and (start == stored.length or stored.path != storable(path)):
            return  # The same conversation, or an older copy of it.
        rewriting.take_back(session, stored, start, turns)
        stored_turns.update_turns(session, stored, old, turns, range(stored.kept_from, start))
    if first := opening(conversation.turns):
        stored.identity = _identity(conversation)
        stored.opens_plainly = REDACTED not in first.text
    stored.path = storable(path)
    stored.started_at = _started_at(conversation)
    stored.ended_at = ended_at
    stored.length = len(turns)
    stored.bookmark = conversation.bookmark
    # Without a human turn it has no identity, and only a row with no reader is found again by its id.
    stored.reader = conversation.reader if conversation.last_human() else None
    stored.user = stored.user or (conversation.user and storable(conversation.user))
    name_author(stored, conversation)
    session.flush()
    stored_turns.insert_turns(session, stored, islice(turns, start, None), start)


def start_empty(
    session: Session, agent: Agent, name: str, user: str | None, *, format: str, identity: str
) -> StoredConversation:
    """Store a conversation that has no transcript, and will get its turns one by one."""
    stored = StoredConversation(
        agent_id=agent.id, identity=identity, name=name, user=user, format=format, path="", ended_at=now(), length=0
    )
    session.add(stored)
    session.flush()
    return stored


def named(session: Session, agent: Agent, name: str) -> StoredConversation | None:
    """Return the conversation with this name, even a forgotten one. No other writer runs until the transaction ends."""
    serialize(session, f"conversations-{agent.id}")
    return session.scalar(select(StoredConversation).filter_by(agent_id=agent.id, name=name))


def name_author(stored: StoredConversation, conversation: Conversation) -> None:
    """Record who held a conversation, unless that is known."""
    stored.author = stored.author or (conversation.author and storable(conversation.author))


def _started_at(conversation: Conversation) -> datetime | None:
    if conversation.format not in BY_FORMAT:
        return None
    return next((turn.at for turn in conversation.turns if turn.role == "human"), None)


def _inherited_turns(session: Session, agent: Agent, conversation: Conversation) -> int:
    """Return how many of a new conversation's first turns are stored already, with the same times, in another.

    A fork begins with a copy of its parent. Those turns are read in whichever of the two was stored first.
    """
    if not (started_at := _started_at(conversation)):
        return 0
    most = 0
    for relative in session.scalars(_BY_START, {"agent": agent.id, "started_at": started_at}).all():
        if min(relative.length, len(conversation.turns)) <= most:
            continue
        shared = 0
        for old, new in zip(stored_turns.each_turn(session, relative, 0), conversation.turns, strict=False):
            is_erased = shared < relative.kept_from
            if (old.role, old.at) != (new.role, new.at) or not (is_erased or old.is_same_as(new)):
                break
            shared += 1
        most = max(most, shared)
    return most


def shared_turns(session: Session, stored: StoredConversation, turns: Sequence[Turn]) -> int:
    """Return how many of the stored turns these turns begin with."""
    return _shared(stored, stored_turns.turns_of(session, stored), turns)


def _shared(stored: StoredConversation, old: Sequence[Turn], new: Sequence[Turn]) -> int:
    both = min(len(old), len(new))
    return next((at for at in range(stored.kept_from, both) if not old[at].is_same_as(new[at])), both)


def save_remembered(session: Session, agent: Agent, text: str, secrets: Iterable[str], at: datetime) -> None:
    conversation = Conversation(f"{REMEMBERED}-{at:%Y%m%d-%H%M%S}-{at.microsecond}", REMEMBERED)
    conversation.add("human", f"{REMEMBER} {text}", at)
    conversation.redact(set(secrets))
    save(session, agent, conversation, "", at)


def listed(session: Session, agent: Agent) -> list[StoredConversation]:
    """Return the conversations that were not forgotten, newest first."""
    query = select(StoredConversation).where(StoredConversation.agent_id == agent.id, ~StoredConversation.forgotten)
    return list(session.scalars(query.order_by(StoredConversation.ended_at.desc(), StoredConversation.id)))


def _identity(conversation: Conversation) -> str:
    """Return the key of a conversation. Ids such as "1" recur across files, so its first words are part of it."""
    return digest(conversation.format, conversation.id, next(t.text for t in conversation.turns if t.role == "human"))


def _is_stored_from_other_copy(stored: StoredConversation, path: str) -> bool:
    """Say whether a thread was stored from the Deep Agents CLI's other copy of it.

    It keeps a thread in a database and in a file. To read both would count each correction twice.
    """
    return stored.format == deepagents_cli.FORMAT and stored.path.endswith(".db") != path.endswith(".db")


def _name(conversation: Conversation) -> str:
    return shorten(storable(conversation.id), 200)


def _free_name(session: Session, agent: Agent, name: str) -> str:
    if not session.connection().scalar(_BY_NAME, {"agent": agent.id, "name": name}):
        return name
    return f"{name}~{session.scalar(select(func.max(StoredConversation.id) + 1))}"


def formats(session: Session, agent: Agent) -> list[str]:
    """Return the formats of the agent's conversations, which tell the harnesses in use."""
    query = select(StoredConversation.format).where(StoredConversation.agent_id == agent.id).distinct()
    return sorted(session.scalars(query))
