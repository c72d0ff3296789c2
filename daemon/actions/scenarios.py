"""Saving an agent's runs as scenarios, and running them again."""

from memcurator.agents.curator.run import Progress
from memcurator.agents.models.endpoint import Usage
from memcurator.daemon.settings import Settings
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Expectations
from memcurator.storage.memory.layout import Memory
from memcurator.storage.runs import scenarios
from memcurator.storage.runs.scenarios import Played, Recording


def save(db: Database, job_id: int, expected: Expectations, *, by: str) -> Recording:
    with db.transaction() as session:
        return scenarios.save(session, job_id, expected, by=by)


def remove(db: Database, job_id: int) -> None:
    with db.transaction() as session:
        scenarios.remove(session, job_id)


def listed(db: Database, agent: Agent) -> list[Recording]:
    with db.transaction() as session:
        return scenarios.recordings(session, agent)


def play(
    settings: Settings, db: Database, agent: Agent, memory: Memory, recordings: list[Recording], progress: Progress
) -> tuple[list[Played], Usage]:
    """Run the agent with this memory on each scenario. Without a model that can run jobs, none is run."""
    played = []
    usage = Usage()
    if recordings and not settings.harness(agent) and (endpoint := settings.endpoint(agent)):
        # Deep Agents takes seconds to import.
        from memcurator.agents.runner import playback, run

        dependencies = run.Dependencies(endpoint, settings.embedding, settings.secrets)
        for done, recording in enumerate(recordings):
            progress("Running scenarios", done, len(recordings))
            one, spent = playback.play(db, agent, memory.core(), recording, dependencies)
            played.append(one)
            usage.add(spent)
    return played, usage
