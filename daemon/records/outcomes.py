"""The JSON of the outcomes of runs, and the table that commands and pages share for them."""

from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, Field

from memcurator.storage.base.text import dollars
from memcurator.storage.database.tables import Outcomes


class _Totals(BaseModel):
    failed: int
    rated: int = Field(description="Those with a score.")
    score: float | None = Field(description="Their mean, from 0 to 1.")
    steps: int
    tokens: int
    cost: float | None = Field(description="In US dollars. Null unless every job's price is known.")


class _JobTotals(_Totals):
    jobs: int = Field(description="Those that are done or have failed. The other figures are their totals.")


class RevisionOutcomes(_JobTotals):
    revision: int


class DayOutcomes(_JobTotals):
    day: str = Field(description="In UTC, such as 2026-03-02.")


class SideOutcomes(_Totals):
    threads: int = Field(description="Those with a job that is done or has failed. Each counts once.")


def figures(outcomes: Outcomes, unit: str) -> dict[str, Any]:
    """Return the figures by their public names. `unit` is what was counted: `job` or `thread`."""
    named = asdict(outcomes)
    return {f"{unit}s": named.pop("count"), **named}


def columns(unit: str) -> tuple[str, ...]:
    """Return the headers of a table of outcomes."""
    return (f"{unit}s", "failed", "rated", "score", f"steps/{unit}", f"tokens/{unit}", f"cost/{unit}")


def cells(outcomes: Outcomes) -> tuple[str, ...]:
    """Return one row of that table."""
    count = outcomes.count or 1
    return (
        f"{outcomes.count:,}",
        f"{outcomes.failed:,}",
        f"{outcomes.rated:,}",
        "-" if outcomes.score is None else f"{outcomes.score:.0%}",
        f"{outcomes.steps / count:.1f}",
        f"{outcomes.tokens / count:,.0f}",
        "-" if outcomes.cost is None else dollars(outcomes.cost / count),
    )
