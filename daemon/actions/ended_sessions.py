"""Stores the conversations that the session-end hook has left a note about in the state folder."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from memcurator.agents.collect.files import collect_ended
from memcurator.agents.collect.threads import collect_ended_thread
from memcurator.agents.curator.run import CollectContext, Report, Request
from memcurator.daemon.actions.curating import under
from memcurator.daemon.hook import ENDED
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import agent_around
from memcurator.storage.base import git
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.memory.harnesses import DEEP_AGENTS_CLI
from memcurator.storage.transcripts.discovery import Project
from memcurator.storage.transcripts.reading import TranscriptError


class Note(BaseModel):
    transcript: Path | None
    cwd: Path
    session: str | None


def take_in(settings: Settings, db: Database, *, settle: float = 0) -> list[Agent]:
    """Store the conversations that have ended. Return the agents for which one of them asked to remember.

    A harness may write its last lines after the hook, so a note is left for `settle` seconds. A transcript that
    cannot be read is left to the next curation, which says why.
    """
    asked = []
    for file in sorted((settings.home / ENDED).glob("*.json")):
        with suppress(FileNotFoundError):  # Another process took it.
            written = file.stat().st_mtime
            if 0 <= time.time() - written < settle:
                continue
            with suppress(ValueError, OSError, TranscriptError):
                if agent := _store(settings, db, Note.model_validate_json(file.read_bytes())):
                    asked.append(agent)
            if file.stat().st_mtime == written:
                file.unlink()
    return asked


def _store(settings: Settings, db: Database, note: Note) -> Agent | None:
    """Store the conversation that a note is about. Return its agent if the person asked to remember."""
    if not (agent := _agent_of(db, note.cwd)):
        return None
    intake = CollectContext(db, agent, under(settings, Request()), Report(""), lambda *_: None)
    has_asked = False
    if note.session and _is_of_deep_agents(note):
        has_asked = collect_ended_thread(intake, note.session)
    for path in _transcripts(agent, note):
        with suppress(ValueError, OSError, TranscriptError):
            has_asked |= collect_ended(intake, path)
    return agent if has_asked else None


def _agent_of(db: Database, cwd: Path) -> Agent | None:
    """Return the agent of this folder, or of the same folder in another git worktree."""
    if agent := agent_around(db, cwd):
        return agent
    for twin in git.in_worktrees(cwd):
        if agent := agent_around(db, twin):
            return agent
    return None


def _is_of_deep_agents(note: Note) -> bool:
    return note.transcript is not None and note.transcript.resolve().is_relative_to(DEEP_AGENTS_CLI.home().resolve())


def _transcripts(agent: Agent, note: Note) -> Iterator[Path]:
    if note.transcript:
        yield note.cwd / note.transcript
    elif note.session and agent.folder:
        yield from (path for path in map(Path, Project(Path(agent.folder)).candidates()) if note.session in path.name)
