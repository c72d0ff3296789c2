"""The stamps of the transcripts that were seen, so that one which has not changed is not read again."""

import hashlib
from collections.abc import Mapping

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import Agent, SeenTranscript


def stamps(session: Session, agent: Agent) -> dict[str, str]:
    """Return the stamp of each file that was seen, by `path_key`."""
    query = select(SeenTranscript.path_digest, SeenTranscript.stamp).where(SeenTranscript.agent_id == agent.id)
    return dict(session.connection().execute(query).all())


def path_key(path: str) -> str:
    return hashlib.sha256(path.encode(errors="surrogatepass")).hexdigest()


def mark_seen(session: Session, agent: Agent, stamps: Mapping[str, str]) -> None:
    """Store the stamps of files, which are given by path."""
    rows = [{"agent_id": agent.id, "path_digest": path_key(path), "stamp": stamp} for path, stamp in stamps.items()]
    serialize(session, f"conversations-{agent.id}")
    known = SeenTranscript.path_digest.in_([row["path_digest"] for row in rows])
    session.connection().execute(delete(SeenTranscript).where(SeenTranscript.agent_id == agent.id, known))
    session.connection().execute(insert(SeenTranscript), rows)
