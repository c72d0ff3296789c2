"""Erases a conversation, and proposes to take out of the memory what rested on it alone."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.conversations import store, threads
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import (
    PENDING,
    TAUGHT,
    Agent,
    CachedAnswer,
    Lesson,
    Preference,
    Proposal,
    ProposalKind,
    Run,
    Sighting,
    StoredConversation,
    StoredTurn,
    Touches,
)
from memcurator.storage.inbox import person, proposals, regression, themes
from memcurator.storage.inbox.sync import locked_memory, locked_personal_files
from memcurator.storage.memory.edits import Append, Create, Edit, Files, Insert, Remove, Replace, Rewrite, named_entries
from memcurator.storage.memory.entries import parse
from memcurator.storage.memory.layout import Memory, role

_FORGOTTEN = "Its conversation was forgotten."


def forget(db: Database, agent: Agent, name: str, *, keeps_user: bool = False) -> list[int]:
    """Erase a conversation, and return the ids of the proposals that undo what rested on it alone.

    A row with no text stays, so that the transcript is not read again. `keeps_user` leaves the user's name on it.
    """
    has_own = bool(person.setting_of(db, agent).personal_paths())
    with locked_memory(db, agent) as memory, locked_personal_files(db, has_own) as own, db.transaction() as session:
        conversation = _find(session, agent, name)
        user = conversation.user
        erased = [*threads.supervisors_words(session, conversation), conversation]
        made = [proposal_id for one in erased for proposal_id in _erase(session, agent, one, memory, own)]
        if keeps_user:
            conversation.user = user
    db.scrub()
    return made


def _erase(session: Session, agent: Agent, conversation: StoredConversation, memory: Memory, own: Files) -> list[int]:
    conversation.user = None
    conversation.author = None
    threads.erase_runs(session, conversation)
    touched = resting_on(session, conversation)
    moments = [one.probe for proposal in touched for one in proposal.replay if one.probe.kind == "moment"]
    regression.erase_probes(session, agent, moments)
    for proposal in touched:
        if _writes_view_from(proposal, conversation):
            proposal.sightings = []  # What the other person said does not support it.
    # A lesson that other conversations support moves to one of those, and so stays.
    themes.remove_sightings(session, themes.in_conversation(session, conversation))
    session.execute(delete(Lesson).where(Lesson.conversation_id == conversation.id))
    session.execute(delete(StoredTurn).where(StoredTurn.conversation_id == conversation.id))
    session.execute(delete(Preference).where(Preference.conversation_id == conversation.id))
    session.execute(delete(Touches).where(Touches.conversation_id == conversation.id))
    # Stored answers quote conversations, and their keys do not say which.
    session.execute(delete(CachedAnswer).where(CachedAnswer.agent_id == agent.id))
    conversation.forgotten = True
    conversation.length = 0
    conversation.cwd = conversation.started_at = conversation.bookmark = None
    conversation.path = ""
    changed = ((proposal, Memory(own) if proposal.is_personal else memory) for proposal in touched)
    drafts = [draft for proposal, its in changed if (draft := _release(session, proposal, its))]
    for draft in drafts:
        for other in proposals.with_status(session, agent, PENDING):
            if set(named_entries(other.edits)) & set(named_entries(draft.edits)):
                proposals.close(session, other, "withdrawn", "It changes a rule whose conversation was forgotten.")
    return [proposals.store(session, agent, "forget", draft, {**memory.files, **own}).id for draft in drafts]


def _find(session: Session, agent: Agent, name: str) -> StoredConversation:
    conversation = store.named(session, agent, name)
    if conversation and not conversation.forgotten:
        return conversation
    raise NotFound(f"The agent {agent.name!r} has no conversation {name!r}.", SeeList("conversations"))


def resting_on(session: Session, conversation: StoredConversation) -> list[Proposal]:
    """Return the proposals that a conversation is evidence for, or that an agent wrote in it, oldest first."""
    is_here = Sighting.conversation_id == conversation.id
    taught = select(Lesson.proposal_id).where(
        (Lesson.conversation_id == conversation.id) | Lesson.sightings.any(is_here)
    )
    runs = session.scalars(select(Run).where(Run.conversation_id == conversation.id))
    written = [int(number) for run in runs for number in run.proposals]
    rests_on_it = Proposal.id.in_(taught) | Proposal.sightings.any(is_here) | Proposal.id.in_(written)
    # A lesson that is proposed again leaves its withdrawn proposal, which then does not say where its words are from.
    is_withdrawn = (Proposal.state == "withdrawn") & Proposal.kind.in_(TAUGHT) & (Proposal.engine != "forget")
    may_quote_it = is_withdrawn & ~Proposal.lessons.any() & taught.correlate(None).exists()
    query = select(Proposal).where(rests_on_it | (may_quote_it & (Proposal.agent_id == conversation.agent_id)))
    return [one for one in session.scalars(query.order_by(Proposal.id)) if one.lessons or not one.places]


def _writes_view_from(proposal: Proposal, conversation: StoredConversation) -> bool:
    """Say whether a proposal is a question between two people, whose later view comes from this conversation alone."""
    if proposal.kind == "guard" or proposal.lessons or not proposal.sightings:
        return False
    later = proposal.sightings[-1].theme_id
    return {one.conversation_id for one in proposal.sightings if one.theme_id == later} == {conversation.id}


def _release(session: Session, proposal: Proposal, memory: Memory) -> proposals.Draft | None:
    """Clear what a proposal holds of the conversation. Returns a draft that undoes it, if nothing else supports it."""
    session.refresh(proposal, ["lessons", "sightings"])
    proposal.reason = _FORGOTTEN
    proposal.notes = []
    proposal.first_wording = None
    if proposal.lessons or proposal.sightings or proposal.kind not in (*TAUGHT, "guard", "write"):
        proposal.reason = "Part of its evidence was forgotten."
        return None
    proposal.replay = []
    proposal.faults = []
    if proposal.status in PENDING:
        proposals.close(session, proposal, "withdrawn", _FORGOTTEN)
    if proposal.status not in ("approved", "reverted"):
        proposal.edits = []
        proposal.diff = proposal.why_closed = ""
    edits = [undone for edit in proposal.edits for undone in _undoing(edit, memory)]
    if proposal.status != "approved" or not edits:
        return None
    kind: ProposalKind = "replace" if any(isinstance(edit, Replace) for edit in edits) else "retire"
    return proposals.Draft(kind, f"Proposal {proposal.id} rested only on a conversation that you erased.", edits)


def _undoing(edit: Edit, memory: Memory) -> list[Edit]:
    """Return the edits that undo an edit.

    Its entry may have moved to another file. One that was merged or reworded rests on more evidence, and stays.
    """
    if not isinstance(edit, Append | Insert | Replace | Create):
        return []
    if role(edit.path) == "guard":
        return [Rewrite(edit.path, None, ())] if edit.path in memory.files else []
    texts = {edit.text, *(entry.text for entry in parse("", edit.text).entries if entry.is_content)}
    documents = sorted(memory.documents(), key=lambda document: document.path != edit.path)
    holders = (
        [e.ref for e in doc.entries if e.text in texts and not e.locked and not e.ref.occurrence] for doc in documents
    )
    refs = next(filter(None, holders), [])
    return [Replace(ref, edit.entry.text) if isinstance(edit, Replace) else Remove(ref) for ref in refs]
