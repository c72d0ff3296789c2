"""An agent's stored model answers."""

from dataclasses import dataclass

from memcurator.storage.database import Database
from memcurator.storage.tables import Agent, Answer


@dataclass(frozen=True)
class Answers:
    db: Database
    agent: Agent

    def get(self, request_digest: str) -> str | None:
        with self.db.transaction() as session:
            answer = session.get(Answer, (self.agent.id, request_digest))
            return answer.text if answer else None

    def put(self, request_digest: str, text: str) -> None:
        with self.db.transaction() as session:
            session.merge(Answer(agent_id=self.agent.id, request_digest=request_digest, text=text))
