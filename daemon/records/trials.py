"""The JSON of a trial, and the words that the command, the page and notifications share for it."""

from dataclasses import asdict
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from memcurator.daemon.records.outcomes import SideOutcomes, cells, columns, figures
from memcurator.storage.database.tables import Trial, TrialEnding
from memcurator.storage.runs import comparison

COLUMNS = columns("thread")
ENDINGS: dict[TrialEnding, str] = {
    "stopped": "A person stopped it.",
    "worse": "Scores were clearly worse with the proposal.",
    "failing": "Jobs clearly failed more often with the proposal.",
    "decided": "The proposal was decided.",
    "withdrawn": "The proposal was withdrawn.",
}


class TrialRecord(BaseModel):
    share: int = Field(description="The percentage of threads that have the proposal.")
    by: str
    started_at: datetime
    ended_at: datetime | None
    ending: TrialEnding | None
    with_proposal: SideOutcomes
    without_proposal: SideOutcomes
    difference: comparison.Difference | None = Field(description="In score, with a 95% interval for any time.")
    verdict: comparison.Verdict

    @classmethod
    def of(cls, trial: Trial) -> Self:
        return cls(
            with_proposal=SideOutcomes(**figures(trial.with_it, "thread")),
            without_proposal=SideOutcomes(**figures(trial.without_it, "thread")),
            difference=comparison.scores(trial.with_it, trial.without_it),
            verdict=comparison.verdict(trial.with_it, trial.without_it),
            **{name: getattr(trial, name) for name in ("share", "by", "started_at", "ended_at", "ending")},
        )


def rows(trial: Trial) -> dict[str, tuple[str, ...]]:
    """Return each side's row of a table whose headers are `COLUMNS`."""
    return {"with it": cells(trial.with_it), "without it": cells(trial.without_it)}


def finding(trial: Trial) -> str:
    """Return the verdict and the interval in words."""
    verdict = comparison.verdict(trial.with_it, trial.without_it).capitalize()
    if not (difference := comparison.scores(trial.with_it, trial.without_it)):
        return f"{verdict}. A side has no rated thread."
    estimate, low, high = (f"{round(100 * value):+}" for value in asdict(difference).values())
    return f"{verdict}. With it, the score differs by {estimate} points (95% interval: {low} to {high})."
