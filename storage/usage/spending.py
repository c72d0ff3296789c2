"""Counts the model requests and tokens of all hosts, for the limits per minute and per day."""

from datetime import datetime, timedelta

from sqlalchemy import bindparam, func, insert, select, update
from sqlalchemy.orm import Session

from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import Agent, ModelCall, Run, StoredConversation

_MINUTE = timedelta(minutes=1)
# Built once, since every model call asks them.
_SINCE = bindparam("since", type_=ModelCall.at.type)
_NTH_LATEST = (
    select(ModelCall.at)
    .where(ModelCall.at > _SINCE)
    .order_by(ModelCall.at.desc())
    .offset(bindparam("skipped"))
    .limit(1)
)
_SPENT = (
    select(Agent.name, func.sum(ModelCall.tokens)).join(ModelCall).where(ModelCall.at >= _SINCE).group_by(Agent.name)
)
_OF_AGENT = select(func.coalesce(func.sum(ModelCall.tokens), 0)).where(
    ModelCall.agent_id == bindparam("agent"), ModelCall.at >= _SINCE
)
_OF_CURATIONS = _OF_AGENT.where(ModelCall.run_id.is_(None))
_OF_RUNS = _OF_AGENT.where(ModelCall.run_id.is_not(None))
_OF_USER = (
    _OF_AGENT.join(Run, Run.job_id == ModelCall.run_id)
    .join(StoredConversation, StoredConversation.id == Run.conversation_id)
    .where(StoredConversation.user == bindparam("user"))
)
_SETTLE = update(ModelCall).where(ModelCall.id == bindparam("booking"))


def wait_for_turn(session: Session, per_minute: int, at: datetime) -> float:
    """Return the seconds to wait until one more request is within the limit per minute.

    It takes a lock, so the answer stays true until this transaction ends.
    """
    serialize(session, "model-calls")
    oldest = session.connection().scalar(_NTH_LATEST, {"since": at - _MINUTE, "skipped": per_minute - 1})
    return (oldest + _MINUTE - at).total_seconds() if oldest else 0


def tokens_today(session: Session, at: datetime) -> dict[str, int]:
    """Return the tokens spent on the UTC day of `at`, by agent name."""
    return {name: int(total) for name, total in session.connection().execute(_SPENT, {"since": _midnight(at)})}


def tokens_of_agent(session: Session, at: datetime, agent: Agent, *, in_runs: bool) -> int:
    """Return the tokens that an agent spent on the UTC day of `at`: in its runs, or else in its curations."""
    query = _OF_RUNS if in_runs else _OF_CURATIONS
    return int(session.connection().execute(query, {"since": _midnight(at), "agent": agent.id}).scalar_one())


def tokens_of_user(session: Session, at: datetime, agent: Agent, user: str) -> int:
    """Return the tokens that a user's runs spent on the UTC day of `at`."""
    given = {"since": _midnight(at), "agent": agent.id, "user": user}
    return int(session.connection().execute(_OF_USER, given).scalar_one())


def book(session: Session, booking: str, agent: Agent, at: datetime, tokens: int, *, run_id: int | None) -> None:
    """Store a request that is about to be sent, with an estimate of its tokens."""
    row = {"id": booking, "agent_id": agent.id, "at": at, "tokens": tokens, "run_id": run_id}
    session.connection().execute(insert(ModelCall), row)


def settle(session: Session, booking: str, tokens: int) -> None:
    """Replace the estimated tokens of a booked request with what it really spent."""
    session.connection().execute(_SETTLE, {"booking": booking, "tokens": tokens})


def _midnight(at: datetime) -> datetime:
    return at.replace(hour=0, minute=0, second=0, microsecond=0)
