"""Counts what one try of a run spends, and holds it to the agent's limits."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import LimitReached
from memcurator.agents.models.meter import Meter
from memcurator.storage.base.text import counted, shorten
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Job, OpenCall, Run, Step
from memcurator.storage.runs import agent_runs, drafts

MOST_FAILURES = 3


@dataclass
class Ledger:
    """The steps, tokens and time of one try of a run. The agent and its subagents share it, and so the limits."""

    db: Database
    job: Job
    run: Run
    """The run as it was stored when this try began."""
    secrets: frozenset[str] = field(repr=False)
    _began: float = field(default_factory=time.monotonic)
    _steps: int = 0
    _tokens: int = 0
    _failures: Counter[str] = field(default_factory=Counter)
    _failed_in: dict[str, object] = field(default_factory=dict)

    @property
    def seconds_left(self) -> float:
        return self.job.agent.limits.seconds * self.run.allowances - self._seconds

    def meter(self, endpoint: Endpoint) -> Meter:
        """Return the meter that books this run's model requests, for the agent and for the user."""
        return Meter(self.db, self.job.agent, endpoint, run_id=self.job.id, user=self.run.thread.user)

    def admit(self, tokens: int = 0) -> None:
        """Count a step that is about to start, or raise LimitReached. `tokens` is the size of its request."""
        limits = self.job.agent.limits
        run = self.run
        if run.model_calls + run.tool_calls + self._steps >= limits.steps * run.allowances:
            raise self.reached(counted(limits.steps, "step"), "steps")
        if tokens and run.input_tokens + run.output_tokens + self._tokens + tokens > limits.tokens * run.allowances:
            raise self.reached(counted(limits.tokens, "token"), "tokens")
        self._steps += 1
        self._tokens += tokens

    async def open_call(self, call: OpenCall) -> None:
        """Store that a tool call begins."""

        def store() -> None:
            with self.db.transaction() as session:
                agent_runs.open_call(session, self.job, call, self.secrets)

        await asyncio.to_thread(store)

    async def store_draft(self, text: str) -> None:
        """Store what can be shown so far of the message that the model is writing."""

        def store() -> None:
            with self.db.transaction() as session:
                drafts.store(session, self.job, text)

        await asyncio.to_thread(store)

    async def record(self, step: Step, admitted: int = 0, also: Callable[[Session], None] = lambda _: None) -> None:
        """Store a finished step, and count its real tokens in place of the `admitted` estimate.

        `also` runs in the same transaction.
        """
        self._tokens += (step.input_tokens or 0) + (step.output_tokens or 0) - admitted

        def store() -> None:
            with self.db.transaction() as session:
                agent_runs.record(session, self.job, step, self._seconds, self.secrets)
                also(session)

        await asyncio.to_thread(store)

    def count_failures(self, step: Step, turn: object) -> None:
        """Count a tool's failures in a row after each call, and raise LimitReached at too many.

        Calls that fail in the same `turn` count once, since the model has not yet seen any of them fail.
        """
        if not step.failed:
            self._failures[step.name] = 0
        elif self._failed_in.get(step.name) != turn:
            self._failures[step.name] += 1
            self._failed_in[step.name] = turn
        if self._failures[step.name] >= MOST_FAILURES:
            raise LimitReached(
                f"The tool {step.name!r} failed {MOST_FAILURES} times in a row, last with: "
                f"{shorten(step.text, 300).rstrip('.')}. Fix the tool or the agent's instructions."
            )

    def reached(self, limit: str, name: str, what: str = "Stopped") -> LimitReached:
        """Return the error for a limit that was reached, with the command that raises the limit."""
        return LimitReached(
            f"{what} at the limit of {limit}. If the work needs more, raise it with "
            f"`memcurator agents set --agent {self.job.agent.name} --limit {name}=N`."
        )

    @property
    def _seconds(self) -> float:
        return self.run.seconds + time.monotonic() - self._began
