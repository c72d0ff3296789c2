"""Erases all that is kept of one end user."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from memcurator.storage.conversations import forgetting, posted, threads
from memcurator.storage.database.connection import Database, serialize
from memcurator.storage.database.tables import Agent, Job, Proposal, Revision, StoredConversation
from memcurator.storage.inbox import proposals, regression
from memcurator.storage.inbox.sync import locked_memory
from memcurator.storage.users.holdings import HELD

_CAUSE_ERASED = "The cause was erased with a user, whom it may have quoted."


@dataclass(frozen=True)
class Erased:
    conversations: int
    in_shared_memory: list[int]
    """The proposals with a part of theirs that were once approved. Their text stays in the memory's history."""
    undoing: list[int]
    """The new proposals that take out of the shared memory what rested on the user alone."""


def erase(db: Database, agent: Agent, user: str) -> Erased:
    """Erase a user, and cancel their jobs. Their name goes last, so a second call finishes one that was cut off."""
    count = 0
    in_shared_memory: set[int] = set()
    undoing: list[int] = []
    # A running curation has their words in hand, and would store them again.
    with db.lock(f"curation-{agent.id}"):
        while True:
            with locked_memory(db, agent), db.transaction() as session:
                serialize(session, f"conversations-{agent.id}")
                theirs = session.scalars(select(StoredConversation).filter_by(agent_id=agent.id, user=user)).all()
                left = [conversation for conversation in theirs if not conversation.forgotten]
                in_shared_memory |= _empty_proposals(session, agent, user, left)
                if not left:
                    _delete_rest(session, agent, user, theirs)
                    break
            for conversation in left:
                undoing += forgetting.forget(db, agent, conversation.name, keeps_user=True)
            count += len(left)
    db.scrub()
    return Erased(count, sorted(in_shared_memory), undoing)


def _empty_proposals(session: Session, agent: Agent, user: str, conversations: list[StoredConversation]) -> set[int]:
    """Empty the proposals in which a user had a part. Returns the ids of those that ever reached the memory."""
    quoting = [words for one in conversations for words in threads.supervisors_words(session, one)]
    touched = {proposal for one in conversations + quoting for proposal in forgetting.resting_on(session, one)}
    for written in session.scalars(select(Proposal).filter_by(agent_id=agent.id, written_for=user)):
        written.written_for = None
        written.first_wording = None
        touched.add(written)
    # The model that wrote these had the user's words before it.
    regression.erase_probes(session, agent, [one.probe for proposal in touched for one in proposal.replay])
    for proposal in touched:
        if proposal.state not in ("approved", "reverted"):
            _empty(session, proposal)
    # One that was reopened is pending again, and its text is in the history all the same.
    applied = session.scalars(select(Revision.proposal_id).where(Revision.agent_id == agent.id))
    return {proposal.id for proposal in touched}.intersection(applied)


def _delete_rest(session: Session, agent: Agent, user: str, conversations: Sequence[StoredConversation]) -> None:
    """Delete what is left of a user once their conversations are forgotten."""
    for holding in HELD:
        if not holding.stays:
            session.execute(delete(holding.table).where(holding.rows(holding.table, agent, user)))
    for conversation in conversations:
        _make_anonymous(conversation)
    if conversations:
        _clear_reports(session, agent)


def _empty(session: Session, proposal: Proposal) -> None:
    """Empty a proposal, since its wording may be the user's. What other people taught in it is planned again."""
    if proposal.state == "pending":
        proposals.close(session, proposal, "withdrawn")
    proposal.reason = "A user whom it rested on was erased."
    proposal.edits = []
    proposal.faults = []
    proposal.notes = []
    proposal.replay = []
    proposal.diff = proposal.why_closed = ""
    proposal.fits_revision = None


def _make_anonymous(conversation: StoredConversation) -> None:
    """Replace a conversation's name, which its client chose. A transcript is still known by its digest."""
    if conversation.identity in _named_identities(conversation.name):
        conversation.identity = secrets.token_hex(32)
    conversation.name = f"erased-{secrets.token_hex(8)}"
    conversation.user = None


def _named_identities(name: str) -> tuple[str, ...]:
    """Return the identities that a thread or a posted conversation has. They would keep its name from a new use."""
    return threads.identity(name), posted.identity(name)


def _clear_reports(session: Session, agent: Agent) -> None:
    """Clear the texts in what curations reported. They may name or quote any conversation."""
    for job in session.scalars(select(Job).filter_by(agent_id=agent.id, kind="curation")):
        if job.result:
            job.result = job.result | {"warnings": [], "recurring_failures": [], "unproposed_lessons": {}}
        job.failure = job.failure and _CAUSE_ERASED
    session.execute(update(Agent).where(Agent.id == agent.id, Agent.failure.is_not(None)).values(failure=_CAUSE_ERASED))
