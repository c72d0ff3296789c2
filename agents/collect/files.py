"""Stores what is new in the finished conversations. A file that has not changed is not opened."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from memcurator.agents.collect import checkpointers, finding, intake, team
from memcurator.agents.collect.finding import Source
from memcurator.agents.collect.threads import collect_threads
from memcurator.agents.curator.run import CollectContext
from memcurator.storage.conversations import resumed, seen_files
from memcurator.storage.memory.harnesses import DEEP_AGENTS_CLI, OPENCODE
from memcurator.storage.transcripts import entire
from memcurator.storage.transcripts.discovery import Project
from memcurator.storage.transcripts.reading import Transcript, TranscriptError
from memcurator.storage.transcripts.turns import Conversation


def collect(run: CollectContext) -> None:
    """Store the new turns of the request's transcripts, or of the agent's sources and folder."""
    named = run.agent.sources if run.request.sources is None else list(map(str, run.request.sources))
    project = Project(Path(run.agent.folder)) if run.agent.folder and run.request.sources is None else None
    databases: dict[str, Project | None] = dict.fromkeys(filter(checkpointers.is_checkpointer, named))
    for threads in (*DEEP_AGENTS_CLI.transcript_paths(), *OPENCODE.transcript_paths()):
        if project and threads.is_file():
            databases.setdefault(str(threads.resolve()), project)
    files = finding.listed_files(
        run, [source for source in named if source not in (*databases, entire.BRANCH)], project
    )
    with run.db.transaction() as session:
        stamps = seen_files.stamps(session, run.agent)
    batch = intake.Batch(run)
    changed = finding.changed_files(run, files, stamps)
    if project:
        changed = finding.of_project(batch, project, changed, files, stamps)
    errors: list[TranscriptError] = []
    active: list[tuple[Path, Source]] = []
    for done, (path, source) in enumerate(changed):
        run.progress("Reading transcripts", done, len(changed))
        try:
            if _visit(batch, path, source):
                active.append((path, source))
        except (TranscriptError, OSError) as error:
            errors.append(finding.as_error(path, error))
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
    batch = intake.Batch(run)
    asks = _read(batch, path, Source(programs_teach=run.request.learn_from_programs))
    batch.store()
    return asks


def _visit(batch: intake.Batch, path: Path, source: Source) -> bool:
    """Read the file if it is finished. Returns True if it is still being written."""
    run = batch.run
    run.report.transcripts += 1
    if not source.is_finished and _is_active(batch, path, source):
        return True
    _read(batch, path, source)
    return False


def _is_active(batch: intake.Batch, path: Path, source: Source) -> bool:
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


def _read(batch: intake.Batch, path: Path, source: Source) -> bool:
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
    run.report.warnings += transcript.warnings(run.report.warnings)
    if transcript.has_program and not (has_teacher or source.programs_teach):
        run.report.from_programs += 1
    if source.teachers and not has_teacher:
        run.report.warnings.append(f"{path} has no user message with the name given by --teacher.")
    batch.mark_seen(path, stamp)
    return asks


def _conversations(batch: intake.Batch, transcript: Transcript, source: Source) -> Iterable[Conversation]:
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
