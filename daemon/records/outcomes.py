"""The JSON of feedback and of the outcomes of runs, and the words that commands and pages share for them."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from memcurator.storage.base.text import dollars
from memcurator.storage.database.tables import FeedbackSource
from memcurator.storage.runs.outcomes import Outcomes

COLUMNS = ("jobs", "failed", "rated", "score", "steps/job", "tokens/job", "cost/job")


class FeedbackRecord(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    source: FeedbackSource
    by: str = Field(description="The supervisor, or whoever passed on the user's feedback.")
    score: float | None = Field(description="From 0, bad, to 1, good.")
    comment: str
    corrected_reply: str
    created_at: datetime


class OutcomesRecord(BaseModel):
    jobs: int = Field(description="Those that are done or have failed. The other figures are their totals.")
    failed: int
    rated: int
    score: float | None = Field(description="The mean of the rated jobs.")
    steps: int
    tokens: int
    cost: float | None = Field(description="In US dollars. Null unless every job's price is known.")


class RevisionOutcomes(OutcomesRecord):
    revision: int


class DayOutcomes(OutcomesRecord):
    day: str = Field(description="In UTC, such as 2026-03-02.")


def cells(outcomes: Outcomes) -> tuple[str, ...]:
    """Return one row of a table whose headers are `COLUMNS`."""
    jobs = outcomes.jobs or 1
    return (
        f"{outcomes.jobs:,}",
        f"{outcomes.failed:,}",
        f"{outcomes.rated:,}",
        percent(outcomes.score),
        f"{outcomes.steps / jobs:.1f}",
        f"{outcomes.tokens / jobs:,.0f}",
        "-" if outcomes.cost is None else dollars(outcomes.cost / jobs),
    )


def percent(score: float | None) -> str:
    return "-" if score is None else f"{score:.0%}"


def score_name(score: float) -> str:
    return {0.0: "bad", 1.0: "good"}.get(score, f"{score:g}")
