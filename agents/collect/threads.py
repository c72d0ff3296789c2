"""Collects from a checkpointer. A thread is like a file in a folder, and its latest checkpoint is its stamp."""

from memcurator.agents.collect import checkpointers, intake
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import store
from memcurator.storage.transcripts.discovery import Project
from memcurator.storage.transcripts.readers import deepagents_cli
from memcurator.storage.transcripts.reading import TranscriptError
from memcurator.storage.transcripts.turns import READER_VERSION


def collect_threads(batch: intake.Batch, source: str, stamps: dict[str, str], project: Project | None = None) -> None:
    """Add a checkpointer's changed threads to the batch.

    With a project, the checkpointer is the Deep Agents CLI's own, which has the threads of every folder.
    """
    run = batch.run
    teachers = () if project else intake.teachers(run)
    takes_all = run.request.sources is not None or run.request.latest_is_finished
    with checkpointers.opened(source) as checkpointer:
        threads = checkpointer.threads()
        if project:
            ours = {thread for thread, folder in checkpointer.folders().items() if project.holds(folder)}
            threads = {thread: latest for thread, latest in threads.items() if thread in ours}
        run.report.transcripts += len(threads)
        for done, (thread, latest) in enumerate(threads.items()):
            run.progress("Reading threads", done, len(threads))
            place, stamp = f"{source}#{thread}", digest(latest, sorted(teachers), READER_VERSION)
            if stamps.get(store.path_key(place)) == stamp:
                continue
            try:
                conversation = checkpointer.read(thread, run.request.secrets).taught_by(teachers)
            except TranscriptError as error:
                run.report.warnings.append(f"{source}: {error}")
                continue
            conversation.format = deepagents_cli.FORMAT if project else conversation.format
            ended_at = conversation.ended_at or run.request.clock()
            is_idle = ended_at <= run.request.clock() - run.request.idle
            if not (takes_all or is_idle or intake.newly_asks_to_remember(run, conversation)):
                run.report.active += 1
                continue
            if conversation.last_human():
                batch.keep(conversation, source, ended_at)
            batch.mark_seen(place, stamp)
