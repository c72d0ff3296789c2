"""Collect: store what is new in the finished conversations. A file that has not changed is not opened."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from memcurator.agents import checkpointers
from memcurator.agents.curator.run import Intake
from memcurator.storage.conversations import store
from memcurator.storage.conversations.discovery import Project
from memcurator.storage.conversations.reading import Transcript, TranscriptError, transcript_files
from memcurator.storage.conversations.remembering import asked_to_remember
from memcurator.storage.conversations.turns import Conversation
from memcurator.storage.text import digest

_RECORDS_TO_FIND_CWD = 50


@dataclass(frozen=True)
class _Source:
    path: Path
    teachers: tuple[str, ...] = ()
    project: Project | None = None
    """Where given, the file counts only if its conversation took place there."""
    is_finished: bool = False


def collect(run: Intake) -> None:
    named = run.agent.sources if run.request.sources is None else list(map(str, run.request.sources))
    databases = list(filter(checkpointers.is_checkpointer, named))
    sources = list({source.path: source for source in _sources(run, [p for p in named if p not in databases])}.values())
    with run.db.transaction() as session:
        stamps = store.stamps(session, run.agent)
    errors, active = [], []
    for done, source in enumerate(sources):
        run.progress("Reading transcripts", done, len(sources))
        try:
            if _visit(run, source, stamps.get(store.path_key(source.path))):
                active.append(source)
        except TranscriptError as error:
            errors.append(error)
        except OSError as error:
            errors.append(TranscriptError(f"Cannot read {source.path}: {error.strerror}. Check it, or leave it out."))
    for database in databases:
        try:
            _read_threads(run, database, stamps)
        except TranscriptError as error:
            errors.append(error)
    if errors and len(errors) == len(sources) + len(databases) and run.request.sources is not None:
        raise errors[0]
    run.report.warnings += map(str, errors)
    if active and run.request.latest_is_finished:
        active.sort(key=lambda source: source.path.stat().st_mtime)
        _read(run, active.pop())
    run.report.active += len(active)


def collect_ended(run: Intake, path: Path) -> bool:
    """Store a transcript whose harness says that it has ended. True where it newly asks to remember."""
    return _read(run, _Source(path))


def _teachers(run: Intake) -> tuple[str, ...]:
    return run.request.teachers or tuple(run.agent.teachers)


def _sources(run: Intake, named: list[str]) -> Iterator[_Source]:
    teachers = _teachers(run)
    if run.request.sources is not None:
        yield from (_Source(file, teachers, is_finished=True) for file in _files(map(Path, named)))
        return
    if run.agent.folder:
        project = Project(Path(run.agent.folder))
        yield from (_Source(file, project=project) for file in project.candidates())
    for source in named:
        try:
            yield from (_Source(file, teachers) for file in _files([Path(source)]))
        except TranscriptError:
            run.report.warnings.append(f"The source {source} is missing. Change it with `memcurator agents set`.")


def _files(paths: Iterable[Path]) -> list[Path]:
    return [file.resolve() for path in paths for file in transcript_files(path)]


def _visit(run: Intake, source: _Source, stamp: str | None) -> bool:
    """Read the file if it is ours, new and finished. True where it is still being written."""
    current, path = _stamp(source), source.path
    if stamp == current:
        run.report.transcripts += 1
        return False
    if source.project:
        # Another folder's conversation stays that. A file that names no folder yet may come to.
        elsewhere, unplaced = digest(*map(str, source.project.roots)), digest("unplaced", current)
        if stamp in (elsewhere, unplaced):
            return False
        if not source.project.holds(cwd := _cwd(path)):
            with run.db.transaction() as session:
                store.mark_seen(session, run.agent, path, elsewhere if cwd else unplaced)
            return False
    run.report.transcripts += 1
    if not source.is_finished and _is_active(run, source):
        return True
    _read(run, source)
    return False


def _is_active(run: Intake, source: _Source) -> bool:
    """A file that was just copied here may hold a conversation that ended long ago."""
    idle_since = run.request.clock() - run.request.idle
    if _modified(source.path) <= idle_since:
        return False
    is_empty, is_recent = True, False
    for conversation in _conversations(Transcript(source.path, run.request.secrets), source):
        if _newly_asks_to_remember(run, conversation):
            return False
        is_empty, is_recent = False, is_recent or not conversation.ended_at or conversation.ended_at > idle_since
    return is_empty or is_recent


def _newly_asks_to_remember(run: Intake, conversation: Conversation) -> bool:
    phrases = run.request.remember_phrases
    human = ((at, turn.text) for at, turn in enumerate(conversation.turns) if turn.role == "human")
    asking = [at for at, text in human if asked_to_remember(text, phrases) is not None]
    if not asking:
        return False
    with run.db.transaction() as session:
        stored = store.stored_as(session, run.agent, conversation)
    return stored is None or (not stored.forgotten and asking[-1] >= stored.length)


def _cwd(path: Path) -> str | None:
    for most in (_RECORDS_TO_FIND_CWD, None):
        if cwd := next((found.cwd for found in Transcript(path).conversations(most_records=most)), None):
            return cwd
    return None


def _read(run: Intake, source: _Source) -> bool:
    """True where the transcript newly asks to remember."""
    path, stamp, modified = source.path, _stamp(source), _modified(source.path)
    transcript = Transcript(path, run.request.secrets)
    has_teacher = asks = False
    for conversation in _conversations(transcript, source):
        has_teacher, asks = True, asks or _newly_asks_to_remember(run, conversation)
        with run.db.transaction() as session:
            store.save(session, run.agent, conversation, str(path), conversation.ended_at or modified)
    run.report.warnings += transcript.warnings()
    if source.teachers and not has_teacher:
        run.report.warnings.append(f"{path} has no user message with the name given by --teacher.")
    with run.db.transaction() as session:
        store.mark_seen(session, run.agent, path, stamp)
    return asks


def _read_threads(run: Intake, source: str, stamps: dict[str, str]) -> None:
    """Each thread is to a checkpointer what a file is to a folder, and its latest checkpoint is its stamp."""
    teachers, takes_all = _teachers(run), run.request.sources is not None or run.request.latest_is_finished
    with checkpointers.opened(source) as checkpointer:
        threads = checkpointer.threads()
        run.report.transcripts += len(threads)
        for done, (thread, latest) in enumerate(threads.items()):
            run.progress("Reading threads", done, len(threads))
            place, stamp = f"{source}#{thread}", digest(latest, sorted(teachers))
            if stamps.get(store.path_key(place)) == stamp:
                continue
            try:
                conversation = checkpointer.read(thread, run.request.secrets).taught_by(teachers)
            except TranscriptError as error:
                run.report.warnings.append(f"{source}: {error}")
                continue
            ended_at = conversation.ended_at or run.request.clock()
            is_idle = ended_at <= run.request.clock() - run.request.idle
            if not (takes_all or is_idle or _newly_asks_to_remember(run, conversation)):
                run.report.active += 1
                continue
            with run.db.transaction() as session:
                if conversation.last_human():
                    store.save(session, run.agent, conversation, source, ended_at)
                store.mark_seen(session, run.agent, place, stamp)


def _conversations(transcript: Transcript, source: _Source) -> Iterator[Conversation]:
    """Those in which someone speaks who may teach."""
    vetted = (conversation.taught_by(source.teachers) for conversation in transcript.conversations())
    return (conversation for conversation in vetted if conversation.last_human())


def _stamp(source: _Source) -> str:
    status = source.path.stat()
    return digest(status.st_size, status.st_mtime_ns, sorted(source.teachers))


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
