"""What is stored with the proposal of a guard: its evidence, and its test on the stored conversations."""

from dataclasses import dataclass

from sqlalchemy import Column, Integer, Table

from memcurator.storage.base.text import counted
from memcurator.storage.database.tables.base import Base, owner

GUARD_EVIDENCE = Table(
    "guard_evidence",
    Base.metadata,
    Column("proposal_id", Integer, owner("proposals"), primary_key=True),
    Column("sighting_id", Integer, owner("sightings"), primary_key=True, index=True),
)


@dataclass(frozen=True)
class Backtest:
    """How a guard would have done in the stored conversations."""

    conversations: int
    fired: int
    fired_in: int
    """The conversations with a firing."""
    corrected: int
    accepted: int
    """The firings that are neither corrected nor accepted tell nothing."""

    def summary(self) -> str:
        return (
            f"would have fired {counted(self.fired, 'time')} in {counted(self.conversations, 'conversation')}; "
            f"you corrected {self.corrected} of those"
        )
