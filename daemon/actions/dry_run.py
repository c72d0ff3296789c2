"""Works out what a curation would send to a chat model. It stores nothing, or the next night would send it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from memcurator.agents.collect.files import collect
from memcurator.agents.curator.engines.excerpts import Window, cost, room_in, windows
from memcurator.agents.curator.run import CollectContext, Report, Request
from memcurator.daemon.actions import curating
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import add_agent
from memcurator.storage.base.text import tokens
from memcurator.storage.conversations import cursors, store, stored_turns
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import CHAT, Agent
from memcurator.storage.history.snapshot import snapshot
from memcurator.storage.inbox import person
from memcurator.storage.memory import personal
from memcurator.storage.transcripts.turns import Conversation, Turn


@dataclass(frozen=True)
class DryRun:
    address: str | None
    """Of the endpoint. None if no chat model is set."""
    conversations: list[tuple[str, list[str]]]
    """Each conversation's name, and the texts that would be sent of it."""
    tokens: int
    memory: dict[str, int]
    """The tokens of each memory file."""
    warnings: list[str]
    read_repository: bool | None
    """Whether a chat model would be sent parts of tracked files. None where there is no repository."""


def dry_run_unregistered(settings: Settings, folder: Path, request: Request) -> DryRun:
    """Do a dry run for a folder that has no agent.

    The agent is added to a scratch database, because the daemon would curate one in the real database.
    """
    with TemporaryDirectory() as scratch, Database.in_file(Path(scratch, "dry-run.db")) as db:
        return dry_run(settings, db, add_agent(db, folder), request)


def dry_run(settings: Settings, db: Database, agent: Agent, request: Request) -> DryRun:
    """Collect without storing, and return the texts that the notice stage would send."""
    memory = snapshot(db, agent)
    preview = _Preview(db, agent, room_in(settings.model_context, settings.token_limit))
    report = Report(CHAT)
    request = replace(curating.under(settings, request), preview=preview.take)
    collect(CollectContext(db, agent, request, report, lambda *_: None))
    with db.transaction() as session:
        for stored in cursors.unread(session, agent, CHAT):
            if stored.id not in preview.known:
                preview.add(stored.name, stored_turns.turns_of(session, stored), stored.chat_cursor)
    files = {document.path: tokens(document.text) for document in memory.documents()}
    own, _ = personal.read(person.setting_of(db, agent, preview.formats).personal_paths(), {})
    files |= {path: tokens(text) for path, text in own.items()}
    endpoint = settings.endpoint(agent)
    return DryRun(
        endpoint.address if endpoint else None,
        preview.shown,
        cost(preview.parts, preview.room),
        files,
        report.warnings,
        request.may_read_repository(agent) if curating.has_repository(agent) else None,
    )


@dataclass
class _Preview:
    """Gathers the unread parts of conversations, in place of storing them."""

    db: Database
    agent: Agent
    room: int
    shown: list[tuple[str, list[str]]] = field(default_factory=list)
    known: set[int] = field(default_factory=set)
    parts: list[Window] = field(default_factory=list)
    formats: set[str] = field(default_factory=set)

    def take(self, conversation: Conversation) -> None:
        self.formats.add(conversation.format)
        with self.db.transaction() as session:
            stored = store.stored_as(session, self.agent, conversation)
            start = min(stored.chat_cursor, store.shared_turns(session, stored, conversation.turns)) if stored else 0
        if stored:
            self.known.add(stored.id)
        if not (stored and stored.forgotten):
            self.add(conversation.id, conversation.turns, start)

    def add(self, name: str, turns: Sequence[Turn], start: int) -> None:
        if parts := list(windows(turns, start, self.room)):
            self.shown.append((name, [window.text for window in parts]))
            self.parts += parts
