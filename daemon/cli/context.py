"""What most commands share: common options, the settings, and finding the agent."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from memcurator.agents.models.endpoint import ProviderName
from memcurator.daemon.actions import agents, memory
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import storable
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import PERSON, Agent

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AgentName = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="The agent. By default, this folder's.")]
Folder = Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The memory's folder. By default, this one.")]
Model = Annotated[str | None, typer.Option(metavar="NAME", help="The chat model. Overrides MEMCURATOR_MODEL.")]
Provider = Annotated[
    ProviderName | None, typer.Option(case_sensitive=False, help="Where the model runs. Overrides MEMCURATOR_PROVIDER.")
]
Budget = Annotated[
    int | None,
    typer.Option(metavar="TOKENS", min=1, help="Limit the always-loaded tokens, overriding the agent's budget."),
]
User = Annotated[
    str | None,
    typer.Option(metavar="U", callback=lambda name: storable(name or "").strip() or None, help="On whose behalf."),
]
OnlyUser = Annotated[
    str | None,
    typer.Option("--user", metavar="U", callback=lambda name: name and storable(name), help="Only this user's."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Make the change without asking.")]
JobId = Annotated[int, typer.Argument(metavar="ID", help="The job.")]
ProposalId = Annotated[int, typer.Argument(metavar="ID", help="The proposal.")]


@dataclass(frozen=True)
class SettingsFiles:
    config: Path | None
    env_file: Path | None


def settings_of(context: typer.Context, **flags: object) -> Settings:
    named: SettingsFiles = context.obj
    return Settings.load(named.config, named.env_file, **flags)


def prefer_flags(agent: Agent | None, provider: str | None, model: str | None) -> None:
    """Let a command's flags win over an agent's own provider and models. Nothing is stored."""
    if not agent:
        return
    if model:
        agent.models = {"default": model}
    elif provider and provider != agent.provider:
        agent.models = {}
    if provider:
        agent.provider = provider


def person() -> str:
    """Return the name of the user at the terminal, under which decisions are recorded."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"


def find_agent(db: Database, name: str | None, *, or_person: bool = False) -> Agent:
    """Return the named agent, or this folder's. With `or_person`, the name may be that of the person's own files."""
    if name == PERSON and or_person:
        return agents.of_person(db)
    if name == PERSON:
        raise CuratorError(f"{PERSON} is your own files, which this command does not work on. Name a project's agent.")
    agent = agents.find(db, name)
    if agent is None:
        raise CuratorError(f"{Path.cwd()} has no agent yet. Run `memcurator curate` here, or pass --agent NAME.")
    return agent


@contextmanager
def opened(
    context: typer.Context, name: str | None, *, or_person: bool = False, needs_folder: bool = True
) -> Iterator[tuple[Database, Agent]]:
    """Open the database, and find the agent. A crashed approval is finished first, and hand edits are recorded.

    Without `needs_folder`, the agent's folder may be missing, or on another host.
    """
    with settings_of(context).database() as db:
        agent = find_agent(db, name, or_person=or_person)
        if needs_folder:
            memory.sync(db, agent)
        else:
            memory.sync_if_here(db, agent)
        yield db, agent
