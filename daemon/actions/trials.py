"""Trying a proposal on a share of an agent's threads."""

from sqlalchemy import exists, select

from memcurator.storage.access import idempotency
from memcurator.storage.access.idempotency import Key
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Job, Proposal
from memcurator.storage.inbox import proposals
from memcurator.storage.inbox.sync import locked_memory
from memcurator.storage.runs import trials


def set_share(
    db: Database, agent: Agent, proposal_id: int, share: int | None, *, by: str, key: Key | None = None
) -> Proposal:
    """Make a proposal live for this percentage of the agent's threads. 0 stops its trial."""
    with locked_memory(db, agent) as memory, db.transaction() as session:

        def change() -> str:
            trials.set_share(session, agent, proposal_id, share, memory, by=by)
            return str(proposal_id)

        idempotency.once(session, key, change)
    with db.transaction() as session:
        return proposals.find(session, agent, proposal_id)


def has_runs(db: Database, agent: Agent) -> bool:
    """Say whether the agent was ever given a job. A trial reaches nothing else."""
    with db.transaction() as session:
        return bool(session.scalar(select(exists().where(Job.agent_id == agent.id, Job.kind == "run"))))


def count(db: Database, agent_id: int | None = None) -> None:
    """Count the sides of the running trials, of one agent or of all, and end those that are clearly worse."""
    with db.transaction() as session:
        on_trial = trials.running(session, agent_id)
    for proposal_id in on_trial:
        with db.transaction() as session:
            trials.count(session, proposal_id)
