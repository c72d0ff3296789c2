"""Counts the conversations that the harnesses keep on this machine, by the folder in which they were held."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memcurator.agents.collect import databases
from memcurator.agents.collect.finding import folder_of
from memcurator.agents.curator.run import Progress
from memcurator.storage.memory.harnesses import CLAUDE_CODE, DEEP_AGENTS_CLI, GEMINI_CLI, OPENCODE, Harness
from memcurator.storage.transcripts import discovery
from memcurator.storage.transcripts.reading import TranscriptError


def count_by_folder(progress: Progress) -> dict[str, Counter[str]]:
    """Return how many conversations each harness, by name, has for each folder. What cannot be read is left out."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for folder, harness, count in (*_in_files(progress), *_in_gemini_folders(), *_in_databases()):
        if folder and count:
            counts[folder][harness.name] += count
    return counts


def _in_files(progress: Progress) -> Iterator[tuple[str | None, Harness, int]]:
    [projects] = CLAUDE_CODE.transcript_paths()
    # Claude Code keeps a folder's conversations together, so one of them tells the folder of all.
    groups = [(CLAUDE_CODE, discovery.claude_sessions(folder)) for folder in sorted(projects.glob("*"))]
    groups += [(harness, [file]) for harness, file in discovery.single_sessions()]
    for done, (harness, files) in enumerate(groups):
        progress("Finding transcripts", done, len(groups))
        yield next(filter(None, map(_folder_or_none, files)), None), harness, len(files)


def _folder_or_none(file: str) -> str | None:
    with suppress(TranscriptError, OSError):
        return folder_of(Path(file))
    return None


def _in_gemini_folders() -> Iterator[tuple[str | None, Harness, int]]:
    for state, folder in discovery.gemini_folders().items():
        yield folder, GEMINI_CLI, len(discovery.gemini_sessions_in(state))


def _in_databases() -> Iterator[tuple[str | None, Harness, int]]:
    for harness in (DEEP_AGENTS_CLI, OPENCODE):
        for file in filter(Path.is_file, harness.transcript_paths()):
            with suppress(TranscriptError), databases.opened(str(file)) as database:
                folders = database.folders()
                yield from ((folders.get(thread), harness, 1) for thread in database.threads())
