"""Counts the model requests and tokens of all hosts, for the limits per minute and per day."""

from datetime import datetime, timedelta

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session

from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import Agent, ModelCall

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
_SPENT_BY = _SPENT.where(Agent.id == bindparam("agent"))
_SETTLE = update(ModelCall).where(ModelCall.id == bindparam("booking"))


def wait_for_turn(session: Session, per_minute: int, at: datetime) -> float:
    """Return the seconds to wait until one more request is within the limit per minute.

    It takes a lock, so the answer stays true until this transaction ends.
    """
    serialize(session, "model-calls")
    oldest = session.connection().scalar(_NTH_LATEST, {"since": at - _MINUTE, "skipped": per_minute - 1})
    return (oldest + _MINUTE - at).total_seconds() if oldest else 0


def tokens_today(session: Session, at: datetime, agent: Agent | None = None) -> dict[str, int]:
    """Return the tokens spent on the UTC day of `at`, by agent name."""
    midnight = at.replace(hour=0, minute=0, second=0, microsecond=0)
    rows = session.connection().execute(
        _SPENT_BY if agent else _SPENT, {"since": midnight, "agent": agent and agent.id}
    )
    return {name: int(total) for name, total in rows}


def settle(session: Session, booking: str, tokens: int) -> None:
    """Replace the estimated tokens of a booked request with what it really spent."""
    session.connection().execute(_SETTLE, {"booking": booking, "tokens": tokens})
