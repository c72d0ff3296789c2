"""What is wrong with agents whose last curation did not fail: a missing folder, or a memory over its budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select, tuple_

from memcurator.daemon.actions import history
from memcurator.storage.agents import is_readable_here
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Revision


@dataclass(frozen=True)
class Trouble:
    agent: Agent
    is_folder_missing: bool
    excess: int
    """How many always loaded tokens are over the budget, at the latest revision."""


def of_agents(db: Database, agents: Sequence[Agent]) -> dict[int, Trouble]:
    """Return the troubles by agent id. Healthy agents are left out."""
    with_budget = [agent.id for agent in agents if agent.budget]
    newest = select(Revision.agent_id, func.max(Revision.number)).where(Revision.agent_id.in_(with_budget))
    query = select(Revision).where(tuple_(Revision.agent_id, Revision.number).in_(newest.group_by(Revision.agent_id)))
    with db.transaction() as session:
        latest = session.scalars(query).all()
    sizes = {revision.agent_id: history.loaded_tokens(db, revision) for revision in latest}
    found = {}
    for agent in agents:
        is_folder_missing = not is_readable_here(agent)
        excess = max(sizes.get(agent.id, 0) - (agent.budget or 0), 0)
        if is_folder_missing or excess:
            found[agent.id] = Trouble(agent, is_folder_missing, excess)
    return found
