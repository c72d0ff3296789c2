"""Finding the folders on this machine in which the person has talked with coding agents."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from memcurator.agents.collect.census import count_by_folder
from memcurator.agents.curator.run import Progress
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import add_agent, agent_around
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.connection import Database
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.transcripts.discovery import project_around


@dataclass
class Discovered:
    """A project that has conversations."""

    folder: Path
    agent: str | None
    """Its agent's name, if it is registered."""
    conversations: Counter[str] = field(default_factory=Counter)
    """How many each harness has, by its name."""


def discover(settings: Settings, db: Database, progress: Progress) -> list[Discovered]:
    """Return the projects that still exist, those with most conversations first. Nothing is stored.

    The home folder is no project: its memory would be every project's files.
    """
    found: dict[Path, Discovered] = {}
    for cwd, counts in count_by_folder(progress).items():
        folder = project_around(cwd)
        if folder is None or Path.home().resolve().is_relative_to(folder) or folder.is_relative_to(settings.home):
            continue
        agent = agent_around(db, Path(cwd)) or agent_around(db, folder, above=False)
        if agent and agent.folder:
            folder = Path(agent.folder)
        found.setdefault(folder, Discovered(folder, agent.name if agent else None)).conversations.update(counts)
    return sorted(found.values(), key=lambda one: (-one.conversations.total(), one.folder))


def register(settings: Settings, db: Database, picked: list[Discovered]) -> list[str]:
    """Link an agent to each project, and return warnings. No `tools.json` is approved: nobody has looked at it."""
    warnings = []
    for project in picked:
        try:
            settings.check_apart_from(project.folder)
            agent = add_agent(db, project.folder)
            project.agent = agent.name
            sync_memory(db, agent)
        except CuratorError as error:
            warnings.append(str(error))
    return warnings
