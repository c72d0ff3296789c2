"""A proposal whose change arrives in the files by another way, as through a merged pull request, counts as approved."""

from collections import Counter
from contextlib import suppress

from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Agent
from memcurator.storage.history import revisions
from memcurator.storage.inbox import proposals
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
                reached = step
    return reached


def _shows(path: str, old: Files, new: Files, found: Files) -> bool:
    """Say whether the file that was found has gained and lost the entries that lead from the old one to the new."""
    if path not in new or path not in found:
        return path not in new and path not in found
    had, wanted, has = (
        Counter(e.text for e in parse(path, files.get(path, "")).entries) for files in (old, new, found)
    )
    gained, lost = wanted - had, had - wanted
    is_there = all(has[text] >= wanted[text] for text in gained) and all(has[text] <= wanted[text] for text in lost)
    return is_there and bool(gained or lost)
