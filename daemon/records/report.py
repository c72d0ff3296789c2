"""The JSON of the report, and the words that the command and the page share. Fields may be added, none taken away."""

from dataclasses import asdict
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from memcurator.agents.record.disuse import State
from memcurator.agents.record.periods import Arrival, Period
from memcurator.agents.record.rates import Rate, Trend
from memcurator.agents.record.reading import Record
from memcurator.agents.record.repeats import Rule, Status
from memcurator.daemon.actions.report import JobReport
from memcurator.daemon.records.curation import Evidence, FailureRecord, RevisionRecord
from memcurator.daemon.records.outcomes import DayOutcomes, RevisionOutcomes, figures
from memcurator.storage.database.tables import RevisionCause
from memcurator.storage.inbox.evidence import Failure, Quote

HEADINGS: dict[Status, tuple[str, str]] = {
    "broken": ("Still being broken", "These came up in conversations that began with the rule in the memory."),
    "came up again": (
        "Came up again",
        "These came up again in conversations that began before the date of the rule. "
        "So the rule is needed, but those agents may not have had it.",
    ),
    "quiet": ("Quiet", "These have not come up again, or not lately."),
}
PERIOD_NAMES: dict[Period, str] = {
    "before": "Before the rule",
    "read_later": "Earlier, but read later",
    "after": "With the rule",
}
_ARRIVALS: dict[RevisionCause, str] = {
    "first": "first seen",
    "outside": "written by hand, first seen",
    "approval": "approved",
    "revert": "restored",
}


def how_it_came(since: Arrival) -> str:
    """Return the words that stand before a rule's date."""
    return "written by hand, committed" if since.committed_at else _ARRIVALS[since.revision.cause]


def counts(rule: Rule, *periods: Period) -> str:
    """Return how often a rule came up in these periods, like "9 of 40 (22%), asked for in 3"."""
    rate = sum((rule.rates[period] for period in periods), Rate(0, 0))
    requests = sum(rule.requests[period] for period in periods)
    return f"{rate}, asked for in {requests:,}" if requests else str(rate)


class PeriodRecord(BaseModel):
    conversations: int
    came_up: int = Field(description="In how many of those it was corrected, was said again, or failed.")
    asked_for: int = Field(description="In how many it was asked for. That does not break a rule.")
    evidence: list[Evidence]
    failures: list[FailureRecord]

    @classmethod
    def of(cls, rule: Rule, period: Period) -> Self:
        seen = rule.seen[period]
        return cls(
            **asdict(rule.rates[period]),
            asked_for=rule.requests[period],
            evidence=[Evidence.of(one) for one in seen if isinstance(one, Quote)],
            failures=[FailureRecord.of(one) for one in seen if isinstance(one, Failure)],
        )


class RuleRecord(BaseModel):
    file: str
    line: int
    text: str
    status: Status
    since: RevisionRecord = Field(description="The revision from which the memory states it.")
    committed_at: datetime | None = Field(description="Git's date of a hand-written rule. It replaces that of `since`.")
    reworded_at: datetime | None
    before: PeriodRecord
    read_later: PeriodRecord = Field(description="Conversations that began before `since`, and were read after it.")
    after: PeriodRecord = Field(description="Conversations that began after `since`.")
    trend: Trend = Field(description="`after` against the other two, by Fisher's exact test at 5%.")

    @classmethod
    def of(cls, rule: Rule) -> Self:
        return cls(
            file=rule.entry.ref.path,
            line=rule.entry.start + 1,
            text=rule.entry.text,
            status=rule.status,
            since=RevisionRecord.of(rule.since.revision),
            committed_at=rule.since.committed_at,
            reworded_at=rule.sharpened_at,
            before=PeriodRecord.of(rule, "before"),
            read_later=PeriodRecord.of(rule, "read_later"),
            after=PeriodRecord.of(rule, "after"),
            trend=rule.trend,
        )


class SectionRecord(BaseModel):
    file: str
    title: str
    tokens: int
    conversations: int = Field(description="How many touched on its subject.")
    last_touched: datetime | None
    state: State


class ReportRecord(BaseModel):
    rules: list[RuleRecord]
    sections: list[SectionRecord] = Field(description="Those of the files that are always loaded.")
    revisions: list[RevisionOutcomes] = Field(description="The agent's runs under its latest revisions, newest first.")
    days: list[DayOutcomes] = Field(description="The same on its latest days with runs.")

    @classmethod
    def of(cls, record: Record, jobs: JobReport) -> Self:
        return cls(
            rules=[RuleRecord.of(rule) for rule in record.rules],
            sections=[SectionRecord(file=section.path, **asdict(section)) for section in record.sections],
            revisions=[
                RevisionOutcomes(revision=number, **figures(one, "job")) for number, one in jobs.revisions.items()
            ],
            days=[DayOutcomes(day=day, **figures(one, "job")) for day, one in jobs.days.items()],
        )
