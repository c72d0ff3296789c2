"""The account of model requests that the limits across hosts are read from."""

from datetime import datetime, timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from memcurator.storage.database import serialize
from memcurator.storage.tables import Agent, ModelCall

_MINUTE = timedelta(minutes=1)


def wait_for_turn(session: Session, per_minute: int, at: datetime) -> float:
    """The seconds until one more request is within the limit. Holds good until this transaction ends."""
    serialize(session, "model-calls")
    recent = select(ModelCall.at).where(ModelCall.at > at - _MINUTE).order_by(ModelCall.at.desc())
    oldest = session.scalar(recent.offset(per_minute - 1).limit(1))
    return (oldest + _MINUTE - at).total_seconds() if oldest else 0


def tokens_today(session: Session, at: datetime, agent: Agent | None = None) -> dict[str, int]:
    """By agent, in the UTC day."""
    midnight = at.replace(hour=0, minute=0, second=0, microsecond=0)
    query = select(Agent.name, func.sum(ModelCall.tokens)).join(ModelCall).where(ModelCall.at >= midnight)
    rows = session.execute((query.where(Agent.id == agent.id) if agent else query).group_by(Agent.name))
    return {name: int(total) for name, total in rows}


def settle(session: Session, booking: str, tokens: int) -> None:
    session.execute(update(ModelCall).where(ModelCall.id == booking).values(tokens=tokens))
