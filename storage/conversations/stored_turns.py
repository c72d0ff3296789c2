"""Reads and writes a stored conversation's turns, a few thousand rows at a time."""

from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from itertools import chain, count, islice, repeat

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from memcurator.storage.base.packed_list import compact
from memcurator.storage.base.text import storable
from memcurator.storage.database.tables import StoredConversation, StoredTurn
from memcurator.storage.transcripts.turns import ToolCall, Turn

_ROWS_AT_ONCE = 2000
_PROMPTS_OF_CONTEXT = 5
_NEAR = 2000
_BLANK = Turn("injected", "")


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


def turns_of(session: Session, conversation: StoredConversation, start: int = 0) -> MutableSequence[Turn]:
    """Return a conversation's turns, from this position on."""
    return compact(each_turn(session, conversation, start))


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
            turns += islice(each_turn(session, conversation, first), end - first)
    return turns


def each_turn(session: Session, conversation: StoredConversation, start: int) -> Iterator[Turn]:
    columns = select(StoredTurn.role, StoredTurn.text, StoredTurn.at, StoredTurn.call, StoredTurn.teacher)
    query = columns.where(StoredTurn.conversation_id == conversation.id).order_by(StoredTurn.position)
    for first in count(start, _ROWS_AT_ONCE):
        rows = session.execute(query.where(StoredTurn.position >= first).limit(_ROWS_AT_ONCE)).all()
        yield from (Turn(role, text, at, None, call, teacher) for role, text, at, call, teacher in rows)
        if len(rows) < _ROWS_AT_ONCE:
            return
