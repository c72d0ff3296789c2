"""Collects from a database of conversations. A thread is like a file in a folder, and has a stamp of its own."""

from memcurator.agents.collect import checkpointers, databases, intake
from memcurator.agents.curator.run import CollectContext
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import seen_files
from memcurator.storage.memory.harnesses import DEEP_AGENTS_CLI
from memcurator.storage.transcripts.discovery import Project
from memcurator.storage.transcripts.readers import deepagents_cli
from memcurator.storage.transcripts.reading import TranscriptError, reader_version


def collect_threads(batch: intake.Batch, source: str, stamps: dict[str, str], project: Project | None = None) -> None:
    """Add a database's changed threads to the batch.

    With a project, the database is a harness's own, which has the threads of every folder.
    """
    run = batch.run
    teachers = () if project else intake.teachers(run)
    takes_all = run.request.sources is not None or run.request.latest_is_finished
    reader = reader_version(programs_teach=run.request.learn_from_programs)
    with databases.opened(source, programs_teach=run.request.learn_from_programs) as database:
        is_checkpointer = isinstance(database, checkpointers.Checkpointer)
        threads = database.threads()
        if project:
            ours = {thread for thread, folder in database.folders().items() if project.holds(folder)}
            threads = {thread: latest for thread, latest in threads.items() if thread in ours}
        run.report.transcripts += len(threads)
        for done, (thread, latest) in enumerate(threads.items()):
            run.progress("Reading threads", done, len(threads))
            place, stamp = f"{source}#{thread}", digest(latest, sorted(teachers), reader)
            if stamps.get(seen_files.path_key(place)) == stamp:
                continue
            try:
                conversation = intake.as_typed(run, database.read(thread, run.request.secrets)).taught_by(teachers)
            except TranscriptError as error:
                run.report.warnings.append(f"{source}: {error}")
                continue
            if project and is_checkpointer:
                conversation.format = deepagents_cli.FORMAT
            ended_at = conversation.ended_at or run.request.clock()
            is_idle = ended_at <= run.request.clock() - run.request.idle
            if not (takes_all or is_idle or intake.newly_asks_to_remember(run, conversation)):
                run.report.active += 1
                continue
            if conversation.last_human():
                batch.keep(conversation, source, ended_at)
            batch.mark_seen(place, stamp)


def collect_ended_thread(run: CollectContext, thread: str) -> bool:
    """Store a thread of the Deep Agents CLI that has ended. Returns True if it newly asks to remember.

    Its database has more than the transcript that its hook names: the tool calls, and marks of who wrote what.
    """
    [database] = DEEP_AGENTS_CLI.transcript_paths()
    source = str(database.resolve())
    try:
        with checkpointers.opened(source) as checkpointer:
            conversation = checkpointer.read(thread, run.request.secrets)
    except TranscriptError:
        return False  # The hook's transcript is read in its place.
    if not conversation.last_human():
        return False
    conversation.format = deepagents_cli.FORMAT
    asks = intake.newly_asks_to_remember(run, conversation)
    batch = intake.Batch(run)
    batch.keep(conversation, source, conversation.ended_at or run.request.clock())
    batch.store()
    return asks
