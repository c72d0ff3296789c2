"""The agents that a token reaches."""

from fastapi import APIRouter

from memcurator.daemon.records.curation import AgentRecord
from memcurator.daemon.web.auth.callers import TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.service import TheService
from memcurator.storage.agents import all_agents

router = APIRouter(tags=["agents"])


@router.get("/agents")
def list_agents(caller: TheCaller, paging: ThePaging, service: TheService) -> Page[AgentRecord]:
    """By name."""
    reached = {agent.name: agent for agent in all_agents(service.db) if caller.reaches(agent.name)}
    return paging.by_name(reached, lambda name: AgentRecord.of(reached[name]))
