"""Runs that are kept as tests of their agent."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, TypedJson, now, owner


@dataclass(frozen=True)
class Call:
    """A tool call. As an expectation, it stands for every call of the tool that has at least these arguments."""

    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Expectations:
    """What must hold of an agent's reply and its tool calls."""

    says: list[str] = field(default_factory=list)
    never_says: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    never_calls: list[Call] = field(default_factory=list)


class Scenario(Base):
    """A run with expectations. It copies none of the run's text, and is deleted when that is erased."""

    __tablename__ = "scenarios"

    job_id: Mapped[int] = mapped_column(owner("runs", "job_id"), primary_key=True)
    expected: Mapped[Expectations] = mapped_column(TypedJson(Expectations))
    by: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
