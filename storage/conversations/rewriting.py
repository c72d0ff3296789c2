"""Replaces stored turns after a rewind or a new reader, and keeps the evidence that rests on them right."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from memcurator.storage.base.packed_list import compact
from memcurator.storage.conversations import stored_turns
from memcurator.storage.conversations.alignment import Alignment
from memcurator.storage.database.tables import Lesson, Proposal, StoredConversation, StoredTurn
from memcurator.storage.inbox import lessons, proposals, themes
from memcurator.storage.transcripts.turns import Turn


def take_back(session: Session, stored: StoredConversation, position: int, turns: Sequence[Turn]) -> None:
    """Remove the turns from where the transcript was rewound. What they taught is no longer the person's word."""
    session.execute(delete(StoredTurn).where(StoredTurn.conversation_id == stored.id, StoredTurn.position >= position))
    if position == stored.length:
        return
    stored.kept_from = min(stored.kept_from, position)
    stored.builtin_cursor = min(stored.builtin_cursor, position)
    stored.chat_cursor = min(stored.chat_cursor, position)
    _move_evidence(session, stored, turns, {at: at for at in range(position)}, "the person took the turn back")


def read_again(session: Session, stored: StoredConversation, turns: Sequence[Turn]) -> Sequence[Turn]:
    """Remove the turns that another version of the reader stored, and return those to store in their place.

    What an engine has read stays read, and what retention has erased stays erased.
    """
    old = stored_turns.turns_of(session, stored)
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
