"""What collecting does with a conversation, whether it came from a file or from a checkpointer."""

from datetime import datetime
from functools import cached_property
from pathlib import Path

from memcurator.agents.curator.run import CollectContext
from memcurator.storage.conversations import resumed, seen_files, store
from memcurator.storage.transcripts import custom_commands
from memcurator.storage.transcripts.remembering import asked_to_remember
from memcurator.storage.transcripts.turns import Bookmark, Conversation

# On SQLite every other writer waits for a batch, so it stays at a fraction of a second.
_MOST_ROWS = 5000
_ROWS_FOR_A_CONVERSATION = 50


def teachers(run: CollectContext) -> tuple[str, ...]:
    return run.request.teachers or tuple(run.agent.teachers)


def as_typed(run: CollectContext, conversation: Conversation) -> Conversation:
    """Return the conversation with the prompts of the project's custom commands written as the person called them."""
    return custom_commands.as_typed(conversation, Path(run.agent.folder)) if run.agent.folder else conversation


class Batch:
    """Stores many conversations in one transaction. A file is never marked as seen before its turns are stored."""

    def __init__(self, run: CollectContext) -> None:
        self.run = run
        self._kept: list[tuple[Conversation, str, datetime]] = []
        self._seen: dict[str, str] = {}
        self._size = 0

    @cached_property
    def bookmarks(self) -> dict[str, tuple[str, Bookmark]]:
        with self.run.db.transaction() as session:
            return resumed.bookmarks(session, self.run.agent)

    def keep(self, conversation: Conversation, source: str, ended_at: datetime) -> None:
        if self.run.request.preview:
            self.run.request.preview(conversation)
            return
        self._kept.append((conversation, source, ended_at))
        self._grow(_ROWS_FOR_A_CONVERSATION + len(conversation.turns))

    def mark_seen(self, place: Path | str, stamp: str) -> None:
        if not self.run.request.preview:
            self._seen[str(place)] = stamp
            self._grow(1)

    def store(self) -> None:
        if not self._size:
            return
        with self.run.db.transaction() as session:
            for conversation, source, ended_at in self._kept:
                save = resumed.save if conversation.skipped else store.save
                save(session, self.run.agent, conversation, source, ended_at)
            if self._seen:
                seen_files.mark_seen(session, self.run.agent, self._seen)
        self._kept = []
        self._seen = {}
        self._size = 0

    def _grow(self, rows: int) -> None:
        self._size += rows
        if self._size >= _MOST_ROWS:
            self.store()


def newly_asks_to_remember(run: CollectContext, conversation: Conversation) -> bool:
    """Say whether a turn that is not stored yet asks to remember something."""
    phrases = run.request.remember_phrases
    human = ((at, turn.text) for at, turn in enumerate(conversation.turns) if turn.role == "human")
    asking = [at for at, text in human if asked_to_remember(text, phrases) is not None]
    if not asking:
        return False
    with run.db.transaction() as session:
        stored = store.stored_as(session, run.agent, conversation)
    skipped = conversation.skipped
    position = asking[-1] + len(skipped) if asking[-1] >= skipped.start else asking[-1]
    return stored is None or (not stored.forgotten and position >= stored.length)
