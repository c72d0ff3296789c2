"""Keeps an agent's model requests within the limits that all hosts share."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.orm import Session

from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import LimitReached
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, now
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
    run_id: int | None = None
    """The job of the run whose requests these are. Runs and curations each have their own tokens for a day."""
    user: str | None = None

    def admit(self, size: int, share: float = 1.0) -> str:
        """Wait until a request of about `size` tokens may be sent, book it, and return the booking's id.

        Raises LimitReached if it would take the agent past `share` of its daily tokens, or the user past theirs.
        """
        booking = uuid.uuid4().hex
        while True:
            with self.db.transaction() as session:
                wait = spending.wait_for_turn(session, self.endpoint.requests_per_minute, self.clock())
                self._check_agent(session, size, share)
                self._check_user(session, size)
                if wait <= 0:
                    spending.book(session, booking, self.agent, self.clock(), size, run_id=self.run_id)
                    return booking
            self.sleep(min(wait, _LONGEST_SLEEP_S))

    def settle(self, booking: str, tokens: int) -> None:
        """Replace a booking's estimate with the tokens that the request really spent."""
        with self.db.transaction() as session:
            spending.settle(session, booking, tokens)

    def _check_agent(self, session: Session, size: int, share: float) -> None:
        limit = self.endpoint.daily_tokens
        in_runs = self.run_id is not None
        if spending.tokens_of_agent(session, self.clock(), self.agent, in_runs=in_runs) + size > limit * share:
            raise LimitReached(
                f"Stopped at the limit of {limit:,} tokens a day for the {'jobs' if in_runs else 'curations'} of "
                f"the agent {self.agent.name!r}. Try again after midnight UTC, or raise MEMCURATOR_DAILY_TOKENS."
            )

    def _check_user(self, session: Session, size: int) -> None:
        limit = self.agent.limits.user_tokens
        if self.user is None or limit is None:
            return
        if spending.tokens_of_user(session, self.clock(), self.agent, self.user) + size > limit:
            raise LimitReached(
                f"Stopped at the limit of {limit:,} tokens a day for one user. Try again after midnight UTC, or raise "
                f"it with `memcurator agents set --agent {self.agent.name} --limit user-tokens=N`."
            )
