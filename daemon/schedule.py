"""Fires each agent's schedule. The last slot is kept in the database, so a missed one runs once, on one host."""

from datetime import datetime

from sqlalchemy import select, update

from memcurator.daemon import cron
from memcurator.daemon.logs import log
from memcurator.storage import jobs
from memcurator.storage.database import Database
from memcurator.storage.tables import Agent


def fire_due(db: Database, default_zone: str | None, at: datetime) -> None:
    with db.transaction() as session:
        agents = session.scalars(select(Agent).where(Agent.schedule.is_not(None))).all()
    for agent in agents:
        if (slot := cron.next_run(agent, default_zone)) and slot <= at:
            with db.transaction() as session:
                unfired = update(Agent).where(Agent.id == agent.id, Agent.scheduled_until == agent.scheduled_until)
                if session.scalar(unfired.values(scheduled_until=at).returning(Agent.id)):
                    job = jobs.request_curation(session, agent, "schedule")
                    log.info("slot_fired", agent=agent.name, job=job.id, slot=slot.isoformat())
