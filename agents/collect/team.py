"""Collects a team's conversations from the repository's Entire branch. Only new checkpoints are opened."""

from pathlib import Path

from memcurator.agents.collect import intake
from memcurator.agents.curator.run import CollectContext
from memcurator.storage.base import git_branches
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import seen_files, store
from memcurator.storage.transcripts import entire
from memcurator.storage.transcripts.reading import TranscriptError, reader_version
from memcurator.storage.transcripts.turns import Conversation

_OFFERED = f"offered:{entire.BRANCH}"


def collect_branch(batch: intake.Batch, stamps: dict[str, str]) -> None:
    """Add the conversations of the branch's new checkpoints to the batch. Each counts as finished."""
    run = batch.run
    if not run.agent.folder:
        raise TranscriptError(f"The agent {run.agent.name!r} is hosted, so it has no branch {entire.BRANCH}.")
    programs_teach, teachers = run.request.learn_from_programs, intake.teachers(run)
    branch = entire.Branch(Path(run.agent.folder), run.request.secrets, programs_teach=programs_teach)
    stamp = digest(sorted(teachers), reader_version(programs_teach=programs_teach), branch.prefix)
    checkpoints = branch.checkpoints()
    run.report.transcripts += len(checkpoints)
    new = [one for one in checkpoints if stamps.get(seen_files.path_key(_place(one))) != stamp]
    done = 0
    for session in branch.sessions(new):
        run.progress("Reading checkpoints", done, len(new))
        done += len(session.checkpoints)
        for found, checkpoint in session.copies:
            conversation = intake.as_typed(run, found).taught_by(teachers)
            if conversation.last_human() and not _is_stored_already(run, conversation):
                batch.keep(conversation, checkpoint.path, conversation.ended_at or run.request.clock())
        for checkpoint in session.checkpoints:
            batch.mark_seen(_place(checkpoint), stamp)
        batch.store()  # The next session may hold another copy, which is compared with what is stored.
    run.report.warnings += branch.warnings()


def offer_branch(batch: intake.Batch, folder: Path, stamps: dict[str, str]) -> None:
    """Say once that the repository has the branch. It holds other people's words, so it is never read unasked."""
    if seen_files.path_key(_OFFERED) not in stamps and git_branches.tips(folder, entire.BRANCH):
        batch.run.report.warnings.append(
            "Did not read your team's conversations that Entire keeps in this repository. "
            f"To learn from them, run `memcurator curate --from {entire.BRANCH}`."
        )
        batch.mark_seen(_OFFERED, "")


def _place(checkpoint: entire.Checkpoint) -> str:
    """Return a checkpoint's key. Entire may write a checkpoint again, and the two branches may then differ in it."""
    return f"{checkpoint.path}#{'+'.join(checkpoint.chunks)}"


def _is_stored_already(run: CollectContext, conversation: Conversation) -> bool:
    """Say whether a copy that ends no earlier is stored, and give that copy the author if it has none.

    Entire removes secrets in its own way. So an old copy may differ from the stored one, and would pass for a rewind.
    """
    with run.db.transaction() as session:
        stored = store.stored_as(session, run.agent, conversation)
        if stored is None or stored.forgotten:
            return False
        if not run.request.preview:
            store.name_author(stored, conversation)
        if stored.reader != conversation.reader or conversation.ended_at is None:
            return False
        return stored.ended_at >= conversation.ended_at
