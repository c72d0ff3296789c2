"""A worker that is driven by hand, with no daemon and no DBOS."""

from sqlalchemy import update

from memcurator.daemon.service.worker import Worker
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import agent_named
from memcurator.storage.database.tables import Job, now
from memcurator.storage.queue import dispatch, hosts, jobs


class Hand:
    def __init__(self, db, host="here"):
        self.db, self.host = db, host
        hosts.beat(db, host, "http://127.0.0.1:1", has_model=True)

    def ask(self, name, trigger="request"):
        agent = agent_named(self.db, name)
        with self.db.transaction() as session:
            return jobs.request_curation(session, agent, trigger).id

    def line(self):
        with self.db.transaction() as session:
            return [(job.id, job.ticket) for job in dispatch.next_in_line(session, 4)]

    def work(self, ticket=None):
        """Run one job, and return it as it then stands."""
        ticket = ticket or self.line()[0]
        Worker(Settings.load(), self.db, self.host).work(ticket)
        return self.job(ticket[0])

    def job(self, job_id):
        with self.db.transaction() as session:
            return jobs.find(session, int(job_id))

    def skip_pauses(self):
        with self.db.transaction() as session:
            session.execute(update(Job).values(due_at=now()))
