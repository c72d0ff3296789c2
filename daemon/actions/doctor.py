"""Finds out why a set-up does not work. Each check returns a message, or raises with the cause."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from memcurator.agents.models import trying
from memcurator.daemon.actions import agents
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import agent_named, all_agents
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted
from memcurator.storage.database.tables import Agent
from memcurator.storage.memory.folder import destination, read_memory
from memcurator.storage.memory.validation import problems
from memcurator.storage.transcripts.discovery import Project


class Diagnosis(BaseModel):
    check: str
    status: Literal["ok", "failed", "skipped"]
    message: str


def diagnose(load_settings: Callable[[], Settings], agent_name: str | None, *, notify: bool) -> list[Diagnosis]:
    """Run every check. If the settings cannot be loaded, their check fails and the others are skipped."""
    checks: dict[str, Callable[[Settings], str]] = {
        "endpoint": lambda settings: _endpoint(settings, agent_name),
        "settings": lambda settings: _settings(settings, _folder(settings, agent_name)),
        "files": lambda settings: _files(_folder(settings, agent_name)),
        "database": lambda settings: _database(settings, agent_name),
    }
    if notify:
        checks["notify"] = _notify
    try:
        settings = load_settings()
    except CuratorError as error:
        found = {name: Diagnosis(check=name, status="skipped", message="Needs valid settings.") for name in checks}
        found["settings"] = Diagnosis(check="settings", status="failed", message=str(error))
        return list(found.values())
    return [_run(name, check, settings) for name, check in checks.items()]


def _run(name: str, check: Callable[[Settings], str], settings: Settings) -> Diagnosis:
    try:
        return Diagnosis(check=name, status="ok", message=check(settings))
    except CuratorError as error:
        return Diagnosis(check=name, status="failed", message=str(error))


def _agent(settings: Settings, name: str | None) -> Agent | None:
    with suppress(CuratorError), settings.database() as db:  # The database's own check reports its faults.
        return agents.find(db, name)
    return None


def _folder(settings: Settings, name: str | None) -> Path | None:
    """Return the folder to check, or None for a hosted agent."""
    if agent := _agent(settings, name):
        return Path(agent.folder) if agent.folder else None
    return Path.cwd().resolve()


def _endpoint(settings: Settings, name: str | None) -> str:
    if not (endpoint := settings.endpoint(_agent(settings, name))):
        return "No chat model is set, so the built-in engine works and nothing is sent."
    each = [replace(endpoint, fallback=None)]
    if endpoint.fallback:
        each.append(endpoint.fallback)
    return " ".join(map(trying.try_out, each))


def _notify(settings: Settings) -> str:
    from memcurator.daemon.service.notifier import Notifier

    if not settings.notify:
        raise CuratorError("Nobody is notified. Set MEMCURATOR_NOTIFY to one or more Apprise URLs.")
    Notifier(settings).test()
    return f"Sent a test to {counted(len(settings.notify), 'recipient')}."


def _settings(settings: Settings, folder: Path | None) -> str:
    if folder:
        settings.check_apart_from(folder)
    return f"Valid. The state folder is {settings.home}."


def _files(folder: Path | None) -> str:
    if folder is None:
        return "The agent is hosted, so it has no folder. `memcurator check` looks at its memory."
    memory = read_memory(folder)
    for path in memory.files or ["AGENTS.md"]:
        destination(folder, path)
    if invalid := [f"{path}: {problem}" for path, text in memory.files.items() for problem in problems(path, text)]:
        raise CuratorError(f"Invalid: {'; '.join(invalid)}. Fix that by hand.")
    project = Project(folder)
    transcripts = counted(len(project.candidates() + project.gemini_sessions()), "transcript")
    return f"{counted(len(memory.files), 'memory file')} in {folder}; {transcripts} to choose from."


def _database(settings: Settings, name: str | None) -> str:
    with settings.database() as db:
        if name:
            agent_named(db, name)
        return f"{db}, with {counted(len(all_agents(db)), 'agent')}."
