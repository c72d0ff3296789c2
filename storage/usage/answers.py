"""Caches an agent's model answers in the database, so that no request is paid for twice."""

from dataclasses import dataclass

from memcurator.storage.database.connection import Database, insert_missing
from memcurator.storage.database.tables import Agent, CachedAnswer


@dataclass(frozen=True)
class AnswerCache:
    """One agent's cached answers, by the digest of the request."""

    db: Database
    agent: Agent

    def get(self, request_digest: str) -> str | None:
        with self.db.transaction() as session:
            answer = session.get(CachedAnswer, (self.agent.id, request_digest))
            return answer.text if answer else None

    def put(self, texts: dict[str, str]) -> None:
        """Store answers by the digests of their requests. An answer that is stored already stays."""
        # Two threads may have asked the same thing.
        with self.db.transaction() as session:
            rows = [{"agent_id": self.agent.id, "request_digest": key, "text": text} for key, text in texts.items()]
            insert_missing(session, CachedAnswer, rows)
