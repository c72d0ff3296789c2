"""`curate --dry-run`: what a chat model would be sent. Nothing is stored either, or the next night would send it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from memcurator.agents.collect.files import collect
from memcurator.agents.curator.engines.windows import cost, room_in, windows
from memcurator.agents.curator.run import Intake, Report, Request
from memcurator.daemon.actions import curating
from memcurator.daemon.cli.terminal import note, print_json, say
from memcurator.daemon.settings import Settings
from memcurator.storage.base.text import counted, tokens
from memcurator.storage.conversations import store
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import CHAT, Agent
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.folder import read_memory
from memcurator.storage.transcripts.turns import Conversation, Turn


def unregistered(folder: Path) -> Agent:
    """Stands for the agent that a real run would add, with its nightly schedule."""
    return Agent(id=0, name=folder.name, folder=str(folder.resolve()), sources=[], teachers=[], models={})


def dry_run(settings: Settings, db: Database, agent: Agent, request: Request, *, as_json: bool) -> None:
    memory = read_memory(Path(agent.folder)) if agent.folder else sync_memory(db, agent)
    preview, report = _Preview(db, agent, room_in(settings.model_context)), Report(CHAT)
    collect(
        Intake(db, agent, replace(curating.under(settings, request), preview=preview.take), report, lambda *_: None)
    )
    with db.transaction() as session:
        for stored in (one for one in store.unread(session, agent, CHAT) if one.id not in preview.known):
            preview.add(stored.name, store.turns_of(session, stored), stored.chat_cursor)
    for warning in report.warnings:
        note(f"Warning: {warning}", "yellow")
    files, endpoint = {doc.path: tokens(doc.text) for doc in memory.documents()}, settings.endpoint(agent)
    if as_json:
        conversations = [{"id": name, "requests": texts} for name, texts in preview.shown]
        about = {"endpoint": endpoint and endpoint.address, "tokens": preview.tokens, "memory": files}
        print_json({**about, "conversations": conversations})
        return
    for name, texts in preview.shown:
        say(f"From the conversation {name}:", style="bold")
        say("\n".join(texts))
    whither = f"would go to {endpoint.address}" if endpoint else "would be sent if MEMCURATOR_MODEL were set"
    say(f"About {preview.tokens:,} tokens from {counted(len(preview.shown), 'conversation')} {whither}.")
    say(
        "The lessons found, the proposals so far and the memory would follow, redacted, once for each stage"
        f": {', '.join(f'{path} ({size:,} tokens)' for path, size in files.items()) or 'it has no file yet'}."
    )
    say("Nothing was sent or stored.")


@dataclass
class _Preview:
    db: Database
    agent: Agent
    room: int
    shown: list[tuple[str, list[str]]] = field(default_factory=list)
    known: set[int] = field(default_factory=set)
    tokens: int = 0

    def take(self, conversation: Conversation) -> None:
        with self.db.transaction() as session:
            stored = store.stored_as(session, self.agent, conversation)
            start = min(stored.chat_cursor, store.shared_turns(session, stored, conversation.turns)) if stored else 0
        self.known.update([stored.id] if stored else [])
        if not (stored and stored.forgotten):
            self.add(conversation.id, conversation.turns, start)

    def add(self, name: str, turns: list[Turn], start: int) -> None:
        if parts := list(windows(turns, start, self.room)):
            self.shown.append((name, [window.text for window in parts]))
            self.tokens += cost(parts)
