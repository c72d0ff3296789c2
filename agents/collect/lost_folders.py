"""Sorts the transcripts whose folder no longer exists: a worktree that was removed, or the project's old name."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memcurator.agents.collect.intake import Batch
from memcurator.storage.base.text import counted, visible
from memcurator.storage.conversations import seen_files
from memcurator.storage.transcripts import lost_folders
from memcurator.storage.transcripts.discovery import Project
from memcurator.storage.transcripts.reading import Transcript, TranscriptError

_MOST_WARNINGS = 5


class _Lost(NamedTuple):
    path: Path
    cwd: str
    has_committed: bool
    files_match: bool | None


def remember_folders(batch: Batch, folders: Iterable[Path], stamps: Mapping[str, str]) -> None:
    """Record that these folders are the project's, so that their conversations still count after they are gone."""
    for folder in folders:
        if seen_files.path_key(_place(folder)) not in stamps:
            batch.mark_seen(_place(folder), "ours")


def ours(batch: Batch, project: Project, paths: Iterable[Path], stamps: Mapping[str, str]) -> set[Path]:
    """Return the transcripts that are shown to be the project's, and warn of those that only seem so.

    Proof is a commit in the project's repository, or a folder that is known to have been the project's. Another project
    may have used that folder since, so the files that the agent opened must not speak against it.
    """
    root = project.roots[0]
    found = [lost for path in paths if (lost := _examined(path, root))]
    proven = {lost.cwd for lost in found if lost.has_committed}
    remember_folders(batch, map(Path, proven), stamps)
    accepted: set[Path] = set()
    doubtful: dict[str, list[Path]] = {}
    for lost in found:
        places = (Path(lost.cwd), *Path(lost.cwd).parents)
        gone = (place for place in places if lost_folders.is_lost(str(place)))
        was_ours = lost.cwd in proven or any(seen_files.path_key(_place(place)) in stamps for place in gone)
        if lost.has_committed or (was_ours and lost.files_match is not False):
            accepted.add(lost.path)
        elif was_ours or lost.files_match or (lost.files_match is None and lost_folders.is_near(lost.cwd, root)):
            doubtful.setdefault(lost.cwd, []).append(lost.path)
    batch.run.report.warnings += _warnings(doubtful)
    return accepted


def _place(folder: Path) -> str:
    return f"folder:{folder}"


def _examined(path: Path, root: Path) -> _Lost | None:
    """Return what a transcript says of its project. One that cannot be read may be anybody's, and gets no warning."""
    with suppress(TranscriptError):
        for found in Transcript(path).conversations():
            if found.cwd and found.last_human() and lost_folders.is_lost(found.cwd):
                return _Lost(
                    path, found.cwd, lost_folders.committed_to(found, root), lost_folders.files_match(found, root)
                )
    return None


def _warnings(doubtful: Mapping[str, list[Path]]) -> list[str]:
    warnings = []
    for cwd, paths in sorted(doubtful.items(), key=lambda item: -len(item[1]))[:_MOST_WARNINGS]:
        # Claude Code keeps a folder's conversations together. Codex mixes them with those of other projects.
        sources = dict.fromkeys(path if path.name.startswith("rollout-") else path.parent for path in paths)
        flags = " ".join(f"--from {shlex.quote(str(source))}" for source in sources)
        warnings.append(
            f"Did not read {counted(len(paths), 'conversation')} held in {visible(cwd)}, which no longer exists. "
            f"If that was this project, run `memcurator curate {flags}`."
        )
    if (more := len(doubtful) - _MOST_WARNINGS) > 0:
        warnings.append(f"The same holds for {counted(more, 'more folder')}. Name their transcripts with --from.")
    return warnings
