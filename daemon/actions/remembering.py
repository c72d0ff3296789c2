"""A person's request to remember something now, ahead of all other work."""

import tempfile

from sqlalchemy.orm import Session

from memcurator.daemon.actions.jobs import change_once
from memcurator.daemon.actions.tokens import configured_secrets
from memcurator.daemon.settings import Settings
from memcurator.storage.access.idempotency import Key
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.conversations import posted, store
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Job, now
from memcurator.storage.queue import jobs


def remember(
    settings: Settings,
    db: Database,
    agent: Agent,
    *,
    text: str | None,
    conversation: str | None,
    by: str,
    key: Key | None,
) -> Job:
    """Queue a curation of a text, of an unfinished posted conversation, or of both.

    With neither, it reads the latest unfinished conversation.
    """

    def change(session: Session) -> Job:
        if conversation:
            posted.make_readable(posted.find(session, agent, conversation))
        elif not text and (latest := posted.latest_unfinished(session, agent)):
            posted.make_readable(latest)
        if text:
            _save(session, settings, agent, text)
        return jobs.request_curation(session, agent, "remember", by)

    return change_once(db, key, change)


def can_write_state(settings: Settings) -> bool:
    """Say whether this process may write in the state folder. A sandbox shows itself only when that is tried."""
    try:
        tempfile.TemporaryFile(dir=settings.state_folder()).close()
    except (OSError, CuratorError):
        return False
    return True


def store_text(settings: Settings, db: Database, agent: Agent, text: str) -> None:
    """Store a text for the next curation, and queue none. A command may go on to curate in its own process."""
    with db.transaction() as session:
        _save(session, settings, agent, text)


def queue(db: Database, agent: Agent, *, by: str) -> Job:
    """Queue a curation of what is stored, with the priority of a request to remember."""
    with db.transaction() as session:
        return jobs.request_curation(session, agent, "remember", by)


def _save(session: Session, settings: Settings, agent: Agent, text: str) -> None:
    store.save_remembered(session, agent, text, configured_secrets(settings), now())
