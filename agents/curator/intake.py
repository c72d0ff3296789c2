"""What collecting does with a conversation, whether it came from a file or from a checkpointer."""

from datetime import datetime
from pathlib import Path

from memcurator.agents.curator.run import Intake
from memcurator.storage.conversations import store
from memcurator.storage.conversations.remembering import asked_to_remember
from memcurator.storage.conversations.turns import Conversation


def teachers(run: Intake) -> tuple[str, ...]:
    return run.request.teachers or tuple(run.agent.teachers)


def keep(run: Intake, conversation: Conversation, source: str, ended_at: datetime) -> None:
    if run.request.preview:
        run.request.preview(conversation)
        return
    with run.db.transaction() as session:
        store.save(session, run.agent, conversation, source, ended_at)


def mark_seen(run: Intake, place: Path | str, stamp: str) -> None:
    if not run.request.preview:
        with run.db.transaction() as session:
            store.mark_seen(session, run.agent, place, stamp)


def newly_asks_to_remember(run: Intake, conversation: Conversation) -> bool:
    phrases = run.request.remember_phrases
    human = ((at, turn.text) for at, turn in enumerate(conversation.turns) if turn.role == "human")
    asking = [at for at, text in human if asked_to_remember(text, phrases) is not None]
    if not asking:
        return False
    with run.db.transaction() as session:
        stored = store.stored_as(session, run.agent, conversation)
    return stored is None or (not stored.forgotten and asking[-1] >= stored.length)
