"""Everything that changes a memory: approval, revert, outside edits, and recovery after a crash.

For a linked agent, a change commits an intent, replaces the files one by one, then commits the revision and drops
the intent.
"""

from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from memcurator.storage.access import tool_approval
from memcurator.storage.base.errors import CuratorError, Stale
from memcurator.storage.base.redaction import find_secrets, redact
from memcurator.storage.base.tracing import span
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Intent, Proposal, Revision, TidiedFile
from memcurator.storage.history import revisions
from memcurator.storage.inbox import arrivals, proposals
from memcurator.storage.memory.diff import changed_paths
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, Files, reworded, wording
from memcurator.storage.memory.folder import destination, read_memory, read_text, write_file
from memcurator.storage.memory.layout import Memory, role
from memcurator.storage.memory.rebase import undo
from memcurator.storage.memory.validation import new_problems


@contextmanager
def locked_memory(db: Database, agent: Agent) -> Iterator[Memory]:
    """The memory as it is now, with the history and the inbox caught up, under the agent's lock."""
    with db.lock(f"memory-{agent.id}"):
        with span("memory.read"):
            memory = _linked_memory(db, agent, Path(agent.folder)) if agent.folder else _hosted_memory(db, agent)
        yield memory


def current_memory(db: Database, agent: Agent) -> Memory:
    with locked_memory(db, agent) as memory:
        return memory


def replace_hosted(db: Database, agent: Agent, files: Files, *, by: str, seen: int) -> None:
    """A hosted agent's outside edit. `seen` is the revision that the person compared these files with."""
    with locked_memory(db, agent) as memory, db.transaction() as session:
        if memory.revision != seen:
            raise CuratorError("The memory has changed since the difference was shown. Look at it again.")
        _take_in(session, agent, memory.files, files, by)
        tool_approval.approve(session, agent, Memory(files))


def approve(
    db: Database, agent: Agent, proposal_id: int, *, by: str, text: str | None = None, seen: str | None = None
) -> None:
    """`text` rewords the proposal. With `seen`, the diff that was shown, nothing else is approved."""
    with locked_memory(db, agent) as memory:
        with db.transaction() as session:
            proposal = proposals.find_pending(session, agent, proposal_id)
        _check_seen(proposal, seen)
        if text and find_secrets(text) - find_secrets(wording(proposal.edits)):
            raise CuratorError("The new text seems to hold a secret. Name a variable that holds it instead.")
        if text is not None and proposal.kind == "move":
            raise CuratorError("A move keeps its text as it is. Approve it, then edit the files.")
        edits = proposal.edits if text is None else reworded(proposal.edits, text)
        intent = Intent(agent_id=agent.id, proposal_id=proposal_id, cause="approval", edits=edits, by=by)
        _change(db, agent, intent, memory.files, apply(memory.files, edits))


def approve_all(
    db: Database,
    agent: Agent,
    chosen: Callable[[Proposal], bool] = lambda _: True,
    *,
    by: str,
    seen: Mapping[int, str] | None = None,
) -> list[int]:
    """Approve all that is chosen and not held.

    A read-only file stops this before anything is written, as does a change to one of the diffs that were `seen`.
    """
    approved: list[int] = []
    while True:
        with locked_memory(db, agent) as memory:
            with db.transaction() as session:
                for proposal_id, shown in seen.items() if seen and not approved else ():
                    _check_seen(proposals.find_pending(session, agent, proposal_id), shown)
                ready = [p for p in proposals.with_status(session, agent) if needs_no_look(p) and chosen(p)]
            if not ready:
                return approved
            for path in {edit.path for proposal in ready for edit in proposal.edits}:
                if agent.folder:
                    destination(Path(agent.folder), path)
            try:
                after = apply(memory.files, ready[0].edits)
            except EditError as error:
                with db.transaction() as session:
                    proposals.close(session, session.get_one(Proposal, ready[0].id), "withdrawn", str(error))
                continue
            intent = Intent(agent_id=agent.id, proposal_id=ready[0].id, cause="approval", edits=ready[0].edits, by=by)
            _change(db, agent, intent, memory.files, after, {proposal.id for proposal in ready})
            approved.append(ready[0].id)


def reject(db: Database, agent: Agent, proposal_id: int, reason: str = "", *, by: str) -> None:
    with locked_memory(db, agent), db.transaction() as session:
        proposals.close(session, proposals.find_pending(session, agent, proposal_id), "rejected", redact(reason), by)
        proposals.order_inbox(session, agent)


def revert(db: Database, agent: Agent, proposal_id: int, *, by: str) -> None:
    with locked_memory(db, agent) as memory:
        with db.transaction() as session:
            proposal = proposals.find(session, agent, proposal_id)
            after = _undone(session, agent, proposal, memory.files)
        intent = Intent(agent_id=agent.id, proposal_id=proposal_id, cause="revert", edits=proposal.edits, by=by)
        _change(db, agent, intent, memory.files, after)


def _hosted_memory(db: Database, agent: Agent) -> Memory:
    with db.transaction() as session:
        latest = revisions.latest(session, agent)
        assert latest
        return Memory(revisions.files_of(session, latest.digests), revision=latest.number)


def _linked_memory(db: Database, agent: Agent, folder: Path) -> Memory:
    _recover(db, agent, folder)
    memory = read_memory(folder)
    with db.transaction() as session:
        latest = revisions.latest(session, agent)
        if latest is None:
            latest = revisions.append(session, agent, memory.files, "first")
        elif latest.digests != revisions.digests_of(memory.files):
            latest = _take_in(session, agent, revisions.files_of(session, latest.digests), memory.files)
    return replace(memory, revision=latest.number)


def _take_in(session: Session, agent: Agent, before: Files, after: Files, by: str | None = None) -> Revision:
    if arrivals.approve_arrived(session, agent, before, after, by) != after:
        revisions.append(session, agent, after, "outside", by=by)
    proposals.rebase_pending(session, agent, before, after)
    proposals.order_inbox(session, agent)
    latest = revisions.latest(session, agent)
    assert latest
    return latest


def _check_seen(proposal: Proposal, seen: str | None) -> None:
    if seen is not None and seen != proposal.diff:
        raise Stale(f"The memory has changed since proposal {proposal.id} was shown. Look at it again.")


def needs_no_look(proposal: Proposal) -> bool:
    return not proposal.faults and all(role(edit.path) != "tools" for edit in proposal.edits)


def _undone(session: Session, agent: Agent, proposal: Proposal, files: Files) -> Files:
    if proposal.status != "approved":
        raise CuratorError(f"Proposal {proposal.id} is {proposal.status}, so there is nothing to revert.")
    history = revisions.history(session, agent)
    at = next(at for at, revision in enumerate(history) if revision.proposal_id == proposal.id)
    before, after = (revisions.files_of(session, revision.digests) for revision in history[at - 1 : at + 1])
    try:
        return undo(before, after, files)
    except EditError as error:
        culprit, cause = history[-1], error
    for earlier, _ in reversed(list(pairwise(history[at:]))):
        with suppress(EditError):
            undo(before, after, revisions.files_of(session, earlier.digests))
            break
        culprit = earlier
    step = f"Run `memcurator revert {culprit.proposal_id}` first" if culprit.cause == "approval" else "Undo it by hand"
    raise CuratorError(
        f"Cannot revert proposal {proposal.id}: {revisions.describe(culprit)} (revision {culprit.number}) "
        f"is in its way. {cause} {step}; `memcurator proposals show {proposal.id}` has the old lines."
    )


def _change(
    db: Database, agent: Agent, intent: Intent, before: Files, after: Files, next_in_line: Set[int] = frozenset()
) -> None:
    if intent.cause == "approval" and (problems := new_problems(before, after)):
        raise CuratorError(f"{problems[0]}. Reword the proposal, or reject it.")
    if agent.folder:
        _change_files(db, agent, Path(agent.folder), intent, before, after)
    _commit(db, agent, intent, before, after, next_in_line)


def _change_files(db: Database, agent: Agent, folder: Path, intent: Intent, before: Files, after: Files) -> None:
    for path in changed_paths(before, after):
        destination(folder, path)
    if edited := _edited_meanwhile(folder, before, after):
        raise CuratorError(f"{edited} is not as memcurator last read it. Look at it, then try again.")
    with db.transaction() as session:
        intent.digests = revisions.keep_contents(session, after)
        session.add(intent)
    try:
        with span("memory.write", proposal=intent.proposal_id):
            _write(folder, before, after)
    except OSError as error:
        _write(folder, after, before)
        _drop_intent(db, agent)
        raise CuratorError(f"Cannot write in {folder}: {error.strerror}. Nothing was changed; try again.") from error


def _recover(db: Database, agent: Agent, folder: Path) -> None:
    with db.transaction() as session:
        intent, latest = session.get(Intent, agent.id), revisions.latest(session, agent)
        if intent is None or latest is None or not folder.is_dir():
            return
        before, after = (revisions.files_of(session, row.digests) for row in (latest, intent))
    if _edited_meanwhile(folder, before, after):
        # Whatever the folder holds now is recorded as an outside edit, and the proposal is rebased on it.
        _drop_intent(db, agent)
    else:
        _write(folder, before, after)
        _commit(db, agent, intent, before, after)


def _on_disk(folder: Path, path: str) -> str | None:
    return read_text(folder / path) if (folder / path).exists() else None


def _edited_meanwhile(folder: Path, before: Files, after: Files) -> str | None:
    paths = changed_paths(before, after)
    return next((path for path in paths if _on_disk(folder, path) not in (before.get(path), after.get(path))), None)


def _write(folder: Path, before: Files, after: Files) -> None:
    """Files that gain text go first, so that text on its way between two files is always in one."""
    for path in sorted(changed_paths(before, after), key=lambda p: len(before.get(p, "")) - len(after.get(p, ""))):
        if _on_disk(folder, path) == before.get(path):
            write_file(folder, path, after.get(path))


def _drop_intent(db: Database, agent: Agent) -> None:
    with db.transaction() as session:
        session.execute(delete(Intent).where(Intent.agent_id == agent.id))


def _commit(
    db: Database, agent: Agent, intent: Intent, before: Files, after: Files, next_in_line: Set[int] = frozenset()
) -> None:
    with db.transaction() as session:
        proposal = session.get_one(Proposal, intent.proposal_id)
        if intent.edits != proposal.edits:
            proposal.first_wording = wording(proposal.edits)
        if intent.cause == "approval":
            proposals.set_edits(proposal, intent.edits, before)
        revisions.append(session, agent, after, intent.cause, proposal.id, intent.by)
        proposals.close(session, proposal, "approved" if intent.cause == "approval" else "reverted", by=intent.by)
        proposals.rebase_pending(session, agent, before, after, next_in_line)
        proposals.order_inbox(session, agent)
        if proposal.kind == "write":
            tool_approval.carry_over(session, agent, before, after)
        else:
            _keep_tidy(session, agent, proposal.engine, before, after)
        session.execute(delete(Intent).where(Intent.agent_id == agent.id))


def _keep_tidy(session: Session, agent: Agent, engine: str, before: Files, after: Files) -> None:
    """The curator's own change is no reason to look through a file again."""
    old, new = revisions.digests_of(before), revisions.digests_of(after)
    for path in changed_paths(before, after):
        if path in old and path in new:
            same = (TidiedFile.agent_id == agent.id, TidiedFile.path == path, TidiedFile.digest == old[path])
            session.execute(update(TidiedFile).where(*same).values(digest=new[path]))
        elif path in new:
            session.merge(TidiedFile(agent_id=agent.id, engine=engine, path=path, digest=new[path]))
