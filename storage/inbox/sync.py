"""Brings the history and the inbox up to date with the memory's files: hand edits, and recovery after a crash."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sqlalchemy.orm import Session

from memcurator.storage.access import tool_approval
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.tracing import span
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Intent, Revision
from memcurator.storage.history import revisions
from memcurator.storage.history.snapshot import snapshot
from memcurator.storage.inbox import arrivals, commit, person, proposals, reopening
from memcurator.storage.memory.conflicts import conflicted
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.folder import read_memory
from memcurator.storage.memory.layout import Memory


@contextmanager
def locked_memory(db: Database, agent: Agent) -> Iterator[Memory]:
    """Take the agent's lock, sync its memory, and hold the lock while the caller works on that memory."""
    with db.lock(f"memory-{agent.id}"):
        with span("memory.read"):
            memory = _sync_files(db, agent) if agent.folder or agent.is_person else snapshot(db, agent)
        yield memory


def sync_memory(db: Database, agent: Agent) -> Memory:
    """Finish a crashed approval, record hand edits as a revision, rebase the inbox on them, and return the memory.

    This locks, walks the repository and may write. To only read the files, use `history.snapshot`.
    """
    with locked_memory(db, agent) as memory:
        return memory


def current_memory(db: Database, agent: Agent) -> Memory:
    """Return what `sync_memory` would, but take no lock while the files are those of the latest revision."""
    with span("memory.read"):
        memory = snapshot(db, agent)
    if not agent.folder:
        return memory
    with db.transaction() as session:
        latest = revisions.latest(session, agent)
        if latest and latest.digests == revisions.digests_of(memory.files) and not session.get(Intent, agent.id):
            return replace(memory, revision=latest.number)
    return sync_memory(db, agent)


@contextmanager
def locked_personal_files(db: Database, is_needed: bool) -> Iterator[Files]:
    """Lock and sync the person's files, where they are needed. A project's lock is always taken first."""
    if not is_needed:
        yield {}
        return
    with locked_memory(db, person.agent_of(db)) as memory:
        yield memory.files


def replace_hosted(db: Database, agent: Agent, files: Files, *, by: str, seen: int) -> None:
    """Replace a hosted agent's files, as an outside edit. `seen` is the revision that the person compared them with."""
    with locked_memory(db, agent) as memory, db.transaction() as session:
        if memory.revision != seen:
            raise CuratorError("The memory has changed since the difference was shown. Look at it again.")
        _record_outside_edit(session, agent, memory.files, files, by)
        tool_approval.approve(session, agent, Memory(files))


def _sync_files(db: Database, agent: Agent) -> Memory:
    commit.recover(db, agent)
    memory = read_memory(Path(agent.folder)) if agent.folder else person.read_memory(db, agent)
    with db.transaction() as session:
        latest = revisions.latest(session, agent)
        if latest is None:
            latest = revisions.append(session, agent, memory.files, "first")
        elif latest.digests != revisions.digests_of(memory.files):
            latest = _record_outside_edit(session, agent, revisions.files_of(session, latest.digests), memory.files)
    return replace(memory, revision=latest.number)


def _record_outside_edit(
    session: Session, agent: Agent, before: Files, after: Files, by: str | None = None
) -> Revision:
    """Store the revisions that lead from `before` to `after`, rebase the inbox, and return the latest revision."""
    earlier = revisions.latest(session, agent)
    assert earlier
    # An unfinished merge holds the lines of both sides, and may yet be given up.
    is_merging = conflicted(agent.folder, after)
    if is_merging or arrivals.approve_arrived(session, agent, before, after, by) != after:
        revisions.append(session, agent, after, "outside", by=by)
    withdrawn = proposals.rebase_pending(session, agent, before, after)
    if not is_merging:
        arrivals.reopen_left_behind(session, agent, after)
        reopening.bring_back_displaced(session, agent, after)
    reopening.mark_displaced(withdrawn, earlier.number)
    latest = revisions.latest(session, agent)
    assert latest
    return latest
