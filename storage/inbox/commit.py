"""Writes an approval or a revert, in a way that survives a crash.

For a linked agent: store an intent, replace the files one by one, then store the revision and drop the intent.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import delete
from sqlalchemy.orm import Session

from memcurator.storage.access import tool_approval
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.tracing import span
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Intent, Proposal, RevisionCause
from memcurator.storage.history import revisions, tidiness
from memcurator.storage.inbox import proposals, reopening
from memcurator.storage.memory import personal
from memcurator.storage.memory.conflicts import refuse_conflicts
from memcurator.storage.memory.diff import changed_paths
from memcurator.storage.memory.edits import Files, wording
from memcurator.storage.memory.folder import EditedMeanwhile, destination, hard_links, link_again, on_disk, write_file
from memcurator.storage.memory.validation import new_problems

_SEVERAL: RevisionCause = "outside"
"""The cause in the intent of several approvals. After a crash they are found in the files, as an outside edit's are."""


@dataclass(frozen=True)
class Step:
    """One approval or revert, with the files before and after it."""

    intent: Intent
    before: Files
    after: Files


def checked_step(agent: Agent, intent: Intent, before: Files, after: Files) -> Step:
    """Return a change of the memory as a step. Raise CuratorError if it may not be made."""
    if intent.cause == "approval" and (problems := new_problems(before, after)):
        raise CuratorError(f"{problems[0]}. Reword the proposal, or reject it.")
    refuse_conflicts(agent.folder, {path: before[path] for path in changed_paths(before, after) if path in before})
    if agent.folder and intent.cause == "approval":
        after = _inside_or_named(Path(agent.folder), intent, before, after)
    return Step(intent, before, after)


def change(db: Database, agent: Agent, intent: Intent, before: Files, after: Files) -> None:
    """Take the memory from `before` to `after`, and close the intent's proposal. The caller holds the agent's lock."""
    take_steps(db, agent, [checked_step(agent, intent, before, after)])


def take_steps(db: Database, agent: Agent, steps: Sequence[Step]) -> None:
    """Write the result of some steps, of which each begins where the last ended, and give each a revision."""
    intent = steps[0].intent
    if len(steps) > 1:
        intent = Intent(agent_id=agent.id, proposal_id=intent.proposal_id, cause=_SEVERAL, edits=[], by=intent.by)
    if agent.folder or agent.is_person:
        _change_files(db, agent, intent, steps[0].before, steps[-1].after)
    _record(db, agent, steps)


def recover(db: Database, agent: Agent) -> None:
    """Finish the change that a crash interrupted, if there was one."""
    with db.transaction() as session:
        intent = session.get(Intent, agent.id)
        if intent is None:
            return
        latest = revisions.latest(session, agent)
        if latest is None or (agent.folder and not Path(agent.folder).is_dir()):
            return
        before, after = (revisions.files_of(session, row.digests) for row in (latest, intent))
    try:
        _check_unedited(agent, before, after)
        _write(agent, before, after)
    except EditedMeanwhile:
        # Whatever the folder holds now is recorded as an outside edit, and the proposal is rebased on it.
        _drop_intent(db, agent)
        return
    if intent.cause == _SEVERAL:
        _drop_intent(db, agent)
    else:
        _record(db, agent, [Step(intent, before, after)])


def _inside_or_named(folder: Path, intent: Intent, before: Files, after: Files) -> Files:
    """Take back the change of a copy that links out of the folder. Such a file is written only if an edit names it."""
    copies = set(changed_paths(before, after)) - {edit.path for edit in intent.edits}
    outside = {path for path in copies & before.keys() if not (folder / path).resolve().is_relative_to(folder)}
    return {**after, **{path: before[path] for path in outside}}


def place(agent: Agent, path: str) -> tuple[Path, str]:
    """Return the folder that a file is written in, and its path from there. Only the person's files lie apart."""
    if agent.folder:
        return Path(agent.folder), path
    return personal.full_path(path).parent.resolve(), personal.full_path(path).name


def _change_files(db: Database, agent: Agent, intent: Intent, before: Files, after: Files) -> None:
    for path in changed_paths(before, after):
        destination(*place(agent, path))
    _check_unedited(agent, before, after)
    if agent.is_person and intent.cause != "revert":
        for path in changed_paths(before, after):
            if personal.is_local(path) and len(after.get(path, "")) > len(before.get(path, "")):
                personal.keep_out_of_git(path)
    with db.transaction() as session:
        intent.digests = revisions.store_contents(session, after)
        session.add(intent)
    try:
        with span("memory.write", proposal=intent.proposal_id):
            _write(agent, before, after)
    except EditedMeanwhile:
        _roll_back(db, agent, before, after)
        raise
    except OSError as error:
        _roll_back(db, agent, before, after)
        folder = agent.folder or "your own files"
        raise CuratorError(f"Cannot write in {folder}: {error.strerror}. Nothing was changed; try again.") from error


def _check_unedited(agent: Agent, before: Files, after: Files) -> None:
    """Raise EditedMeanwhile if a file is in neither its old nor its new form."""
    for path in changed_paths(before, after):
        if on_disk(*place(agent, path)) not in (before.get(path), after.get(path)):
            raise EditedMeanwhile(path)


def _write(agent: Agent, before: Files, after: Files) -> None:
    links = hard_links(Path(agent.folder), changed_paths(before, after)) if agent.folder else []
    for path in _in_order(before, after):
        if on_disk(*place(agent, path)) != after.get(path):
            write_file(*place(agent, path), after.get(path), replacing=before.get(path))
    for original, link in links:
        link_again(original, link)


def _roll_back(db: Database, agent: Agent, before: Files, after: Files) -> None:
    """Restore the files that were written already. One that somebody else has saved stays as it is."""
    for path in _in_order(after, before):
        if on_disk(*place(agent, path)) == after.get(path):
            with suppress(EditedMeanwhile):
                write_file(*place(agent, path), before.get(path), replacing=after.get(path))
    _drop_intent(db, agent)


def _in_order(before: Files, after: Files) -> list[str]:
    """Return the changed files in the order in which to write them.

    Files that gain text go first, so that text on its way between two files is always in one.
    """
    return sorted(changed_paths(before, after), key=lambda path: len(before.get(path, "")) - len(after.get(path, "")))


def _drop_intent(db: Database, agent: Agent) -> None:
    with db.transaction() as session:
        session.execute(delete(Intent).where(Intent.agent_id == agent.id))


def _record(db: Database, agent: Agent, steps: Sequence[Step]) -> None:
    """Store the revisions, close their proposals, rebase the others and drop the intent, in one transaction."""
    with db.transaction() as session:
        _keep_first_wording(session, steps[0].intent)  # The edits of later steps differ only by rebasing.
        numbers = [_record_step(session, agent, step) for step in steps]
        withdrawn = proposals.rebase_pending(session, agent, steps[0].before, steps[-1].after)
        if steps[-1].intent.cause == "revert":
            reopening.bring_back_displaced(session, agent, steps[-1].after)
        reopening.mark_displaced(withdrawn, numbers[0] - 1)
        session.execute(delete(Intent).where(Intent.agent_id == agent.id))


def _keep_first_wording(session: Session, intent: Intent) -> None:
    """Keep a proposal's own words, if the person approves it in others."""
    proposal = session.get_one(Proposal, intent.proposal_id)
    if intent.cause == "approval" and intent.edits != proposal.edits:
        proposal.first_wording = wording(proposal.edits)


def _record_step(session: Session, agent: Agent, step: Step) -> int:
    """Store a step's revision, close its proposal, and return the revision's number."""
    intent = step.intent
    proposal = session.get_one(Proposal, intent.proposal_id)
    if intent.cause == "approval":
        proposals.set_change(proposal, intent.edits, step.before, step.after)
    revision = revisions.append(session, agent, step.after, intent.cause, proposal.id, intent.by)
    proposals.close(session, proposal, "approved" if intent.cause == "approval" else "reverted", by=intent.by)
    if proposal.kind == "write":
        tool_approval.carry_over(session, agent, step.before, step.after)
    else:
        tidiness.carry_over(session, agent, proposal.engine, step.before, step.after)
    return revision.number
