"""Finds the transcript files that are new or have changed, and leaves out those of other projects."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from memcurator.agents.collect import intake, lost_folders
from memcurator.agents.curator.run import CollectContext
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import seen_files
from memcurator.storage.transcripts.discovery import Project, claude_sessions
from memcurator.storage.transcripts.lost_folders import is_lost
from memcurator.storage.transcripts.reading import Transcript, TranscriptError, reader_version, transcript_files
from memcurator.storage.transcripts.turns import READER_VERSION

_RECORDS_TO_FIND_CWD = 50
_WAS_READ = re.compile(r"\d+ \d+ (?: |$)")
"""The stamp of a file that was read for this agent with no teachers, by any version."""


@dataclass(frozen=True)
class Source:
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


def listed_files(run: CollectContext, named: list[str], project: Project | None) -> dict[str, Source]:
    """Return the files of the named sources, and those that may be the project's, each with its source."""
    files: dict[str, Source] = {}
    plain = Source(programs_teach=run.request.learn_from_programs)
    if project:
        files |= dict.fromkeys(project.candidates(), replace(plain, project=project))
        files |= dict.fromkeys(project.gemini_sessions(), plain)
    source = replace(plain, teachers=intake.teachers(run), is_finished=run.request.sources is not None)
    for path in named:
        try:
            files |= dict.fromkeys(transcript_files(Path(path)), source)
        except TranscriptError:
            if source.is_finished:
                raise
            run.report.warnings.append(f"The source {path} is missing. Change it with `memcurator agents set`.")
    return files


def changed_files(run: CollectContext, files: dict[str, Source], stamps: dict[str, str]) -> list[tuple[Path, Source]]:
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
        elif not (source.project and known == _without_folder(current)):
            changed.append((Path(path), source))
    return changed


def as_error(path: Path, error: TranscriptError | OSError) -> TranscriptError:
    if isinstance(error, TranscriptError):
        return error
    return TranscriptError(f"Cannot read {path}: {error.strerror}. Check it, or leave it out.")


def _without_folder(stamp: str) -> str:
    """Return the stamp of a file that names no folder yet. It is looked at again when it grows."""
    return f"unplaced {stamp}"


def of_project(
    batch: intake.Batch,
    project: Project,
    changed: list[tuple[Path, Source]],
    listed: Container[str],
    stamps: dict[str, str],
) -> list[tuple[Path, Source]]:
    """Return the changed files without those of other projects, and with ours from folders that no longer exist."""
    discovered = Source(project=project, programs_teach=batch.run.request.learn_from_programs)
    lost = [path for path in _in_lost_folders(batch, discovered, stamps) if str(path) not in listed]
    kept: list[tuple[Path, Source]] = []
    for done, (path, source) in enumerate(changed):
        if source.project is None:
            kept.append((path, source))
            continue
        batch.run.progress("Finding transcripts", done, len(changed))
        try:
            stamp, cwd = source.stamp(path), folder_of(path)
        except (TranscriptError, OSError) as error:
            batch.run.report.warnings.append(str(as_error(path, error)))
            continue
        if project.holds(cwd):
            kept.append((path, source))
        elif is_lost(cwd):
            lost.append(path)
        else:
            batch.mark_seen(path, source.elsewhere if cwd else _without_folder(stamp))
    lost_folders.remember_folders(batch, project.roots, stamps)
    ours = {path for path in lost if _WAS_READ.match(stamps.get(seen_files.path_key(str(path)), ""))}
    ours |= lost_folders.ours(batch, project, [path for path in lost if path not in ours], stamps)
    for path in lost:
        if path in ours:
            kept.append((path, discovered))
        else:
            batch.mark_seen(path, discovered.elsewhere)
    return kept


def _in_lost_folders(batch: intake.Batch, source: Source, stamps: dict[str, str]) -> list[Path]:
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


def folder_of(path: Path) -> str | None:
    """Return the folder in which a transcript's conversation was held. The first records usually name it."""
    for most in (_RECORDS_TO_FIND_CWD, None):
        if cwd := next((found.cwd for found in Transcript(path).conversations(most_records=most)), None):
            return cwd
    return None
