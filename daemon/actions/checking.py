"""Testing the memory as it is now: its files, its size, and the probes of approved proposals."""

from dataclasses import dataclass
from pathlib import Path

from memcurator.agents.curator.run import Progress
from memcurator.agents.health import Problem, examine
from memcurator.agents.models.endpoint import Usage
from memcurator.agents.models.meter import Meter
from memcurator.daemon.settings import Settings
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.inbox import regression
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.folder import read_memory
from memcurator.storage.memory.probes import Probe, Reply
from memcurator.storage.usage.answers import AnswerCache


@dataclass(frozen=True)
class CheckResult:
    files: int
    problems: list[Problem]
    probes: list[Probe]
    owners: dict[Probe, str]
    """The id of the proposal that each stored probe came from."""
    replies: dict[Probe, Reply]
    """Empty if no chat model is set."""
    usage: Usage

    @property
    def failed(self) -> list[tuple[Probe, Reply]]:
        return [(probe, reply) for probe, reply in self.replies.items() if not probe.passes(reply)]


def check(
    settings: Settings,
    db: Database,
    agent: Agent | None,
    folder: Path,
    *,
    probe_file: Path | None,
    budget: int | None,
    progress: Progress,
) -> CheckResult:
    """Test the agent's memory, or the folder's if it has no agent. `probe_file` replaces the stored probes."""
    memory = sync_memory(db, agent) if agent else read_memory(folder)
    probes, owners = _probes(db, agent, probe_file)
    if agent and budget is None:
        budget = agent.budget
    problems = examine(agent.folder if agent else str(folder), memory, budget)
    if not probes or not (endpoint := settings.endpoint(agent)):
        return CheckResult(len(memory.files), problems, probes, owners, {}, Usage())
    # The client takes a second to import.
    from memcurator.agents.curator.verify.prober import Prober
    from memcurator.agents.models.chat import ChatModel

    model = ChatModel(endpoint, AnswerCache(db, agent), Meter(db, agent, endpoint)) if agent else ChatModel(endpoint)
    progress("Replaying probes", 0, 0)
    replies = Prober(model, settings.secrets).answer(memory, probes)
    return CheckResult(len(memory.files), problems, probes, owners, replies, model.usage)


def export_probes(db: Database, agent: Agent, path: Path, *, probe_file: Path | None) -> int:
    """Write the probes that `check` would replay to a file, and return how many they are."""
    sync_memory(db, agent)
    probes, _ = _probes(db, agent, probe_file)
    regression.write_probes(path, probes)
    return len(probes)


def drop_probes(db: Database, agent: Agent, proposal_id: int) -> None:
    """Stop replaying the probes of a proposal whose rule the person has changed on purpose."""
    sync_memory(db, agent)
    with db.transaction() as session:
        regression.drop_probes(session, agent, proposal_id)


def _probes(db: Database, agent: Agent | None, probe_file: Path | None) -> tuple[list[Probe], dict[Probe, str]]:
    if probe_file:
        return regression.read_probes(probe_file), {}
    if agent is None:
        return [], {}
    with db.transaction() as session:
        stored = regression.regression_set(session, agent)
    return [probe for _, probe in stored], {probe: str(proposal_id) for proposal_id, probe in stored}
