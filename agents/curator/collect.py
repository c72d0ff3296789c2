"""Collect: store what is new in the finished conversations. A file that has not changed is not opened."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from memcurator.agents.curator.run import Run
from memcurator.storage.conversations import store
from memcurator.storage.conversations.discovery import Project
from memcurator.storage.conversations.reading import Transcript, TranscriptError, transcript_files
from memcurator.storage.conversations.turns import Conversation
from memcurator.storage.text import digest

_RECORDS_TO_FIND_CWD = 50


def collect(run: Run) -> None:
    sources = run.request.sources
    project = Project(Path(run.agent.folder)) if sources is None else None
    named = (file.resolve() for source in sources or () for file in transcript_files(source))
    paths = project.candidates() if project else list(dict.fromkeys(named))
    with run.db.transaction() as session:
        stamps = store.stamps(session, run.agent)
    errors, active = [], []
    for done, path in enumerate(paths):
        run.progress("Reading transcripts", done, len(paths))
        try:
            if _visit(run, path, stamps.get(store.path_key(path)), project):
                active.append(path)
        except TranscriptError as error:
            errors.append(error)
        except OSError as error:
            errors.append(TranscriptError(f"Cannot read {path}: {error.strerror}. Check the file, or leave it out."))
    if errors and len(errors) == len(paths) and not project:
        raise errors[0]
    run.report.warnings += map(str, errors)
    if active and run.request.latest_is_finished:
        active.sort(key=lambda path: path.stat().st_mtime)
        _read(run, active.pop())
    run.report.active = len(active)


def _visit(run: Run, path: Path, stamp: str | None, project: Project | None) -> bool:
    """Read the file if it is ours, new and finished. True where it is still being written."""
    current = _stamp(run, path)
    if stamp == current:
        run.report.transcripts += 1
        return False
    if project:
        # Another folder's conversation stays that. A file that names no folder yet may come to.
        elsewhere, unplaced = digest(*map(str, project.roots)), digest("unplaced", current)
        if stamp in (elsewhere, unplaced):
            return False
        if not project.holds(cwd := _cwd(path)):
            with run.db.transaction() as session:
                store.mark_seen(session, run.agent, path, elsewhere if cwd else unplaced)
            return False
    run.report.transcripts += 1
    if project and run.request.clock() - _modified(path) < run.request.idle:
        return True
    _read(run, path)
    return False


def _cwd(path: Path) -> str | None:
    for most in (_RECORDS_TO_FIND_CWD, None):
        if cwd := next((found.cwd for found in Transcript(path).conversations(most_records=most)), None):
            return cwd
    return None


def _read(run: Run, path: Path) -> None:
    stamp, modified = _stamp(run, path), _modified(path)
    transcript = Transcript(path, run.request.secrets)
    has_teacher = False
    for conversation in transcript.conversations():
        _keep_teachers(conversation, run.request.teachers)
        if conversation.last_human():
            has_teacher = True
            with run.db.transaction() as session:
                store.save(session, run.agent, conversation, str(path), conversation.ended_at or modified)
    run.report.warnings += transcript.warnings()
    if run.request.teachers and not has_teacher:
        run.report.warnings.append(f"{path} has no user message with the name given by --teacher.")
    with run.db.transaction() as session:
        store.mark_seen(session, run.agent, path, stamp)


def _keep_teachers(conversation: Conversation, teachers: tuple[str, ...]) -> None:
    if teachers:
        conversation.turns = [
            replace(turn, role="injected") if turn.role == "human" and turn.speaker not in teachers else turn
            for turn in conversation.turns
        ]


def _stamp(run: Run, path: Path) -> str:
    status = path.stat()
    return digest(status.st_size, status.st_mtime_ns, sorted(run.request.teachers))


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
