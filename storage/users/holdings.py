"""Says, for every table, what it holds of an end user. Export and erasure both work from this.

A test fails while a table is in neither `HELD` nor `NOT_HELD`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, select

from memcurator.storage.database.tables import Agent, Base, Run, StoredConversation

Rows = Callable[[Table, Agent, str], ColumnElement[bool]]
"""Gives the condition for one user's rows in a table."""


def _conversation_ids(agent: Agent, user: str) -> Select[Any]:
    return select(StoredConversation.id).filter_by(agent_id=agent.id, user=user)


def _job_ids(agent: Agent, user: str) -> Select[Any]:
    return select(Run.job_id).where(Run.conversation_id.in_(_conversation_ids(agent, user)))


def _by_user(column: str = "user") -> Rows:
    return lambda table, agent, user: (table.c.agent_id == agent.id) & (table.c[column] == user)


def _by_conversation() -> Rows:
    return lambda table, agent, user: table.c.conversation_id.in_(_conversation_ids(agent, user))


def _by_job(column: str = "job_id") -> Rows:
    return lambda table, agent, user: table.c[column].in_(_job_ids(agent, user))


@dataclass(frozen=True)
class Holding:
    """A table with rows that belong to one user."""

    name: str
    rows: Rows
    stays: bool = False
    """Erasure deletes the rows, unless other rows need them. Then it must empty any text in them."""
    shared: tuple[str, ...] = ()
    """Columns that may hold other people's words too. An export leaves them out."""

    @property
    def table(self) -> Table:
        return Base.metadata.tables[self.name]


HELD = (
    Holding("preferences", _by_user()),
    Holding("conversations", _by_user(), stays=True),
    Holding("turns", _by_conversation()),
    Holding("jobs", _by_job("id"), stays=True),
    Holding("runs", _by_conversation(), stays=True),
    Holding("steps", _by_job()),
    Holding("feedback", _by_job()),
    Holding("scenarios", _by_job()),
    Holding("trial_runs", _by_job(), stays=True),
    Holding("pauses", _by_job()),
    Holding("scheduled_jobs", _by_user()),
    Holding("sightings", _by_conversation()),
    Holding("lessons", _by_conversation(), shared=("statement", "why")),
    Holding("proposals", _by_user("written_for"), stays=True, shared=("why_closed",)),
    Holding("touches", _by_conversation()),
    Holding("thread_checkpoints", _by_conversation()),
    Holding("thread_writes", _by_conversation()),
    Holding("tool_results", _by_conversation()),
    Holding("vectors", _by_conversation()),
)

NOT_HELD = {
    "worked out from many conversations, and erased or reworded with each of them": ("themes", "answers"),
    "the shared memory, which only an approval or a hand edit changes": ("contents", "revisions", "intents"),
    "ids, digests and counts": (
        *("claims", "entry_checks", "guard_evidence", "idempotency_keys", "model_calls", "notices", "tidied_files"),
        *("transcripts", "trials"),
    ),
    "the operators' own": ("agents", "hosts", "logins", "recipients", "tokens"),
}
"""The other tables, under the reason why they have no rows of one user."""
