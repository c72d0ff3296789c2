"""The route that lists the agents that a token may use."""

from fastapi import APIRouter

from memcurator.daemon.actions import agents
from memcurator.daemon.records.curation import AgentRecord
from memcurator.daemon.web.auth.callers import TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.service import TheService

router = APIRouter(tags=["agents"])


@router.get("/agents")
def list_agents(caller: TheCaller, paging: ThePaging, service: TheService) -> Page[AgentRecord]:
    """List the agents that this token may use, by name."""
    found = {agent.name: agent for agent in agents.listed(service.db, caller.agents)}
    return paging.by_name(found, lambda name: AgentRecord.of(found[name]))
