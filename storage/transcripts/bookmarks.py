"""Reads a harness's transcript so that, when it has grown, only its start and its end need to be read again.

The start says which conversation it is. The end begins at the last prompt that was stored, and the store checks that
it gives the stored turns again. Whenever something is in doubt, the whole file is read.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Protocol

from memcurator.storage.transcripts.fields import Record, string
from memcurator.storage.transcripts.records import Records, Unreadable
from memcurator.storage.transcripts.turns import Bookmark, Conversation


class Session(Protocol):
    """A reader's state within one conversation."""

    conversation: Conversation

    @property
    def is_settled(self) -> bool:
        """Whether a prompt that comes now could be read without the records before it."""

    def take(self, record: Record) -> None: ...
    def finish(self, name: str) -> Conversation: ...


def read(session: Session, records: Iterator[Record], source: Records, name: str) -> Conversation:
    """Return a whole conversation, with a bookmark if it has a place for one."""
    _read_start(session, records)
    _read_rest(session, records, source, [], 0)
    return session.finish(name)


def read_on(new_session: Callable[[], Session], source: Records, name: str, bookmark: Bookmark) -> Conversation | None:
    """Return a conversation without the turns between its start and the bookmark. None if it must be read whole."""
    session, aside = new_session(), new_session()
    conversation = session.conversation
    with closing(source.read_from(0)) as records:
        _read_start(session, records)
    aside.conversation.cwd = conversation.cwd
    for offset in bookmark.secret_lines:
        with closing(source.read_from(offset)) as records:
            aside.take(next(records, {}))
    conversation.secrets |= aside.conversation.secrets
    if len(conversation.secrets) != bookmark.secret_count:
        return None
    skipped = range(len(conversation.turns), bookmark.position)
    if not skipped:
        return None
    with closing(source.read_from(bookmark.offset)) as records:
        _read_rest(session, _linked(records), source, list(bookmark.secret_lines), len(skipped))
    # A skipped turn may hold the call of a new result, or a secret that is now given away.
    if not conversation.bookmark or conversation.lacks_a_call or len(conversation.secrets) != bookmark.secret_count:
        return None
    conversation.skipped = skipped
    return session.finish(name)


def _read_start(session: Session, records: Iterator[Record]) -> None:
    """Read up to the first answer to a prompt."""
    has_prompt = False
    for record in records:
        session.take(record)
        turns = session.conversation.turns
        role = turns[-1].role if turns else None
        if has_prompt and role in ("assistant", "tool"):
            return
        has_prompt |= role == "human"


def _read_rest(session: Session, records: Iterable[Record], source: Records, lines: list[int], skipped: int) -> None:
    """Read the remaining records, and put the bookmark at the last prompt. `lines` gave secrets away before them."""
    conversation = session.conversation
    secrets = conversation.secrets
    last_prompt = None
    has_offsets = True
    for record in records:
        length, secret_count, was_settled = len(conversation.turns), len(secrets), session.is_settled
        session.take(record)
        if source.offset is None:
            has_offsets = False
            continue
        if len(secrets) > secret_count:
            lines.append(source.offset)
        if was_settled and len(conversation.turns) > length and conversation.turns[length].role == "human":
            last_prompt = (source.offset, length + skipped)
    if last_prompt and has_offsets:
        conversation.bookmark = Bookmark(*last_prompt, tuple(lines), len(secrets))


def _linked(records: Iterable[Record]) -> Iterator[Record]:
    """Yield the records. Raises Unreadable at a prompt that follows on an earlier record, as after a rewind."""
    known: set[str] = set()
    for record in records:
        parent = string(record.get("parentUuid"))
        if parent and not known:
            known.add(parent)
        if parent and parent not in known and record.get("type") == "user":
            raise Unreadable("it goes back before the bookmark")
        if known and (own := string(record.get("uuid"))):
            known.add(own)
        yield record
