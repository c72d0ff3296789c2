"""The JSON of a trial, and the words that the command, the page and notifications share for it."""

from dataclasses import asdict
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from memcurator.daemon.records.outcomes import percent
from memcurator.storage.base.text import dollars
from memcurator.storage.database.tables import Side, Trial, TrialEnding
from memcurator.storage.runs import comparison

COLUMNS = ("threads", "failed", "rated", "score", "steps/thread", "tokens/thread", "cost/thread")
ENDINGS: dict[TrialEnding, str] = {
    "stopped": "A person stopped it.",
    "worse": "Scores were clearly worse with the proposal.",
    "failing": "Jobs clearly failed more often with the proposal.",
    "decided": "The proposal was decided.",
    "withdrawn": "The proposal was withdrawn.",
}


class SideRecord(BaseModel):
    threads: int
    failed: int = Field(description="The threads in which a job failed.")
    rated: int = Field(description="The threads with a score.")
    score: float | None = Field(description="Their mean.")
    steps: int
    tokens: int
    cost: float | None = Field(description="In US dollars. Null unless every job's price is known.")


class TrialRecord(BaseModel):
    share: int = Field(description="The percentage of threads that have the proposal.")
    by: str
    started_at: datetime
    ended_at: datetime | None
    ending: TrialEnding | None
    with_it: SideRecord
    without_it: SideRecord
    difference: comparison.Difference | None = Field(description="In score, with a 95% interval for any time.")
    verdict: comparison.Verdict

    @classmethod
    def of(cls, trial: Trial) -> Self:
        return cls(
            with_it=SideRecord(**asdict(trial.with_it)),
            without_it=SideRecord(**asdict(trial.without_it)),
            difference=comparison.scores(trial.with_it, trial.without_it),
            verdict=comparison.verdict(trial.with_it, trial.without_it),
            **{name: getattr(trial, name) for name in ("share", "by", "started_at", "ended_at", "ending")},
        )


def rows(trial: Trial) -> dict[str, tuple[str, ...]]:
    """Return each side's row of a table whose headers are `COLUMNS`."""
    return {"with it": _cells(trial.with_it), "without it": _cells(trial.without_it)}


def finding(trial: Trial) -> str:
    """Return the verdict and the interval in words."""
    verdict = comparison.verdict(trial.with_it, trial.without_it).capitalize()
    if not (difference := comparison.scores(trial.with_it, trial.without_it)):
        return f"{verdict}. A side has no rated thread."
    estimate, low, high = (f"{round(100 * value):+}" for value in asdict(difference).values())
    return f"{verdict}. With it, the score differs by {estimate} points (95% interval: {low} to {high})."


def _cells(side: Side) -> tuple[str, ...]:
    threads = side.threads or 1
    return (
        f"{side.threads:,}",
        f"{side.failed:,}",
        f"{side.rated:,}",
        percent(side.score),
        f"{side.steps / threads:.1f}",
        f"{side.tokens / threads:,.0f}",
        "-" if side.cost is None else dollars(side.cost / threads),
    )
