"""Keeps an agent's model requests within the limits that all hosts share."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import LimitReached
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, ModelCall, now
from memcurator.storage.usage import spending

_LONGEST_SLEEP_S = 5


@dataclass(frozen=True)
class Meter:
    """Books each model request in the database, and holds it to the limits per minute and per day."""

    db: Database
    agent: Agent
    endpoint: Endpoint
    clock: Callable[[], datetime] = now
    sleep: Callable[[float], None] = time.sleep

    def admit(self, size: int, share: float = 1.0) -> str:
        """Wait until a request of about `size` tokens may be sent, book it, and return the booking's id.

        Raises LimitReached if it would take the agent past `share` of its daily tokens.
        """
        limit = self.endpoint.daily_tokens
        booking = uuid.uuid4().hex
        while True:
            with self.db.transaction() as session:
                wait = spending.wait_for_turn(session, self.endpoint.requests_per_minute, self.clock())
                if sum(spending.tokens_today(session, self.clock(), self.agent).values()) + size > limit * share:
                    raise LimitReached(
                        f"Stopped at the limit of {limit:,} tokens a day for the agent {self.agent.name!r}. "
                        "Try again after midnight UTC, or raise MEMCURATOR_DAILY_TOKENS."
                    )
                if wait <= 0:
                    session.add(ModelCall(id=booking, agent_id=self.agent.id, at=self.clock(), tokens=size))
                    return booking
            self.sleep(min(wait, _LONGEST_SLEEP_S))

    def settle(self, booking: str, tokens: int) -> None:
        """Replace a booking's estimate with the tokens that the request really spent."""
        with self.db.transaction() as session:
            spending.settle(session, booking, tokens)
