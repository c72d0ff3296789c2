"""Picks the conversations that a curation reads, and identifies their turns. Both engines start here."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from memcurator.agents.curator.run import Curation
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import cursors, stored_turns
from memcurator.storage.database.tables import StoredConversation
from memcurator.storage.transcripts.readers import codex
from memcurator.storage.transcripts.remembering import asked_to_remember
from memcurator.storage.transcripts.turns import Turn

_RECENT = timedelta(days=1)


def unread_conversations(run: Curation) -> list[StoredConversation]:
    """Return the conversations with turns that the run's engine has not read, newest first."""
    with run.db.transaction() as session:
        unread = cursors.unread(session, run.agent, run.engine.name)
    if not run.request.skips_backlog:
        return unread
    files = [one for one in unread if one.path.startswith("/")]
    if run.request.sources is None:  # Without a text to remember, the latest conversation is meant, however old.
        files = files[1:]
    since = run.request.clock() - _RECENT
    backlog = {one.id for one in files if one.ended_at < since}
    return [one for one in unread if one.id not in backlog]


def turns_and_start(run: Curation, conversation: StoredConversation) -> tuple[Sequence[Turn], int]:
    """Return a conversation's turns, and the position of the first that the engine has not read."""
    start = cursors.cursor(conversation, run.engine.name)
    with run.db.transaction() as session:
        return stored_turns.turns_to_read(session, conversation, start), start


def human_positions(turns: Sequence[Turn], start: int) -> list[int]:
    return [at for at in range(start, len(turns)) if turns[at].role == "human"]


def requests_to_remember(run: Curation, turns: Sequence[Turn], start: int) -> dict[int, str]:
    """Return what the person asked to remember, by position. An empty text means the conversation so far."""
    asked = {}
    for at in human_positions(turns, start):
        said = asked_to_remember(turns[at].text, run.request.remember_phrases)
        if said is not None:
            asked[at] = said
    return asked


def time_of(conversation: StoredConversation, turn: Turn) -> datetime:
    return turn.at or conversation.ended_at


def moment_of(conversation: StoredConversation, turns: Sequence[Turn], position: int) -> str:
    """Return a key for a turn that is the same in a fork or a copy of its conversation."""
    if conversation.format == codex.FORMAT:
        # Codex gives a fork's turns new times, so the turns around it must tell.
        return digest([near.text for near in turns[max(position - 2, 0) : position + 2] if near.role != "injected"])
    return digest(turns[position].text, time_of(conversation, turns[position]).isoformat())
