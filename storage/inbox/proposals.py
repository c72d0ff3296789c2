"""The inbox: storing proposals, closing them, and keeping them valid while the memory changes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass, field

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import NotFound, Stale
from memcurator.storage.base.hints import SeeList
from memcurator.storage.base.text import digest, tokens
from memcurator.storage.database.tables import (
    BUILTIN,
    PENDING,
    VERBATIM,
    Agent,
    Backtest,
    Claim,
    Lesson,
    Proposal,
    ProposalKind,
    ProposalState,
    ProposalStatus,
    RepositoryPlace,
    Sighting,
    now,
)
from memcurator.storage.inbox import lessons, ranking
from memcurator.storage.memory.diff import diff
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Append, Create, Edit, EditError, Files, Insert, named_entries
from memcurator.storage.memory.entries import Ref, parse
from memcurator.storage.memory.layout import is_personal, role
from memcurator.storage.memory.mirrors import would_be_undone
from memcurator.storage.memory.probes import Replayed
from memcurator.storage.memory.rebase import rebase
from memcurator.storage.memory.scopes import scope_of

_ARRIVED = "The memory now says this."


@dataclass(eq=False)
class Draft:
    """A proposal that is not stored yet."""

    kind: ProposalKind
    reason: str
    edits: list[Edit]
    lessons: list[Lesson] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    backtest: Backtest | None = None
    faults: list[str] = field(default_factory=list)
    """Why it is held."""
    doubts: list[str] = field(default_factory=list)
    """Faults that rest on a comparison of words. They hold it too, unless a replay lifts them."""
    notes: list[str] = field(default_factory=list)
    replay: list[Replayed] = field(default_factory=list)
    places: list[RepositoryPlace] = field(default_factory=list)

    @property
    def is_personal(self) -> bool:
        """Whether it changes the person's own files."""
        return any(is_personal(edit.path) for edit in self.edits)


def pending(session: Session, agent: Agent) -> list[Proposal]:
    """Return the undecided proposals for the agent's files, oldest first, without working out which are deferred."""
    query = select(Proposal).where(Proposal.changes_memory_of(agent), Proposal.state == "pending")
    return list(session.scalars(query.order_by(Proposal.id)))


def with_status(
    session: Session,
    agent: Agent,
    statuses: Collection[ProposalStatus],
    *,
    before: int | None = None,
    limit: int | None = None,
) -> list[Proposal]:
    """Return the proposals that have one of these statuses, oldest first.

    `before` and `limit` give one page: the `limit` newest of those with an id below `before`.
    """
    wanted: list[Proposal] = []
    if any(status in PENDING for status in statuses):
        inbox = ranking.inbox(session, agent)
        wanted = [proposal for proposal in inbox.shown + inbox.deferred if proposal.status in statuses]
    matches = or_(Proposal.state.in_(statuses), Proposal.id.in_([proposal.id for proposal in wanted]))
    query = select(Proposal).where(Proposal.is_listed_by(agent), matches)
    if before:
        query = query.where(Proposal.id < before)
    return list(session.scalars(query.order_by(Proposal.id.desc()).limit(limit)))[::-1]


def find(session: Session, agent: Agent, proposal_id: int) -> Proposal:
    """Return one of the agent's proposals, with its status worked out."""
    proposal = stored(session, agent, proposal_id)
    if proposal.state == "pending":
        ranking.inbox(session, agent)
    return proposal


def stored(session: Session, agent: Agent, proposal_id: int) -> Proposal:
    """Return one of the agent's proposals, without working out whether it is deferred."""
    proposal = session.get(Proposal, proposal_id) if 0 < proposal_id < 2**31 else None
    if proposal is None or not (proposal.is_personal if agent.is_person else proposal.agent_id == agent.id):
        raise NotFound(f"The agent {agent.name!r} has no proposal {proposal_id}.", SeeList("all proposals"))
    return proposal


def find_pending(session: Session, agent: Agent, proposal_id: int) -> Proposal:
    """Return a proposal that can still be decided. Raises Stale if it cannot."""
    proposal = find(session, agent, proposal_id)
    if proposal.state != "pending":
        why = f" ({proposal.why_closed})" if proposal.why_closed else ""
        by = f" by {proposal.decided_by}" if proposal.decided_by else ""
        raise Stale(f"Proposal {proposal_id} is already {proposal.status}{by}{why}.", SeeList("proposals"))
    return proposal


def store(session: Session, agent: Agent, engine: str, draft: Draft, files: Files) -> Proposal:
    """Store a draft as a pending proposal, with its diff against `files`."""
    after = apply(files, draft.edits)
    proposal = Proposal(
        agent_id=agent.id,
        engine=engine,
        kind=draft.kind,
        reason=draft.reason,
        sightings=draft.sightings,
        backtest=draft.backtest,
        faults=draft.faults + draft.doubts + would_be_undone(files, after),
        notes=draft.notes,
        replay=draft.replay,
        places=draft.places,
        trials=[],
    )
    set_change(proposal, draft.edits, files, after)
    session.add(proposal)
    session.flush()
    _claim(session, proposal)
    join(session, proposal, draft.lessons)
    return proposal


def join(session: Session, proposal: Proposal, evidence: Iterable[Lesson]) -> None:
    """Add lessons to a proposal as its evidence."""
    for given in evidence:
        lessons.mark_proposed(session.get_one(Lesson, given.id), proposal)
    session.flush()
    session.refresh(proposal, ["lessons"])


def set_edits(proposal: Proposal, edits: list[Edit], files: Files) -> None:
    """Set a proposal's edits, and work out its scope, its diff and its change in size against `files`."""
    set_change(proposal, edits, files, apply(files, edits))


def set_change(proposal: Proposal, edits: list[Edit], files: Files, after: Files) -> None:
    """Do what `set_edits` does, where the files `after` the edits are known."""
    proposal.edits, proposal.diff = edits, diff(files, after)
    proposal.scope = scope_of(edits, after)
    # A move's first edit writes the file that takes the text, which is loaded only when needed.
    paths = {edit.path for edit in (edits[1:] if proposal.kind == "move" else edits)}
    paths = {path for path in paths if role(path) != "guard"}  # No model loads a guard.
    proposal.growth = sum(tokens(after.get(path, "")) - tokens(files.get(path, "")) for path in paths)


def replace_edits(session: Session, proposal: Proposal, edits: list[Edit], files: Files) -> None:
    """Give a pending proposal other edits, which change no entry that another proposal claims."""
    set_edits(proposal, edits, files)
    session.execute(delete(Claim).where(Claim.proposal_id == proposal.id))
    _claim(session, proposal)


def close(session: Session, proposal: Proposal, state: ProposalState, why: str = "", by: str | None = None) -> None:
    """End a proposal and settle its lessons. Those of a withdrawn one wait again."""
    proposal.state, proposal.why_closed, proposal.decided_at, proposal.decided_by = state, why, now(), by
    proposal.fits_revision = proposal.arrived_on = None
    if trial := proposal.running_trial:
        trial.end("withdrawn" if state == "withdrawn" else "decided")
    session.execute(delete(Claim).where(Claim.proposal_id == proposal.id))
    for lesson in proposal.lessons:
        if state == "approved":
            lessons.mark_learned(lesson)
        elif state == "withdrawn":
            lessons.reconsider(lesson, why)
        else:
            lessons.drop(lesson, f"proposal {proposal.id} was {state}")


def reopen(session: Session, agent: Agent, proposal: Proposal, fitting: Files, files: Files) -> None:
    """Make a closed proposal pending again. Its edits were made for the files `fitting`, and the memory is `files`.

    Raises EditError, and changes nothing, if it does not apply to them.
    """
    edits = carried_over(proposal, fitting, files)
    named = set(named_entries(edits))
    for other in pending(session, agent):
        if other.edits == edits or not named.isdisjoint(named_entries(other.edits)):
            raise EditError(f"Proposal {other.id} changes the same. Decide that one first.")
    if apply(files, edits) == files:
        raise EditError(_ARRIVED)
    set_edits(proposal, edits, files)
    proposal.state = "pending"
    proposal.why_closed = ""
    proposal.decided_at = proposal.decided_by = proposal.fits_revision = proposal.arrived_on = None
    _claim(session, proposal)
    join(session, proposal, proposal.lessons)


def supersede_builtin(session: Session, agent: Agent) -> None:
    """Withdraw what the built-in engine made of conversations that a chat model has now read."""

    def is_read_again(lesson: Lesson) -> bool:
        return (
            lesson.engine == BUILTIN
            and lesson.basis != "promoted"
            and lesson.position < lesson.conversation.chat_cursor
        )

    why = "a chat model has looked at this again"
    for proposal in with_status(session, agent, PENDING):
        if proposal.running_trial:
            continue
        is_from_conversations = proposal.kind not in VERBATIM and not proposal.places
        if proposal.engine == BUILTIN and is_from_conversations and all(map(is_read_again, proposal.lessons)):
            close(session, proposal, "withdrawn", why)
    for lesson in filter(is_read_again, lessons.with_status(session, agent, ["waiting"])):
        lessons.drop(lesson, why)


def rebase_pending(session: Session, agent: Agent, old: Files, new: Files) -> list[Proposal]:
    """Carry the pending proposals over from the `old` files to the `new`. Withdraw and return those that fail."""
    own = select(Proposal.id).where(Proposal.changes_memory_of(agent))
    session.execute(delete(Claim).where(Claim.proposal_id.in_(own)))
    claimed: set[Ref] = set()
    withdrawn = []
    for proposal in pending(session, agent):
        try:
            edits = carried_over(proposal, old, new)
            if not claimed.isdisjoint(named_entries(edits)):
                raise EditError("Another proposal changes the same entry.")
            set_edits(proposal, edits, new)
        except EditError as error:
            close(session, proposal, "withdrawn", str(error))
            withdrawn.append(proposal)
        else:
            claimed.update(named_entries(edits))
            _claim(session, proposal)
    return withdrawn


def carried_over(proposal: Proposal, old: Files, new: Files) -> list[Edit]:
    """Return a proposal's edits for the files `new`, or raise EditError."""
    edits = rebase(proposal.edits, old, new)
    if proposal.kind == "add":
        edits = [_into_existing_skill(edit, new) for edit in edits]
    if _is_there(edits, new):
        raise EditError(_ARRIVED)
    return edits


def _into_existing_skill(edit: Edit, files: Files) -> Edit:
    """Turn the creation of a skill that exists by now into an addition to that skill."""
    if not (isinstance(edit, Create) and role(edit.path) == "skill" and edit.path in files):
        return edit
    existing = parse(edit.path, files[edit.path])
    body = skill_body(edit.path, edit.text)
    known = {entry.text for entry in existing.entries}
    if all(entry.text in known for entry in parse(edit.path, body).entries):
        raise EditError(_ARRIVED)
    return Append(edit.path, existing.headings[-1].ref if existing.headings else None, body)


def skill_body(path: str, text: str) -> str:
    """Return a skill's text after its front matter and its title."""
    document = parse(path, text)
    first = next((entry for entry in document.entries if entry.kind != "front_matter" and entry.level != 1), None)
    return "".join(document.lines[first.start :]).strip() if first else ""


def _claim(session: Session, proposal: Proposal) -> None:
    """Record the entries that a proposal changes, so that no other can change them too."""
    keys = (digest(*astuple(ref)) for ref in named_entries(proposal.edits))
    session.add_all(Claim(agent_id=proposal.agent_id, entry_digest=key, proposal_id=proposal.id) for key in keys)


def _is_there(edits: Sequence[Edit], files: Files) -> bool:
    """Say whether all that these edits add has arrived by another way."""
    added = [edit for edit in edits if isinstance(edit, Append | Insert)]
    if not added or named_entries(edits):
        return False
    return all(any(e.text == edit.text for e in parse(edit.path, files.get(edit.path, "")).entries) for edit in added)
