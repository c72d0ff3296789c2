"""Stores what is new in the finished conversations. A file that has not changed is not opened."""

import os
import re
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from memcurator.agents.collect import checkpointers, intake, lost_folders, team
from memcurator.agents.collect.threads import collect_threads
from memcurator.agents.curator.run import CollectContext
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import resumed, seen_files
from memcurator.storage.memory.harnesses import DEEP_AGENTS_CLI, OPENCODE
from memcurator.storage.transcripts import entire
from memcurator.storage.transcripts.discovery import Project, claude_sessions
from memcurator.storage.transcripts.lost_folders import is_lost
from memcurator.storage.transcripts.reading import Transcript, TranscriptError, reader_version, transcript_files
from memcurator.storage.transcripts.turns import READER_VERSION, Conversation

_RECORDS_TO_FIND_CWD = 50
_WAS_READ = re.compile(r"\d+ \d+ (?: |$)")
"""The stamp of a file that was read for this agent with no teachers, by any version."""


@dataclass(frozen=True)
class _Source:
    """Where some files come from, and how to read them."""

    teachers: tuple[str, ...] = ()
    project: Project | None = None
    """Where given, a file counts only if its conversation took place there."""
    is_finished: bool = False
    programs_teach: bool = False

    def stamp(self, path: str | Path) -> str:
        """Return a text that changes when the file does, or when it would be read differently."""
        status = os.stat(path)  # noqa: PTH116 (making a Path takes as long again)
        reader = reader_version(programs_teach=self.programs_teach)
        return f"{status.st_size} {status.st_mtime_ns} {self._teachers} {reader}"

    @cached_property
    def elsewhere(self) -> str:
        """The stamp of another project's conversation. It stays the same when the file grows."""
        return digest(READER_VERSION, *map(str, self.project.roots if self.project else ()))

    @cached_property
    def _teachers(self) -> str:
        return digest(sorted(self.teachers))[:16] if self.teachers else ""


def collect(run: CollectContext) -> None:
    """Store the new turns of the request's transcripts, or of the agent's sources and folder."""
    named = run.agent.sources if run.request.sources is None else list(map(str, run.request.sources))
    project = Project(Path(run.agent.folder)) if run.agent.folder and run.request.sources is None else None
    databases: dict[str, Project | None] = dict.fromkeys(filter(checkpointers.is_checkpointer, named))
    for threads in (*DEEP_AGENTS_CLI.transcript_paths(), *OPENCODE.transcript_paths()):
        if project and threads.is_file():
            databases.setdefault(str(threads.resolve()), project)
    files = _files(run, [source for source in named if source not in (*databases, entire.BRANCH)], project)
    with run.db.transaction() as session:
        stamps = seen_files.stamps(session, run.agent)
    batch = intake.Batch(run)
    changed = _changed(run, files, stamps)
    if project:
        changed = _placed(
            batch, _Source(project=project, programs_teach=run.request.learn_from_programs), changed, files, stamps
        )
    errors: list[TranscriptError] = []
    active: list[tuple[Path, _Source]] = []
    for done, (path, source) in enumerate(changed):
        run.progress("Reading transcripts", done, len(changed))
        try:
            if _visit(batch, path, source):
                active.append((path, source))
        except (TranscriptError, OSError) as error:
            errors.append(_as_error(path, error))
    for database, of_project in databases.items():
        try:
            collect_threads(batch, database, stamps, of_project)
        except TranscriptError as error:
            errors.append(error)
    if reads_branch := entire.BRANCH in named:
        try:
            team.collect_branch(batch, stamps)
        except TranscriptError as error:
            errors.append(error)
    elif project:
        team.offer_branch(batch, project.roots[0], stamps)
    batch.store()
    if errors and len(errors) == len(files) + len(databases) + reads_branch and run.request.sources is not None:
        raise errors[0]
    run.report.warnings += map(str, errors)
    if active and run.request.latest_is_finished:
        active.sort(key=lambda one: _modified(one[0]))
        _read(batch, *active.pop())
    batch.store()
    run.report.active += len(active)


def collect_ended(run: CollectContext, path: Path) -> bool:
    """Store a transcript whose harness says that it has ended. Returns True if it newly asks to remember."""
    asks = _read(batch := intake.Batch(run), path, _Source(programs_teach=run.request.learn_from_programs))
    batch.store()
    return asks


def _files(run: CollectContext, named: list[str], project: Project | None) -> dict[str, _Source]:
    files: dict[str, _Source] = {}
    if project:
        files |= dict.fromkeys(
            project.candidates(), _Source(project=project, programs_teach=run.request.learn_from_programs)
        )
        files |= dict.fromkeys(project.gemini_sessions(), _Source(programs_teach=run.request.learn_from_programs))
    source = _Source(
        intake.teachers(run),
        is_finished=run.request.sources is not None,
        programs_teach=run.request.learn_from_programs,
    )
    for path in named:
        try:
            files |= dict.fromkeys(transcript_files(Path(path)), source)
        except TranscriptError:
            if source.is_finished:
                raise
            run.report.warnings.append(f"The source {path} is missing. Change it with `memcurator agents set`.")
    return files


def _changed(run: CollectContext, files: dict[str, _Source], stamps: dict[str, str]) -> list[tuple[Path, _Source]]:
    """Return the files whose stamp is not the stored one."""
    changed = []
    for path, source in files.items():
        known = stamps.get(seen_files.path_key(path))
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


def _as_error(path: Path, error: TranscriptError | OSError) -> TranscriptError:
    if isinstance(error, TranscriptError):
        return error
    return TranscriptError(f"Cannot read {path}: {error.strerror}. Check it, or leave it out.")


def _unplaced(stamp: str) -> str:
    """Return the stamp of a file that names no folder yet. It is looked at again when it grows."""
    return f"unplaced {stamp}"


def _placed(
    batch: intake.Batch,
    discovered: _Source,
    changed: list[tuple[Path, _Source]],
    listed: Container[str],
    stamps: dict[str, str],
) -> list[tuple[Path, _Source]]:
    """Return the changed files without those of other projects, and with ours from folders that no longer exist."""
    project = discovered.project
    assert project
    lost = [path for path in _in_lost_folders(batch, discovered, stamps) if str(path) not in listed]
    kept: list[tuple[Path, _Source]] = []
    for done, (path, source) in enumerate(changed):
        if source.project is None:
            kept.append((path, source))
            continue
        batch.run.progress("Finding transcripts", done, len(changed))
        try:
            stamp, cwd = source.stamp(path), folder_of(path)
        except (TranscriptError, OSError) as error:
            batch.run.report.warnings.append(str(_as_error(path, error)))
            continue
        if project.holds(cwd):
            kept.append((path, source))
        elif is_lost(cwd):
            lost.append(path)
        else:
            batch.mark_seen(path, source.elsewhere if cwd else _unplaced(stamp))
    lost_folders.remember_folders(batch, project.roots, stamps)
    ours = {path for path in lost if _WAS_READ.match(stamps.get(seen_files.path_key(str(path)), ""))}
    ours |= lost_folders.ours(batch, project, [path for path in lost if path not in ours], stamps)
    for path in lost:
        if path in ours:
            kept.append((path, discovered))
        else:
            batch.mark_seen(path, discovered.elsewhere)
    return kept


def _in_lost_folders(batch: intake.Batch, source: _Source, stamps: dict[str, str]) -> list[Path]:
    """Return Claude Code's unread transcripts of every folder that no longer exists."""
    assert source.project
    found = []
    for folder in source.project.claude_folders(ours=False):
        if stamps.get(seen_files.path_key(str(folder))) == source.elsewhere:
            continue
        unread = []
        for path in claude_sessions(folder):
            with suppress(OSError):
                if stamps.get(seen_files.path_key(path)) not in (source.elsewhere, source.stamp(path)):
                    unread.append(Path(path))
        for file in unread:
            with suppress(TranscriptError):
                if (cwd := folder_of(file)) and not is_lost(cwd):
                    batch.mark_seen(folder, source.elsewhere)
                    break
            found.append(file)
    return found


def _visit(batch: intake.Batch, path: Path, source: _Source) -> bool:
    """Read the file if it is finished. Returns True if it is still being written."""
    run = batch.run
    run.report.transcripts += 1
    if not source.is_finished and _is_active(batch, path, source):
        return True
    _read(batch, path, source)
    return False


def _is_active(batch: intake.Batch, path: Path, source: _Source) -> bool:
    """Say whether a conversation may still go on. A file that was just copied here may hold one that ended long ago."""
    run = batch.run
    idle_since = run.request.clock() - run.request.idle
    if _modified(path) <= idle_since:
        return False
    is_empty = True
    is_recent = False
    transcript = Transcript(path, run.request.secrets, programs_teach=source.programs_teach)
    for found in _conversations(batch, transcript, source):
        conversation = intake.as_typed(run, found).taught_by(source.teachers)
        if not conversation.last_human():
            continue
        if intake.newly_asks_to_remember(run, conversation):
            return False
        is_empty = False
        if not conversation.ended_at or conversation.ended_at > idle_since:
            is_recent = True
    return is_empty or is_recent


def folder_of(path: Path) -> str | None:
    """Return the folder in which a transcript's conversation was held. The first records usually name it."""
    for most in (_RECORDS_TO_FIND_CWD, None):
        if cwd := next((found.cwd for found in Transcript(path).conversations(most_records=most)), None):
            return cwd
    return None


def _read(batch: intake.Batch, path: Path, source: _Source) -> bool:
    """Add a transcript's conversations to the batch. Returns True if it newly asks to remember."""
    run = batch.run
    stamp = source.stamp(path)
    modified = _modified(path)
    transcript = Transcript(path, run.request.secrets, programs_teach=source.programs_teach)
    has_teacher = asks = False
    for found in _conversations(batch, transcript, source):
        conversation = intake.as_typed(run, found).taught_by(source.teachers)
        if conversation.last_human():
            has_teacher = True
            asks = asks or intake.newly_asks_to_remember(run, conversation)
            batch.keep(conversation, str(path), conversation.ended_at or modified)
        elif not (found.last_human() or found.delegated or run.request.preview):
            # An older reader may have stored its machine text as the person's.
            batch.keep(conversation, str(path), conversation.ended_at or modified)
    run.report.warnings += transcript.warnings()
    if transcript.has_program and not (has_teacher or source.programs_teach):
        run.report.from_programs += 1
    if source.teachers and not has_teacher:
        run.report.warnings.append(f"{path} has no user message with the name given by --teacher.")
    batch.mark_seen(path, stamp)
    return asks


def _conversations(batch: intake.Batch, transcript: Transcript, source: _Source) -> Iterable[Conversation]:
    """Return a transcript's conversations. One that has only grown is read on from its bookmark."""
    run, path = batch.run, str(transcript.path)
    if path in batch.bookmarks and not run.request.preview and (found := transcript.read_on(*batch.bookmarks[path])):
        conversation = intake.as_typed(run, found).taught_by(source.teachers)
        with run.db.transaction() as session:
            if conversation.last_human() and resumed.only_adds(session, run.agent, conversation, path):
                return [found]
    return transcript.conversations()


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
