"""Puts closed proposals back in the inbox: on request, and when the memory returns to what they were made for."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import TAUGHT, Agent, Proposal, now
from memcurator.storage.history import revisions
from memcurator.storage.inbox import proposals
from memcurator.storage.memory.diff import diff
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, Files

_MAY_RETURN_FOR = timedelta(days=90)


def reopen(session: Session, agent: Agent, proposal: Proposal, files: Files) -> None:
    """Make a closed proposal pending again. Raises EditError if it no longer applies to the memory's `files`."""
    proposals.reopen(session, agent, proposal, _files_that_fit(session, agent, proposal, files), files)


def mark_displaced(withdrawn: list[Proposal], revision: int) -> None:
    """Record that a change of the memory withdrew these proposals, and that they fitted the revision before it."""
    for proposal in withdrawn:
        proposal.fits_revision = revision


def bring_back_displaced(session: Session, agent: Agent, files: Files) -> None:
    """Reopen the proposals that a change of the memory withdrew and that apply again, as after a visit to a branch."""
    query = select(Proposal).where(
        Proposal.changes_memory_of(agent),
        Proposal.fits_revision.is_not(None),
        Proposal.decided_at > now() - _MAY_RETURN_FOR,
    )
    for proposal in session.scalars(query.order_by(Proposal.id)).all():
        session.refresh(proposal, ["lessons"])
        revision = revisions.numbered(session, agent, proposal.fits_revision or 0)
        if not revision or not proposal.edits or _is_replaced(proposal):
            continue
        dropped = [lesson.why for lesson in proposal.lessons if lesson.state == "dropped"]
        with suppress(EditError):
            proposals.reopen(session, agent, proposal, revisions.files_of(session, revision.digests), files)
            if dropped:
                proposal.faults = [*proposal.faults, f"While it was withdrawn, its lesson was dropped: {dropped[0]}."]


def _is_replaced(proposal: Proposal) -> bool:
    """Say whether other proposals have taken over the lessons that this one rested on."""
    needs_lessons = proposal.kind in TAUGHT and not proposal.places and not proposal.changes_guard
    return needs_lessons and not proposal.lessons and proposal.engine != "forget"


def _files_that_fit(session: Session, agent: Agent, proposal: Proposal, files: Files) -> Files:
    """Return the latest files on which a proposal's edits give the diff that it has, or else `files`."""
    tried = []
    for revision in reversed(revisions.history(session, agent)):
        own = [revision.digests.get(path) for path in proposal.paths]
        if own in tried:
            continue
        tried.append(own)
        then = revisions.files_of(session, revision.digests)
        with suppress(EditError):
            if diff(then, apply(then, proposal.edits)) == proposal.diff:
                return then
    return files
