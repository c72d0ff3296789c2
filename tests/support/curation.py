"""A curation by plain function calls on one open database, for property tests, which run hundreds."""

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions import curating
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import add_agent


def curate_and_approve(db, project, budget=None):
    """Do what `curate --yes` does. Return the agent, the result, and the proposals as they then stand."""
    agent = add_agent(db, project.folder)
    request = Request(approves_as="test", sources=(project.transcripts,), budget=budget)
    result = curating.curate(Settings.load(), db, agent, request, lambda *_: None)
    outcome = curating.conclude(db, agent, result, approves_new=False, by="test")
    return agent, result, outcome.proposals
