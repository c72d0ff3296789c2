"""An agent's stored model answers."""

from dataclasses import dataclass

from memcurator.storage.database.connection import Database, insert_missing
from memcurator.storage.database.tables import Agent, CachedAnswer


@dataclass(frozen=True)
class AnswerCache:
    db: Database
    agent: Agent

    def get(self, request_digest: str) -> str | None:
        with self.db.transaction() as session:
            answer = session.get(CachedAnswer, (self.agent.id, request_digest))
            return answer.text if answer else None

    def put(self, texts: dict[str, str]) -> None:
        # Two threads may have asked the same thing.
        with self.db.transaction() as session:
            rows = [{"agent_id": self.agent.id, "request_digest": key, "text": text} for key, text in texts.items()]
            insert_missing(session, CachedAnswer, rows)
