"""Reading, posting, listing and forgetting conversations."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy.orm import Session

from memcurator.agents.collect import checkpointers, databases
from memcurator.daemon.actions import proposals
from memcurator.daemon.settings import Settings
from memcurator.storage.access import idempotency
from memcurator.storage.access.idempotency import Key
from memcurator.storage.conversations import forgetting, intake, posted, short_ids, store
from memcurator.storage.conversations.intake import Received
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Proposal, StoredConversation
from memcurator.storage.queue import jobs
from memcurator.storage.transcripts.reading import Transcript, TranscriptError, transcript_files
from memcurator.storage.transcripts.turns import Conversation, Turn


class _Receipt(BaseModel):
    """The ids of what a post made. It is stored with the post's idempotency key."""

    conversations: list[int]
    job: int | None


def read(settings: Settings, path: Path, warn: Callable[[str], None]) -> list[Conversation]:
    """Return the redacted conversations of a transcript, a folder or a database. Nothing is stored."""
    secrets = settings.secrets
    if checkpointers.is_checkpointer(str(path)):
        with databases.opened(str(path)) as database:
            return [database.read(thread, secrets) for thread in database.threads()]
    found: list[Conversation] = []
    earlier: list[str] = []
    for file in transcript_files(path):
        transcript = Transcript(Path(file), secrets)
        try:
            found += transcript.conversations()
            warnings = transcript.warnings(earlier)
        except TranscriptError as error:
            if not path.is_dir():
                raise
            warnings = [str(error)]
        earlier += warnings
        for warning in warnings:
            warn(warning)
    return found


def listed(db: Database, agent: Agent, user: str | None = None) -> list[StoredConversation]:
    """Return the stored conversations, or one user's, the one that ended last first."""
    with db.transaction() as session:
        return [one for one in store.listed(session, agent) if user in (None, one.user)]


def page(db: Database, agent: Agent, *, user: str | None, before: int | None, limit: int) -> list[StoredConversation]:
    """Return one page of conversations, the one that was stored last first. New turns do not change this order."""
    with db.transaction() as session:
        return posted.listed(session, agent, user=user, before=before, limit=limit)


def whole_id(db: Database, agent: Agent, given: str) -> str:
    """Return the id of the conversation that a person means, who may have typed only the start of a UUID."""
    with db.transaction() as session:
        return short_ids.expanded(session, agent, given)


def forget(db: Database, agent: Agent, name: str) -> list[Proposal]:
    """Erase a conversation, and return the new proposals that undo the rules that had no other evidence."""
    return proposals.get_many(db, agent, forgetting.forget(db, agent, name))


def post_turns(
    settings: Settings,
    db: Database,
    agent: Agent,
    name: str | None,
    turns: Sequence[Turn],
    *,
    is_new: bool = False,
    user: str | None = None,
    finished: bool,
    curate: bool,
    by: str,
    key: Key | None,
) -> Received:
    """Add redacted turns to the posted conversation `name`. With `is_new`, first start it, as one of `user`."""

    def save(session: Session) -> Received:
        if is_new or name is None:
            stored = posted.start(session, agent, name, user)
        else:
            stored = posted.find(session, agent, name)
        return intake.append_turns(
            session,
            agent,
            stored,
            turns,
            phrases=settings.remember_phrases,
            idle=settings.idle,
            by=by,
            finished=finished,
            curate=curate,
        )

    return _store_once(db, agent, key, save)


def post_transcript(
    settings: Settings,
    db: Database,
    agent: Agent,
    conversations: Sequence[Conversation],
    *,
    source: str,
    curate: bool,
    by: str,
    key: Key | None,
) -> tuple[Received, list[str]]:
    """Store those of a transcript's redacted conversations in which a teacher spoke. Also return warnings."""
    found = [posted.vetted(conversation, agent) for conversation in conversations]
    taught = [conversation for conversation in found if conversation.last_human()]
    warnings = []
    if agent.teachers and not taught and any(turn.role == "injected" for one in found for turn in one.turns):
        warnings.append("No user message has the `name` of one of this agent's teachers.")

    def save(session: Session) -> Received:
        phrases = settings.remember_phrases
        return intake.store_conversations(
            session, agent, taught, phrases=phrases, by=by, source=source, curate=curate, unread_counts=True
        )

    return _store_once(db, agent, key, save), warnings


def _store_once(db: Database, agent: Agent, key: Key | None, save: Callable[[Session], Received]) -> Received:
    """Commit the turns, their curation and the idempotency key together. A repeated key gets the first result."""

    def make() -> str:
        received = save(session)
        ids = list(dict.fromkeys(stored.id for stored in received.conversations))
        return _Receipt(conversations=ids, job=received.job.id if received.job else None).model_dump_json()

    with db.transaction() as session:
        receipt = _Receipt.model_validate_json(idempotency.once(session, key, make))
        rows = [session.get_one(StoredConversation, number) for number in receipt.conversations]
        job = jobs.find(session, receipt.job, agent) if receipt.job else None
    return Received([row for row in rows if not row.forgotten], job)
