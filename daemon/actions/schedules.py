"""Runs that the daemon submits on a schedule."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from memcurator.daemon import cron
from memcurator.daemon.actions import agents, running
from memcurator.daemon.settings import Settings
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, ScheduledJob
from memcurator.storage.runs import scheduled_jobs
from memcurator.storage.runs.agent_runs import RunRequest


class Slot(NamedTuple):
    """The next time that a schedule fires."""

    at: datetime
    agent: str
    what: str
    schedule: str


def add(settings: Settings, db: Database, agent: Agent, asked: RunRequest, schedule: str, *, by: str) -> ScheduledJob:
    """Store a run to be submitted at the times of a cron expression."""
    checked = running.checked(settings, db, agent, asked)
    with db.transaction() as session:
        added = scheduled_jobs.add(session, agent, checked, cron.checked(schedule), by=by)
        session.refresh(added)
        return added


def listed(db: Database, agent: Agent | None = None) -> list[ScheduledJob]:
    with db.transaction() as session:
        return scheduled_jobs.listed(session, agent)


def remove(db: Database, number: int) -> None:
    with db.transaction() as session:
        scheduled_jobs.remove(session, number)


def upcoming(settings: Settings, db: Database, agent_names: Collection[str], words: str = "") -> list[Slot]:
    """Return the next slot of each scheduled curation and run of these agents that has these words, soonest first."""
    by_id = {agent.id: agent for agent in agents.listed(db, agent_names)}
    slots = []
    for agent in by_id.values():
        if agent.schedule and (at := cron.next_run(agent, settings.timezone)):
            slots.append(Slot(at, agent.name, "Curation", agent.schedule))
    for run in listed(db):
        if run.agent_id in by_id and (at := cron.next_run(run, settings.timezone)):
            slots.append(Slot(at, run.agent.name, run.text, run.schedule))
    wanted = words.casefold().split()
    return sorted(slot for slot in slots if all(word in f"{slot.agent} {slot.what}".casefold() for word in wanted))
