"""Collect: store what is new in the finished conversations. A file that has not changed is not opened."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from memcurator.agents.collect import checkpointers, intake
from memcurator.agents.collect.threads import collect_threads
from memcurator.agents.curator.run import Intake
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import store
from memcurator.storage.transcripts.discovery import Project, deepagents_home
from memcurator.storage.transcripts.reading import Transcript, TranscriptError, transcript_files
from memcurator.storage.transcripts.turns import Conversation

_RECORDS_TO_FIND_CWD = 50


@dataclass(frozen=True)
class _Source:
    """How some files came to be listed."""

    teachers: tuple[str, ...] = ()
    project: Project | None = None
    """Where given, a file counts only if its conversation took place there."""
    is_finished: bool = False

    def stamp(self, path: str | Path) -> str:
        status = os.stat(path)  # noqa: PTH116 (making a Path takes as long again)
        return f"{status.st_size} {status.st_mtime_ns} {self._teachers}"

    @cached_property
    def elsewhere(self) -> str:
        """The stamp of another folder's conversation, which stays that however it grows."""
        return digest(*map(str, self.project.roots if self.project else ()))

    @cached_property
    def _teachers(self) -> str:
        return digest(sorted(self.teachers))[:16] if self.teachers else ""


def collect(run: Intake) -> None:
    named = run.agent.sources if run.request.sources is None else list(map(str, run.request.sources))
    project = Project(Path(run.agent.folder)) if run.agent.folder and run.request.sources is None else None
    databases: dict[str, Project | None] = dict.fromkeys(filter(checkpointers.is_checkpointer, named))
    if project and (threads := deepagents_home() / ".state" / "sessions.db").is_file():
        databases.setdefault(str(threads.resolve()), project)
    files = _files(run, [source for source in named if source not in databases], project)
    with run.db.transaction() as session:
        stamps = store.stamps(session, run.agent)
    errors, active, changed, batch = [], [], _changed(run, files, stamps), intake.Batch(run)
    for done, (path, source) in enumerate(changed):
        run.progress("Reading transcripts", done, len(changed))
        try:
            if _visit(batch, path, source):
                active.append((path, source))
        except TranscriptError as error:
            errors.append(error)
        except OSError as error:
            errors.append(TranscriptError(f"Cannot read {path}: {error.strerror}. Check it, or leave it out."))
    for database, of_project in databases.items():
        try:
            collect_threads(batch, database, stamps, of_project)
        except TranscriptError as error:
            errors.append(error)
    batch.store()
    if errors and len(errors) == len(files) + len(databases) and run.request.sources is not None:
        raise errors[0]
    run.report.warnings += map(str, errors)
    if active and run.request.latest_is_finished:
        active.sort(key=lambda one: _modified(one[0]))
        _read(batch, *active.pop())
    batch.store()
    run.report.active += len(active)


def collect_ended(run: Intake, path: Path) -> bool:
    """Store a transcript whose harness says that it has ended. True where it newly asks to remember."""
    asks = _read(batch := intake.Batch(run), path, _Source())
    batch.store()
    return asks


def _files(run: Intake, named: list[str], project: Project | None) -> dict[str, _Source]:
    files: dict[str, _Source] = {}
    if project:
        files |= dict.fromkeys(project.candidates(), _Source(project=project))
        files |= dict.fromkeys(project.gemini_sessions(), _Source())
    source = _Source(intake.teachers(run), is_finished=run.request.sources is not None)
    for path in named:
        try:
            files |= dict.fromkeys(transcript_files(Path(path)), source)
        except TranscriptError:
            if source.is_finished:
                raise
            run.report.warnings.append(f"The source {path} is missing. Change it with `memcurator agents set`.")
    return files


def _changed(run: Intake, files: dict[str, _Source], stamps: dict[str, str]) -> list[tuple[Path, _Source]]:
    changed = []
    for path, source in files.items():
        known = stamps.get(store.path_key(path))
        if known == source.elsewhere:
            continue
        try:
            current = source.stamp(path)
        except OSError:
            current = "Reading it will say why."
        if known == current:
            run.report.transcripts += 1
        elif not (source.project and known == _unplaced(current)):
            changed.append((Path(path), source))
    return changed


def _unplaced(stamp: str) -> str:
    """Of a file that names no folder yet, and may come to."""
    return f"unplaced {stamp}"


def _visit(batch: intake.Batch, path: Path, source: _Source) -> bool:
    """Read the file if it is ours and finished. True where it is still being written."""
    run, stamp = batch.run, source.stamp(path)
    if source.project and not source.project.holds(cwd := _cwd(path)):
        batch.mark_seen(path, source.elsewhere if cwd else _unplaced(stamp))
        return False
    run.report.transcripts += 1
    if not source.is_finished and _is_active(run, path, source):
        return True
    _read(batch, path, source)
    return False


def _is_active(run: Intake, path: Path, source: _Source) -> bool:
    """A file that was just copied here may hold a conversation that ended long ago."""
    idle_since = run.request.clock() - run.request.idle
    if _modified(path) <= idle_since:
        return False
    is_empty, is_recent = True, False
    for conversation in _conversations(Transcript(path, run.request.secrets), source):
        if intake.newly_asks_to_remember(run, conversation):
            return False
        is_empty, is_recent = False, is_recent or not conversation.ended_at or conversation.ended_at > idle_since
    return is_empty or is_recent


def _cwd(path: Path) -> str | None:
    for most in (_RECORDS_TO_FIND_CWD, None):
        if cwd := next((found.cwd for found in Transcript(path).conversations(most_records=most)), None):
            return cwd
    return None


def _read(batch: intake.Batch, path: Path, source: _Source) -> bool:
    """True where the transcript newly asks to remember."""
    run, stamp, modified = batch.run, source.stamp(path), _modified(path)
    transcript = Transcript(path, run.request.secrets)
    has_teacher = asks = False
    for conversation in _conversations(transcript, source):
        has_teacher, asks = True, asks or intake.newly_asks_to_remember(run, conversation)
        batch.keep(conversation, str(path), conversation.ended_at or modified)
    run.report.warnings += transcript.warnings()
    if source.teachers and not has_teacher:
        run.report.warnings.append(f"{path} has no user message with the name given by --teacher.")
    batch.mark_seen(path, stamp)
    return asks


def _conversations(transcript: Transcript, source: _Source) -> Iterator[Conversation]:
    """Those in which someone speaks who may teach."""
    vetted = (conversation.taught_by(source.teachers) for conversation in transcript.conversations())
    return (conversation for conversation in vetted if conversation.last_human())


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
