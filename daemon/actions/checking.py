"""Testing the memory as it is now: its files, its size, the probes of approved proposals, and the scenarios."""

from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memcurator.agents.curator.run import Progress
from memcurator.agents.curator.verify.prober import Prober
from memcurator.agents.health import Problem, examine
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.endpoint import Usage
from memcurator.agents.models.meter import Meter
from memcurator.daemon.actions import scenarios
from memcurator.daemon.actions.private_files import over_budget
from memcurator.daemon.settings import Settings
from memcurator.storage.base import git
from memcurator.storage.base.text import shorten
from memcurator.storage.conversations.missing_paths import conversations_missing
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.inbox import proposals, regression
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.folder import read_memory
from memcurator.storage.memory.probes import Probe, Reply
from memcurator.storage.runs import trials
from memcurator.storage.runs.scenarios import Played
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
    main_file: str
    prefix: str
    """The path from the repository's root to the memory's folder."""
    scenarios: int = 0
    played: list[Played] = field(default_factory=list)
    """Empty if no model that can run jobs is set."""

    @property
    def failed_scenarios(self) -> list[Played]:
        return [one for one in self.played if one.unmet]

    @property
    def failed(self) -> list[tuple[Probe, Reply]]:
        return [(probe, reply) for probe, reply in self.replies.items() if not probe.passes(reply)]

    @property
    def located(self) -> list[Problem]:
        """Every problem and failed probe, each in a file that is named from the repository's root."""
        broken = [
            Problem("probe", next(iter(probe.files), None), None, f"Stopped working: {shorten(probe.rule, 100)}")
            for probe, _ in self.failed
        ]
        # These go to other services, so they hold no word of the job.
        broken += [
            Problem("scenario", None, None, f"The scenario of job {one.job} fails.") for one in self.failed_scenarios
        ]
        found = dict.fromkeys(self.problems + broken)
        return [replace(problem, file=self.prefix + (problem.file or self.main_file)) for problem in found]


def check(
    settings: Settings,
    db: Database,
    agent: Agent | None,
    folder: Path,
    *,
    probe_file: Path | None,
    budget: int | None,
    progress: Progress,
    replay: bool = True,
    proposal_id: int | None = None,
) -> CheckResult:
    """Test the agent's memory, or the folder's if it has no agent. `probe_file` replaces the stored probes.

    With `proposal_id`, the memory is tested as it would be with that proposal.
    """
    memory = sync_memory(db, agent) if agent else read_memory(folder)
    if agent and proposal_id is not None:
        with db.transaction() as session:
            memory = trials.as_tried(memory, proposals.find_pending(session, agent, proposal_id))
    probes, owners = _probes(db, agent, probe_file)
    if agent:
        budget = budget or agent.budget
        problems = examine(agent.folder, memory, budget, partial(conversations_missing, db, agent))
    else:
        problems = examine(str(folder), memory, budget)
    place = agent.folder if agent else folder
    if place and budget:
        problems += [Problem("size", None, None, said) for said in over_budget(Path(place), memory, budget)]
    prefix = git.prefix(Path(place)) if place else ""
    result = CheckResult(len(memory.files), problems, probes, owners, {}, Usage(), memory.main_file(), prefix)
    if agent:
        recordings = scenarios.listed(db, agent)
        played, usage = scenarios.play(settings, db, agent, memory, recordings if replay else [], progress)
        result = replace(result, scenarios=len(recordings), played=played, usage=usage)
    if not probes or not replay or not (endpoint := settings.endpoint(agent)):
        return result
    model = ChatModel(endpoint, AnswerCache(db, agent), Meter(db, agent, endpoint)) if agent else ChatModel(endpoint)
    progress("Replaying probes", 0, 0)
    with closing(model):
        replies = Prober(model, settings.secrets).answer(memory, probes)
    model.usage.add(result.usage)
    return replace(result, replies=replies, usage=model.usage)


def export_probes(db: Database, agent: Agent, path: Path, *, probe_file: Path | None) -> int:
    """Write the probes that `check` would replay to a file, and return how many they are."""
    sync_memory(db, agent)
    probes, _ = _probes(db, agent, probe_file)
    regression.write_probes(path, probes)
    return len(probes)


def drop_probes(db: Database, agent: Agent, proposal_id: int) -> int:
    """Delete the probes of a proposal whose rule the person has changed on purpose. Return how many there were."""
    sync_memory(db, agent)
    with db.transaction() as session:
        return regression.drop_probes(session, agent, proposal_id)


def _probes(db: Database, agent: Agent | None, probe_file: Path | None) -> tuple[list[Probe], dict[Probe, str]]:
    if probe_file:
        return regression.read_probes(probe_file), {}
    if agent is None:
        return [], {}
    with db.transaction() as session:
        stored = regression.regression_set(session, agent)
    return [probe for _, probe in stored], {probe: str(proposal_id) for proposal_id, probe in stored}
