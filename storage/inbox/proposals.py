"""The inbox: storing proposals, closing them, and keeping them valid while the memory changes."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import astuple, dataclass, field

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import NotFound, Stale
from memcurator.storage.base.text import digest, tokens
from memcurator.storage.database.tables import (
    BUILTIN,
    INBOX,
    PENDING,
    Agent,
    Claim,
    Lesson,
    Proposal,
    ProposalKind,
    ProposalStatus,
    now,
)
from memcurator.storage.inbox import lessons
from memcurator.storage.memory.diff import diff
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Append, Edit, EditError, Files, Insert, named_entries
from memcurator.storage.memory.entries import Ref, parse
from memcurator.storage.memory.probes import Replayed
from memcurator.storage.memory.rebase import rebase


@dataclass
class Draft:
    """A proposal that is not stored yet."""

    kind: ProposalKind
    reason: str
    edits: list[Edit]
    lessons: list[Lesson] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    replay: list[Replayed] = field(default_factory=list)


def with_status(session: Session, agent: Agent, statuses: Iterable[ProposalStatus] = PENDING) -> list[Proposal]:
    query = select(Proposal).where(Proposal.agent_id == agent.id, Proposal.status.in_(statuses))
    return list(session.scalars(query.order_by(Proposal.id)))


def inbox_sizes(session: Session) -> dict[int, int]:
    """By agent."""
    query = select(Proposal.agent_id, func.count()).where(Proposal.status.in_(INBOX)).group_by(Proposal.agent_id)
    return {agent_id: count for agent_id, count in session.execute(query)}  # noqa: C416


def find(session: Session, agent: Agent, proposal_id: int) -> Proposal:
    proposal = session.get(Proposal, proposal_id) if 0 < proposal_id < 2**31 else None
    if proposal is None or proposal.agent_id != agent.id:
        raise NotFound(
            f"The agent {agent.name!r} has no proposal {proposal_id}. See `memcurator proposals list --all`."
        )
    return proposal


def find_pending(session: Session, agent: Agent, proposal_id: int) -> Proposal:
    proposal = find(session, agent, proposal_id)
    if proposal.status not in PENDING:
        why = f" ({proposal.why_closed})" if proposal.why_closed else ""
        by = f" by {proposal.decided_by}" if proposal.decided_by else ""
        raise Stale(f"Proposal {proposal_id} is already {proposal.status}{by}{why}. See `memcurator proposals list`.")
    return proposal


def store(session: Session, agent: Agent, engine: str, draft: Draft, files: Files) -> Proposal:
    proposal = Proposal(
        agent_id=agent.id,
        engine=engine,
        kind=draft.kind,
        status="held" if draft.faults else "open",
        reason=draft.reason,
        faults=[str(fault) for fault in draft.faults],
        notes=draft.notes,
        replay=draft.replay,
    )
    set_edits(proposal, draft.edits, files)
    session.add(proposal)
    session.flush()
    _claim(session, proposal)
    join(session, proposal, draft.lessons)
    return proposal


def join(session: Session, proposal: Proposal, evidence: Iterable[Lesson]) -> None:
    for given in evidence:
        lesson = session.get_one(Lesson, given.id)
        lesson.proposal_id, lesson.status, lesson.why, lesson.considered = proposal.id, "proposed", "", True
    session.flush()
    session.refresh(proposal, ["lessons"])


def set_edits(proposal: Proposal, edits: list[Edit], files: Files) -> None:
    after = apply(files, edits)
    proposal.edits, proposal.diff = edits, diff(files, after)
    paths = {edit.path for edit in (edits[1:] if proposal.kind == "move" else edits)}
    proposal.growth = sum(tokens(after.get(path, "")) - tokens(files.get(path, "")) for path in paths)


def close(session: Session, proposal: Proposal, status: ProposalStatus, why: str = "", by: str | None = None) -> None:
    """End a proposal and settle its lessons. Those of a withdrawn one wait again."""
    proposal.status, proposal.why_closed, proposal.decided_at, proposal.decided_by = status, why, now(), by
    session.execute(delete(Claim).where(Claim.proposal_id == proposal.id))
    for lesson in proposal.lessons:
        if status == "approved":
            lesson.status, lesson.why = "learned", ""
        elif status == "withdrawn":
            lesson.status, lesson.why, lesson.considered = "waiting", why, False
        else:
            lesson.status, lesson.why = "dropped", f"proposal {proposal.id} was {status}"


def order_inbox(session: Session, agent: Agent) -> list[Proposal]:
    """Give the inbox's places to the pending proposals that are worth most, and return those, best first."""
    limit = session.get_one(Agent, agent.id).inbox_limit
    ranked = best_first(with_status(session, agent))
    for place, proposal in enumerate(ranked):
        proposal.status = "deferred" if place >= limit else "held" if proposal.faults else "open"
        for lesson in proposal.lessons:
            lesson.status, lesson.why = (
                ("deferred", "waits for room in the inbox") if place >= limit else ("proposed", "")
            )
    return ranked[:limit]


def best_first(found: Iterable[Proposal]) -> list[Proposal]:
    return sorted(found, key=_worth, reverse=True)


def _worth(proposal: Proposal) -> tuple[bool, bool, float]:
    """A wrong rule misleads, a missing one is asked for again, and a long one only costs tokens."""
    asked_for = any(lesson.basis == "promoted" for lesson in proposal.lessons)
    points = {"replace": 3, "retire": 3, "add": 2}.get(proposal.kind, 0) + min(len(proposal.lessons), 4)
    return asked_for, not proposal.faults, points + min(max(-proposal.growth, 0) / 100, 2.5)


def supersede_builtin(session: Session, agent: Agent) -> None:
    """Once a chat model has read a conversation, its reading takes the place of the built-in engine's."""

    def is_read_again(lesson: Lesson) -> bool:
        return (
            lesson.engine == BUILTIN
            and lesson.basis != "promoted"
            and lesson.position < lesson.conversation.chat_cursor
        )

    why = "a chat model has looked at this again"
    for proposal in with_status(session, agent):
        if proposal.engine == BUILTIN and proposal.kind != "move" and all(map(is_read_again, proposal.lessons)):
            close(session, proposal, "withdrawn", why)
    for lesson in filter(is_read_again, lessons.with_status(session, agent, ["waiting"])):
        lesson.status, lesson.why = "dropped", why


def rebase_pending(
    session: Session, agent: Agent, old: Files, new: Files, next_in_line: Set[int] = frozenset()
) -> None:
    """Those `next_in_line` are about to be approved, so their diffs are not worked out for each step on the way."""
    pending = with_status(session, agent)
    session.execute(delete(Claim).where(Claim.agent_id == agent.id))
    claimed: set[Ref] = set()
    for proposal in pending:
        try:
            edits = rebase(proposal.edits, old, new)
            if _is_there(edits, new):
                raise EditError("The memory now says this.")
            if not claimed.isdisjoint(named_entries(edits)):
                raise EditError("Another proposal changes the same entry.")
            if proposal.id in next_in_line:
                proposal.edits = edits
            else:
                set_edits(proposal, edits, new)
        except EditError as error:
            close(session, proposal, "withdrawn", str(error))
        else:
            claimed.update(named_entries(edits))
            _claim(session, proposal)


def _claim(session: Session, proposal: Proposal) -> None:
    keys = (digest(*astuple(ref)) for ref in named_entries(proposal.edits))
    session.add_all(Claim(agent_id=proposal.agent_id, entry_digest=key, proposal_id=proposal.id) for key in keys)


def _is_there(edits: Sequence[Edit], files: Files) -> bool:
    """Whether all that a proposal adds has arrived by another way."""
    added = [edit for edit in edits if isinstance(edit, Append | Insert)]
    if not added or named_entries(edits):
        return False
    return all(any(e.text == edit.text for e in parse(edit.path, files.get(edit.path, "")).entries) for edit in added)
