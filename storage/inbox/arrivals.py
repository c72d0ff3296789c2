"""A proposal whose change arrives in the files by another way, as through a merged pull request, counts as approved.

In git that is final only for new text on the default branch. Another branch may never be merged, and a line that is
missing may never have been on this branch. Such a proposal is pending again on a branch that lacks its change.
"""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base import git
from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.history import revisions
from memcurator.storage.inbox import proposals, reopening
from memcurator.storage.memory.diff import changed_paths
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, Files
from memcurator.storage.memory.entries import parse
from memcurator.storage.memory.rebase import rebase

_BY = "an outside edit"


def approve_arrived(session: Session, agent: Agent, before: Files, after: Files, by: str | None) -> Files:
    """Approve the pending proposals whose change an outside edit has made, and return the files after the last.

    Each gets a revision of its own, so that it has a lineage and can be reverted.
    """
    reached = before
    for proposal in proposals.pending(session, agent):
        if all(before.get(edit.path) == after.get(edit.path) for edit in proposal.edits):
            continue
        with suppress(EditError):
            edits = rebase(proposal.edits, before, reached)
            step = apply(reached, edits)
            if step != reached and all(_shows(path, reached, step, after) for path in changed_paths(reached, step)):
                proposals.set_edits(proposal, edits, reached)
                revisions.append(session, agent, step, "approval", proposal.id, by or _BY)
                proposals.close(session, proposal, "approved", by=by or _BY)
                proposal.arrived_on = _provisional_branch(agent, proposal)
                reached = step
    return reached


def reopen_left_behind(session: Session, agent: Agent, files: Files) -> None:
    """Reopen the proposals that arrived on a branch which was left since, if the memory's `files` lack their change."""
    query = select(Proposal).where(Proposal.agent_id == agent.id, Proposal.arrived_on.is_not(None))
    arrived = session.scalars(query.order_by(Proposal.id)).all()
    branch = git.checked_out(Path(agent.folder)) if arrived and agent.folder else None
    for proposal in arrived:
        if proposal.arrived_on == branch:
            continue
        if not is_in_memory(session, agent, proposal, files):
            with suppress(EditError):
                reopening.reopen(session, agent, proposal, files)
        else:
            proposal.arrived_on = _provisional_branch(agent, proposal)


def is_in_memory(session: Session, agent: Agent, proposal: Proposal, files: Files) -> bool:
    """Say whether the memory's `files` have the change of an approved proposal."""
    before, after = revisions.around_approval(session, agent, proposal.id)
    return all(_shows(path, before, after, files) for path in changed_paths(before, after))


def _provisional_branch(agent: Agent, proposal: Proposal) -> str | None:
    """Return the branch that is checked out, unless a proposal's arrival there is final."""
    if not agent.folder:
        return None
    branch = git.checked_out(Path(agent.folder))
    adds_text = any(line.startswith("+") and not line.startswith("+++") for line in proposal.diff.split("\n"))
    if adds_text and git.default_branch(Path(agent.folder)) in ("", branch):
        return None
    return branch or None


def _shows(path: str, old: Files, new: Files, found: Files) -> bool:
    """Say whether the file that was found has gained and lost the entries that lead from the old one to the new."""
    if path not in new or path not in found:
        return path not in new and path not in found
    had, wanted, has = (
        Counter(e.text for e in parse(path, files.get(path, "")).entries) for files in (old, new, found)
    )
    gained, lost = wanted - had, had - wanted
    is_there = all(has[text] >= wanted[text] for text in gained) and all(has[text] == wanted[text] for text in lost)
    return is_there and bool(gained or lost)
