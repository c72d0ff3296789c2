"""A person's decisions on a proposal: approve, reject, revert and reopen."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import pairwise

from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError, Stale
from memcurator.storage.base.hints import RevertFirst, SeeProposal
from memcurator.storage.base.redaction import find_secrets, redact, without
from memcurator.storage.base.text import counted, digest, is_invisible, normalized, shorten
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import PENDING, VERBATIM, Agent, Intent, Proposal
from memcurator.storage.history import revisions
from memcurator.storage.inbox import arrivals, commit, person, proposals, reopening
from memcurator.storage.inbox.sync import locked_memory, sync_memory
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Create, EditError, Files, reworded, wording
from memcurator.storage.memory.entries import parse
from memcurator.storage.memory.layout import DATA_ROLES, Memory, role
from memcurator.storage.memory.rebase import undo

# Emoji, Persian and Indic scripts need the joiners, and right-to-left text needs the direction marks.
_TYPED_ON_PURPOSE = "\u200c\u200d\u200e\u200f"


def approve(
    db: Database,
    agent: Agent,
    proposal_id: int,
    *,
    by: str,
    text: str | None = None,
    seen: str | None = None,
    secrets: Collection[str] = (),
) -> None:
    """Write a proposal to the memory, even a held one.

    `text` rewords it, and must hold none of the configured `secrets`. `seen` is the digest of the diff that the person
    was shown: if the diff has changed since, nothing is approved.
    """
    with _locked_for(db, agent, proposal_id) as (agent, memory):
        with db.transaction() as session:
            proposal = proposals.find_pending(session, agent, proposal_id)
        _check_seen(proposal, seen)
        edits = proposal.edits
        if text is not None:
            _check_wording(proposal, text, secrets)
            edits = reworded(edits, text)
        intent = Intent(agent_id=agent.id, proposal_id=proposal_id, cause="approval", edits=edits, by=by)
        commit.change(db, agent, intent, memory.files, apply(memory.files, edits))


def approve_all(
    db: Database,
    agent: Agent,
    chosen: Callable[[Proposal], bool] = lambda _: True,
    *,
    by: str,
    seen: Mapping[int, str] | None = None,
) -> list[int]:
    """Approve every chosen proposal that is not held, and return their ids.

    A read-only file stops this before anything is written. So does a change to a diff whose digest is in `seen`.
    """
    with db.transaction() as session:
        own = {one.id for one in proposals.with_status(session, agent, PENDING) if one.is_personal}
    if agent.is_person or not own:
        return _approve_ready(db, agent, chosen, by, seen)
    holder = person.agent_of(db)
    sync_memory(db, holder)  # So that `seen` is compared with the person's files as they are now.
    approved = _approve_ready(db, agent, chosen, by, seen)
    return approved + _approve_ready(db, holder, lambda one: one.id in own and chosen(one), by, None)


def _approve_ready(
    db: Database, agent: Agent, chosen: Callable[[Proposal], bool], by: str, seen: Mapping[int, str] | None
) -> list[int]:
    """Do what `approve_all` does, for the proposals that change this agent's own files."""
    with locked_memory(db, agent) as memory:
        with db.transaction() as session:
            for proposal_id, shown in (seen or {}).items():
                _check_seen(proposals.find_pending(session, agent, proposal_id), shown)
            ready = [p for p in proposals.pending(session, agent) if may_approve_in_bulk(p) and chosen(p)]
        steps: list[commit.Step] = []
        for proposal in ready:
            files = steps[-1].after if steps else memory.files
            # One that an earlier step has made needless or impossible is withdrawn with the commit.
            with suppress(EditError):
                edits = proposals.carried_over(proposal, memory.files, files) if steps else proposal.edits
                intent = Intent(agent_id=agent.id, proposal_id=proposal.id, cause="approval", edits=edits, by=by)
                steps.append(commit.checked_step(agent, intent, files, apply(files, edits)))
        if steps:
            commit.take_steps(db, agent, steps)
    return [step.intent.proposal_id for step in steps]


def reject(
    db: Database, agent: Agent, proposal_id: int, reason: str = "", *, by: str, secrets: Collection[str] = ()
) -> None:
    """Reject a proposal. The reason is stored without secrets, and guides later proposals."""
    with _locked_for(db, agent, proposal_id), db.transaction() as session:
        proposal = proposals.find_pending(session, agent, proposal_id)
        proposals.close(session, proposal, "rejected", redact(reason, secrets), by)


def revert(db: Database, agent: Agent, proposal_id: int, *, by: str) -> None:
    """Undo an approved proposal, and keep the changes that were made since."""
    with _locked_for(db, agent, proposal_id) as (agent, memory):
        with db.transaction() as session:
            proposal = proposals.find(session, agent, proposal_id)
            after = _undone(session, agent, proposal, memory.files)
        intent = Intent(agent_id=agent.id, proposal_id=proposal_id, cause="revert", edits=proposal.edits, by=by)
        commit.change(db, agent, intent, memory.files, after)
        if warning := _left_behind(proposal, after):
            with db.transaction() as session:
                session.get_one(Proposal, proposal_id).why_closed = warning


def reopen(db: Database, agent: Agent, proposal_id: int) -> None:
    """Put a rejected, reverted or withdrawn proposal back in the inbox, or an approved one whose change is gone."""
    with _locked_for(db, agent, proposal_id) as (agent, memory), db.transaction() as session:
        proposal = proposals.find(session, agent, proposal_id)
        if proposal.state == "pending":
            raise Stale(f"Proposal {proposal_id} is not decided yet.", SeeProposal(proposal_id))
        if proposal.state == "approved" and arrivals.is_in_memory(session, agent, proposal, memory.files):
            raise CuratorError(f"Proposal {proposal_id} is in the memory.", RevertFirst(proposal_id))
        if not proposal.edits:
            raise CuratorError(f"Proposal {proposal_id} was erased with its conversation.")
        try:
            reopening.reopen(session, agent, proposal, memory.files)
        except EditError as error:
            raise CuratorError(f"Cannot reopen proposal {proposal_id}. {error}", SeeProposal(proposal_id)) from error


def take_back(db: Database, agent: Agent, ids: Collection[int], *, by: str) -> None:
    """Take back the last decision on each of these proposals, so that they are in the inbox as before."""
    with db.transaction() as session:
        chosen = [proposals.find(session, agent, proposal_id) for proposal_id in ids]
    decided = [proposal for proposal in chosen if proposal.decided_at]
    for proposal in sorted(decided, key=lambda proposal: (proposal.decided_at, proposal.id), reverse=True):
        if proposal.state == "approved":
            revert(db, agent, proposal.id, by=by)
        reopen(db, agent, proposal.id)


def _left_behind(proposal: Proposal, files: Files) -> str:
    """Return a warning if a move was reverted and its file stays, because rules were added to it since."""
    created = [edit.path for edit in proposal.edits if isinstance(edit, Create) and edit.path in files]
    if proposal.kind != "move" or not created:
        return ""
    added = [entry.text for entry in parse(created[0], files[created[0]]).entries if entry.is_content]
    return (
        f"{created[0]} stays, with {counted(len(added), 'entry', 'entries')} added since the move, and nothing points "
        f"to it now. Move by hand what should be loaded: {shorten('; '.join(added), 300)}"
    )


@contextmanager
def _locked_for(db: Database, agent: Agent, proposal_id: int) -> Iterator[tuple[Agent, Memory]]:
    """Lock the memory that a proposal changes, which is its agent's or the person's, and yield that with its agent."""

    def is_personal() -> bool:
        with db.transaction() as session:
            return proposals.stored(session, agent, proposal_id).is_personal

    holder = person.agent_of(db) if is_personal() else agent
    with locked_memory(db, holder) as memory:
        if db.file and is_personal() != holder.is_person:
            raise Stale(f"The scope of proposal {proposal_id} has just changed. Look at it again.")
        yield holder, memory


def _check_seen(proposal: Proposal, seen: str | None) -> None:
    if seen is not None and seen != digest(proposal.diff):
        raise Stale(f"The memory has changed since proposal {proposal.id} was shown. Look at it again.")


def _check_wording(proposal: Proposal, text: str, secrets: Collection[str]) -> None:
    """Refuse a person's rewording if it would put a secret or an invisible character into the memory."""
    old = wording(proposal.edits)
    if find_secrets(text) - find_secrets(old) or without(text, secrets) != text:
        raise CuratorError("The new text seems to hold a secret. Name a variable that holds it instead.")
    for character in normalized(text):
        if is_invisible(character) and character not in old and character not in _TYPED_ON_PURPOSE:
            raise CuratorError(f"The new text holds the invisible character U+{ord(character):04X}. Leave it out.")
    if proposal.kind in VERBATIM:
        raise CuratorError("A move keeps its text as it is. Approve it, then edit the files.")


def may_approve_in_bulk(proposal: Proposal) -> bool:
    """Say whether `--yes`, auto-approval and "Approve all" may take a proposal."""
    return why_not_in_bulk(proposal) is None


def why_not_in_bulk(proposal: Proposal) -> str | None:
    """Return, in a few words, why a person must decide on this proposal by itself. None if they need not."""
    if proposal.faults:
        return "held"
    if proposal.running_trial:
        return "on trial"
    if proposal.scope == "person-everywhere":
        return "for all your projects"
    roles = {role(edit.path) for edit in proposal.edits}
    if roles.isdisjoint(DATA_ROLES):
        return None
    return "a guard" if "guard" in roles else "a change to the tools"


def _undone(session: Session, agent: Agent, proposal: Proposal, files: Files) -> Files:
    """Return the files without the proposal's change. If that is impossible, name the later revision in its way."""
    if proposal.status != "approved":
        raise CuratorError(f"Proposal {proposal.id} is {proposal.status}, so there is nothing to revert.")
    history = revisions.history(session, agent)
    at = max(at for at, revision in enumerate(history) if revision.proposal_id == proposal.id)
    before, after = revisions.around_approval(session, agent, proposal.id)
    try:
        return undo(before, after, files)
    except EditError as error:
        culprit, cause = history[-1], error
    for earlier, _ in reversed(list(pairwise(history[at:]))):
        with suppress(EditError):
            undo(before, after, revisions.files_of(session, earlier.digests))
            break
        culprit = earlier
    blocked = (
        f"Cannot revert proposal {proposal.id}: {revisions.describe(culprit)} (revision {culprit.number}) "
        f"is in its way. {cause}"
    )
    if culprit.cause == "approval" and culprit.proposal_id:
        raise CuratorError(blocked, RevertFirst(culprit.proposal_id), SeeProposal(proposal.id))
    raise CuratorError(f"{blocked} Undo it by hand: the proposal has the old lines.", SeeProposal(proposal.id))
