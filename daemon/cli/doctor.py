"""`doctor`: why the set-up does not work."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import BaseModel

from memcurator.daemon.cli.context import AgentName, AsJson, settings_of
from memcurator.daemon.cli.terminal import plain, print_json, say
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import agent_around, agent_named, all_agents
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted
from memcurator.storage.memory.folder import destination, read_memory
from memcurator.storage.memory.validation import problems
from memcurator.storage.transcripts.discovery import Project


class Ready(BaseModel):
    ready: bool


class Finding(BaseModel):
    check: str
    status: Literal["ok", "failed", "skipped"]
    message: str


def doctor(
    context: typer.Context,
    notify: Annotated[bool, typer.Option("--notify", help="Also send a test notification.")] = False,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Check the endpoint, the settings, the files and the database. Sends no conversation."""
    checks: dict[str, Callable[[Settings], str]] = {
        "endpoint": _endpoint,
        "settings": lambda settings: _settings(settings, _folder(settings, agent_name)),
        "files": lambda settings: _files(_folder(settings, agent_name)),
        "database": lambda settings: _database(settings, agent_name),
    } | ({"notify": _notify} if notify else {})
    try:
        settings = settings_of(context)
    except CuratorError as error:
        findings = [Finding(check=name, status="skipped", message="Needs valid settings.") for name in checks]
        findings[1] = Finding(check="settings", status="failed", message=str(error))
    else:
        findings = [_run(name, check, settings) for name, check in checks.items()]
    if as_json:
        print_json([finding.model_dump() for finding in findings])
    for finding in findings if not as_json else ():
        style = {"ok": "green", "failed": "red", "skipped": "dim"}[finding.status]
        say(plain(f"{finding.status:<8}", style), f"{finding.check:<10}{finding.message}")
    if any(finding.status == "failed" for finding in findings):
        raise typer.Exit(1)


def _run(name: str, check: Callable[[Settings], str], settings: Settings) -> Finding:
    try:
        return Finding(check=name, status="ok", message=check(settings))
    except CuratorError as error:
        return Finding(check=name, status="failed", message=str(error))


def _folder(settings: Settings, name: str | None) -> Path | None:
    """None for a hosted agent."""
    with suppress(CuratorError), settings.database() as db:  # The database's own check reports its faults.
        if agent := agent_named(db, name) if name else agent_around(db, Path.cwd()):
            return Path(agent.folder) if agent.folder else None
    return Path.cwd().resolve()


def _endpoint(settings: Settings) -> str:
    if not (endpoint := settings.endpoint()):
        return "No chat model is set, so the built-in engine works and nothing is sent."
    from memcurator.agents.models.chat import ChatModel

    each = [replace(endpoint, fallback=None), *filter(None, [endpoint.fallback])]
    for one in each:
        ChatModel(one).ask([("user", 'Answer with this JSON alone: {"ready": true}')], Ready)
    return " ".join(f"{one.model} answers at {one.address}." for one in each)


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
        raise CuratorError(f"Invalid: {'; '.join(invalid)}. Mend that by hand.")
    transcripts = counted(len((project := Project(folder)).candidates() + project.gemini_sessions()), "transcript")
    return f"{counted(len(memory.files), 'memory file')} in {folder}; {transcripts} to choose from."


def _database(settings: Settings, name: str | None) -> str:
    with settings.database() as db:
        if name:
            agent_named(db, name)
        return f"{db}, with {counted(len(all_agents(db)), 'agent')}."
