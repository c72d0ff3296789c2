"""Prometheus metrics. Counters are this process's own; gauges are read from the database, and equal on every host."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from memcurator.daemon.records.outcomes import figures
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import PERSON, UNFINISHED, Agent, Host, Job, Revision, now
from memcurator.storage.history import revisions
from memcurator.storage.inbox import ranking
from memcurator.storage.runs import outcomes
from memcurator.storage.usage import spending

_REVISIONS = 3
_BY_REVISION = {
    "jobs": "Runs that are done or have failed.",
    "failed": "Runs that have failed.",
    "rated": "Runs with a score.",
    "score": "The mean score, from 0 to 1.",
    "steps": "Model calls and tool calls.",
    "tokens": "Tokens, in and out.",
    "cost": "US dollars, where every price is known.",
}
_OWN = CollectorRegistry()
ProcessCollector(registry=_OWN)
OUTCOMES = Counter("memcurator_job_outcomes", "Tries of jobs, by how they ended.", ["kind", "outcome"], registry=_OWN)
DURATIONS = Histogram(
    "memcurator_job_seconds", "How long tries took.", ["kind"], buckets=(1, 5, 15, 60, 300, 900, 3600), registry=_OWN
)


def exposition(db: Database) -> bytes:
    """Return all metrics in Prometheus's text format."""
    return generate_latest(_OWN) + generate_latest(_Stored(db))


@dataclass
class _Stored:
    """Collects the gauges from the database."""

    db: Database

    def collect(self) -> Iterator[Metric]:
        with self.db.transaction() as session:
            gauges = list(_queue(session)) + list(_agents(session)) + list(_revisions(session))
            latest = select(func.max(Revision.id)).group_by(Revision.agent_id)
            memories = (
                select(Agent.name, Revision.digests).join(Revision).where(Revision.id.in_(latest), Agent.name != PERSON)
            )
            digests = {name: tuple(files.items()) for name, files in session.execute(memories)}
        sizes = {name: revisions.loaded_size(self.db, files) for name, files in digests.items()}
        yield from gauges
        yield _gauge("memory_tokens", "The size of what is always loaded.", "agent", sizes)


def _queue(session: Session) -> Iterator[Metric]:
    counts = select(Job.status, func.count()).where(Job.status.in_(UNFINISHED)).group_by(Job.status)
    depth = dict.fromkeys(UNFINISHED, 0) | {status: count for status, count in session.execute(counts)}  # noqa: C416
    yield _gauge("jobs", "Unfinished jobs.", "status", {str(status): count for status, count in depth.items()})
    oldest = session.scalar(select(func.min(Job.due_at)).where(Job.status == "queued"))
    age = max((now() - oldest).total_seconds(), 0) if oldest else 0
    yield GaugeMetricFamily("memcurator_queue_age_seconds", "How long the oldest queued job has been due.", age)
    yield GaugeMetricFamily("memcurator_hosts", "Running daemons.", session.scalar(select(func.count(Host.id))))


def _agents(session: Session) -> Iterator[Metric]:
    agents = session.scalars(select(Agent).where(Agent.name != PERSON)).all()
    sizes = ranking.inbox_sizes(session)
    inbox = {agent.name: sizes.get(agent.id, 0) for agent in agents}
    yield _gauge("open_proposals", "Proposals in the inbox.", "agent", inbox)
    spent = dict.fromkeys(inbox, 0) | spending.tokens_today(session, now())
    yield _gauge("model_tokens_today", "Tokens of chat models since midnight UTC.", "agent", spent)
    curated = {agent.name: agent.curated_at.timestamp() for agent in agents if agent.curated_at}
    yield _gauge("last_curation_timestamp_seconds", "When the last good curation ended.", "agent", curated)


def _revisions(session: Session) -> Iterator[Metric]:
    """Yield the outcomes of each agent's runs, under its latest revisions that had any."""
    agents = session.scalars(select(Agent).where(exists().where(Job.agent_id == Agent.id, Job.kind == "run"))).all()
    found = {agent.name: outcomes.by_revision(session, agent, _REVISIONS) for agent in agents}
    for name, meaning in _BY_REVISION.items():
        gauge = GaugeMetricFamily(f"memcurator_revision_{name}", meaning, labels=["agent", "revision"])
        for agent, by_number in found.items():
            for number, totals in by_number.items():
                if (value := figures(totals, "job")[name]) is not None:
                    gauge.add_metric([agent, str(number)], value)
        yield gauge


def _gauge(name: str, meaning: str, label: str, values: dict[str, int] | dict[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"memcurator_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
