"""Conversations in the database, and the cursors that say how far each engine has read them."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain, count, islice, repeat

from sqlalchemy import bindparam, delete, func, insert, or_, select, update
from sqlalchemy.orm import Session

from memcurator.storage.base.packed_list import compact
from memcurator.storage.base.redaction import REDACTED
from memcurator.storage.base.text import digest, shorten, storable
from memcurator.storage.conversations.alignment import Alignment, have_one_source, opening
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
from memcurator.storage.inbox import lessons, proposals, themes
from memcurator.storage.memory.harnesses import BY_FORMAT
from memcurator.storage.transcripts.readers import deepagents_cli
from memcurator.storage.transcripts.turns import REMEMBER, Conversation, ToolCall, Turn

REMEMBERED = "remember"
"""The format of a conversation that is one `memcurator remember TEXT`."""
_ROWS_AT_ONCE = 2000
_PROMPTS_OF_CONTEXT = 5
_NEAR = 2000
_BLANK = Turn("injected", "")
# Built once, since a first run asks them for every conversation.
_OF_AGENT = StoredConversation.agent_id == bindparam("agent")
_BY_IDENTITY = select(StoredConversation).where(_OF_AGENT, StoredConversation.identity == bindparam("identity"))
_BY_NAME = select(StoredConversation.id).where(_OF_AGENT, StoredConversation.name == bindparam("name"))
_BY_START = select(StoredConversation).where(_OF_AGENT, StoredConversation.started_at == bindparam("started_at"))


def stamps(session: Session, agent: Agent) -> dict[str, str]:
    """Return the stamp of each file that was seen, by `path_key`."""
    query = select(SeenTranscript.path_digest, SeenTranscript.stamp).where(SeenTranscript.agent_id == agent.id)
    return dict(session.connection().execute(query).all())


def path_key(path: str) -> str:
    return hashlib.sha256(path.encode(errors="surrogatepass")).hexdigest()


def mark_seen(session: Session, agent: Agent, stamps: Mapping[str, str]) -> None:
    """Store the stamps of files, which are given by path."""
    rows = [{"agent_id": agent.id, "path_digest": path_key(path), "stamp": stamp} for path, stamp in stamps.items()]
    serialize(session, f"conversations-{agent.id}")
    known = SeenTranscript.path_digest.in_([row["path_digest"] for row in rows])
    session.connection().execute(delete(SeenTranscript).where(SeenTranscript.agent_id == agent.id, known))
    session.connection().execute(insert(SeenTranscript), rows)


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
    old = turns_of(session, stored)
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
        turns = _read_again(session, stored, turns)
        start = 0
    else:
        old = turns_of(session, stored)
        start = _shared(stored, old, turns)
        if start == len(turns) and (start == stored.length or stored.path != storable(path)):
            return  # The same conversation, or an older copy of it.
        _take_back(session, stored, start, turns)
        update_turns(session, stored, old, turns, range(stored.kept_from, start))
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
    insert_turns(session, stored, islice(turns, start, None), start)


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
        for old, new in zip(_each_turn(session, relative, 0), conversation.turns, strict=False):
            is_erased = shared < relative.kept_from
            if (old.role, old.at) != (new.role, new.at) or not (is_erased or old.is_same_as(new)):
                break
            shared += 1
        most = max(most, shared)
    return most


def insert_turns(session: Session, stored: StoredConversation, turns: Iterable[Turn], start: int) -> None:
    """Store turns from this position on. The caller sets the conversation's length."""
    rows = (
        {
            "conversation_id": stored.id,
            "position": at,
            "role": t.role,
            "text": t.text,
            "at": t.at,
            "call": t.call,
            "teacher": t.teacher and storable(t.teacher),
        }
        for at, t in enumerate(turns, start)
    )
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        session.connection().execute(insert(StoredTurn), some)


def update_turns(
    session: Session, stored: StoredConversation, old: Sequence[Turn], new: Sequence[Turn], among: range, first: int = 0
) -> None:
    """Store what changed in turns that are still the same: a call's result, or a secret that a later turn gave away.

    `first` is the position at which both lists begin.
    """
    for at in among:
        if (old[at].text, old[at].call) != (new[at].text, new[at].call):
            same = (StoredTurn.conversation_id == stored.id, StoredTurn.position == first + at)
            session.execute(update(StoredTurn).where(*same).values(text=new[at].text, call=new[at].call))


def set_call(session: Session, stored: StoredConversation, position: int, call: ToolCall | None) -> None:
    """Replace the tool call of a stored turn, as when its result arrives later."""
    same = (StoredTurn.conversation_id == stored.id, StoredTurn.position == position)
    session.execute(update(StoredTurn).where(*same).values(call=call))


def shared_turns(session: Session, stored: StoredConversation, turns: Sequence[Turn]) -> int:
    """Return how many of the stored turns these turns begin with."""
    return _shared(stored, turns_of(session, stored), turns)


def _shared(stored: StoredConversation, old: Sequence[Turn], new: Sequence[Turn]) -> int:
    both = min(len(old), len(new))
    return next((at for at in range(stored.kept_from, both) if not old[at].is_same_as(new[at])), both)


def save_remembered(session: Session, agent: Agent, text: str, secrets: Iterable[str], at: datetime) -> None:
    conversation = Conversation(f"{REMEMBERED}-{at:%Y%m%d-%H%M%S}-{at.microsecond}", REMEMBERED)
    conversation.add("human", f"{REMEMBER} {text}", at)
    conversation.redact(set(secrets))
    save(session, agent, conversation, "", at)


def turns_of(session: Session, conversation: StoredConversation, start: int = 0) -> MutableSequence[Turn]:
    """Return a conversation's turns, from this position on."""
    return compact(_each_turn(session, conversation, start))


def turns_to_read(session: Session, conversation: StoredConversation, start: int) -> Sequence[Turn]:
    """Return all turns for an engine that reads from `start`. Those before the last few prompts are blank."""
    is_prompt = (StoredTurn.conversation_id == conversation.id, StoredTurn.role == "human", StoredTurn.position < start)
    earlier = select(StoredTurn.position).where(*is_prompt).order_by(StoredTurn.position.desc())
    first = (session.scalar(earlier.offset(_PROMPTS_OF_CONTEXT).limit(1)) or 0) if start else 0
    turns = turns_of(session, conversation, first)
    if isinstance(turns, list):
        return [_BLANK] * first + turns
    return compact(chain(repeat(_BLANK, first), turns)) if first else turns


def turns_near(session: Session, conversation: StoredConversation, positions: Iterable[int]) -> list[Turn]:
    """Return the turns up to some way past the last of these positions. Those far from all of them are blank."""
    turns: list[Turn] = []
    for position in sorted(positions):
        first, end = max(position - _NEAR, len(turns)), min(position + _NEAR, conversation.length)
        if first < end:
            turns += [_BLANK] * (first - len(turns))
            turns += islice(_each_turn(session, conversation, first), end - first)
    return turns


def _each_turn(session: Session, conversation: StoredConversation, start: int) -> Iterator[Turn]:
    columns = select(StoredTurn.role, StoredTurn.text, StoredTurn.at, StoredTurn.call, StoredTurn.teacher)
    query = columns.where(StoredTurn.conversation_id == conversation.id).order_by(StoredTurn.position)
    for first in count(start, _ROWS_AT_ONCE):
        rows = session.execute(query.where(StoredTurn.position >= first).limit(_ROWS_AT_ONCE)).all()
        yield from (Turn(role, text, at, None, call, teacher) for role, text, at, call, teacher in rows)
        if len(rows) < _ROWS_AT_ONCE:
            return


def cursor(conversation: StoredConversation, engine: str) -> int:
    """Return how many turns an engine has read. What a chat model read counts for the built-in engine too."""
    return conversation.chat_cursor if engine == CHAT else conversation.builtin_cursor


def advance(session: Session, conversation: StoredConversation, engine: str) -> None:
    """Record that an engine has read all of a conversation."""
    stored = session.get_one(StoredConversation, conversation.id)
    if not stored.builtin_cursor:
        stored.read_at = now()
    stored.builtin_cursor = conversation.length
    if engine == CHAT:
        stored.chat_cursor = conversation.length


def unread(session: Session, agent: Agent, engine: str) -> list[StoredConversation]:
    """Return the conversations with turns that an engine has not read, newest first, since a limit may stop it."""
    read = StoredConversation.chat_cursor if engine == CHAT else StoredConversation.builtin_cursor
    query = select(StoredConversation).where(StoredConversation.agent_id == agent.id, read < StoredConversation.length)
    query = query.where(or_(StoredConversation.open_until.is_(None), StoredConversation.open_until <= now()))
    return list(session.scalars(query.order_by(StoredConversation.ended_at.desc(), StoredConversation.id.desc())))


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


def _take_back(session: Session, stored: StoredConversation, position: int, turns: Sequence[Turn]) -> None:
    """Remove the turns from where the transcript was rewound. What they taught is no longer the person's word."""
    session.execute(delete(StoredTurn).where(StoredTurn.conversation_id == stored.id, StoredTurn.position >= position))
    if position == stored.length:
        return
    stored.kept_from = min(stored.kept_from, position)
    stored.builtin_cursor = min(stored.builtin_cursor, position)
    stored.chat_cursor = min(stored.chat_cursor, position)
    _move_evidence(session, stored, turns, {at: at for at in range(position)}, "the person took the turn back")


def _read_again(session: Session, stored: StoredConversation, turns: Sequence[Turn]) -> Sequence[Turn]:
    """Remove the turns that another version of the reader stored, and return those to store in their place.

    What an engine has read stays read, and what retention has erased stays erased.
    """
    old = turns_of(session, stored)
    for at in range(stored.kept_from, min(len(old), len(turns))):
        if old[at].is_same_as(turns[at]):
            old[at] = old[at]._replace(text=turns[at].text)
    alignment = Alignment(old, turns, has_text=not stored.kept_from)
    session.execute(delete(StoredTurn).where(StoredTurn.conversation_id == stored.id))
    stored.kept_from = alignment.count(stored.kept_from)
    stored.builtin_cursor = max(alignment.count(stored.builtin_cursor), stored.kept_from)
    stored.chat_cursor = max(alignment.count(stored.chat_cursor), stored.kept_from)
    # An erased turn holds only its lessons' quotes, and each quote must be looked for again.
    unchanged = {
        was: at
        for was, at in alignment.equal.items()
        if (old[was].role, old[was].text) == (turns[at].role, turns[at].text)
    }
    quotes = _move_evidence(session, stored, turns, unchanged, "no person typed its quote")
    if not stored.kept_from:
        return turns
    erased = (
        turn._replace(text="\n".join(dict.fromkeys(quotes.get(at, ()))), call=None)
        for at, turn in enumerate(turns[: stored.kept_from])
    )
    return compact(chain(erased, islice(turns, stored.kept_from, None)))


def _move_evidence(
    session: Session, stored: StoredConversation, turns: Sequence[Turn], unchanged: Mapping[int, int], why: str
) -> dict[int, list[str]]:
    """Point each sighting and lesson at its turn among `turns`, or drop it if its quote is no longer the person's.

    `unchanged` has the new position of each turn that is still the same. Returns the quotes, by their new positions.
    """
    quotes: dict[int, list[str]] = {}
    gone = []
    for sighting in themes.in_conversation(session, stored):
        position = _new_position(sighting.position, sighting.quote, turns, unchanged)
        if position is None:
            gone.append(sighting)
            continue
        sighting.position = position
        if sighting.lesson_id and sighting.quote:
            quotes.setdefault(position, []).append(sighting.quote)
    themes.remove_sightings(session, gone)
    for lesson in session.scalars(select(Lesson).where(Lesson.conversation_id == stored.id)).all():
        position = _new_position(lesson.position, lesson.quote, turns, unchanged)
        if position is not None:
            lesson.position = position
            quotes.setdefault(position, []).append(lesson.quote)
            continue
        lesson.position = max(min(lesson.position, len(turns) - 1), 0)
        if lesson.state in ("waiting", "proposed"):
            proposal = lesson.proposal_id and session.get(Proposal, lesson.proposal_id)
            if proposal and proposal.state == "pending":
                proposals.close(session, proposal, "withdrawn", why)
            lessons.drop(lesson, why)
    return quotes


def _new_position(position: int, quote: str, turns: Sequence[Turn], unchanged: Mapping[int, int]) -> int | None:
    """Return where a quoted turn is now. If it changed, that is the nearest human turn that holds the quote, if any."""
    if position in unchanged:
        return unchanged[position]
    if not quote:
        return None
    earlier = max((was for was in unchanged if was < position), default=None)
    expected = position if earlier is None else unchanged[earlier] + position - earlier
    holders = [at for at, turn in enumerate(turns) if turn.role == "human" and quote in turn.text]
    return min(holders, key=lambda at: abs(at - expected), default=None)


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
