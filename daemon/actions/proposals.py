"""Reading, deciding and exporting proposals. Every proposal returned here has its status worked out."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from memcurator.daemon.actions import trials
from memcurator.daemon.actions.tokens import configured_secrets
from memcurator.daemon.settings import Settings
from memcurator.storage.access import idempotency
from memcurator.storage.access.idempotency import Key
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.conversations.store import REMEMBERED
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Proposal, ProposalStatus
from memcurator.storage.inbox import approval, evidence, patches, proposals, ranking, scoping
from memcurator.storage.inbox.sync import locked_memory
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.harnesses import BY_FORMAT
from memcurator.storage.memory.scopes import Scope


def get(db: Database, agent: Agent, proposal_id: int) -> Proposal:
    """Return a proposal. A running trial is counted first."""
    trials.count(db, agent.id)
    with db.transaction() as session:
        return proposals.find(session, agent, proposal_id)


def get_many(db: Database, agent: Agent, ids: Iterable[int]) -> list[Proposal]:
    """Return these proposals in the order given. The inbox is ranked once for all of them."""
    with db.transaction() as session:
        ranked = ranking.inbox(session, agent)
        pending = {proposal.id: proposal for proposal in ranked.shown + ranked.deferred}
        return [pending.get(key) or proposals.find(session, agent, key) for key in ids]


def inbox(db: Database, agent: Agent) -> ranking.Inbox:
    """Return the pending proposals, best first."""
    with db.transaction() as session:
        return ranking.inbox(session, agent)


def with_status(
    db: Database,
    agent: Agent,
    statuses: Collection[ProposalStatus],
    *,
    before: int | None = None,
    limit: int | None = None,
) -> list[Proposal]:
    """Return the proposals that have one of these statuses, oldest first. `before` and `limit` give one page."""
    with db.transaction() as session:
        return proposals.with_status(session, agent, statuses, before=before, limit=limit)


def approve(
    settings: Settings,
    db: Database,
    agent: Agent,
    proposal_id: int,
    *,
    by: str,
    text: str | None = None,
    seen: str | None = None,
    key: Key | None = None,
) -> Proposal:
    """Write a proposal to the memory, even a held one.

    `text` rewords it, and is refused if it holds a secret or an invisible character. `seen` is the digest of the diff
    that the person was shown: if the diff has changed since, nothing is approved.
    """

    def decide() -> None:
        approval.approve(db, agent, proposal_id, by=by, text=text, seen=seen, secrets=configured_secrets(settings))

    return _decide_once(db, agent, proposal_id, key, decide)


def approve_shown(db: Database, agent: Agent, seen: Mapping[int, str], *, by: str) -> list[int]:
    """Approve the proposals in `seen` that are not held. It maps each id to the digest of the diff that was shown."""
    return approval.approve_all(db, agent, lambda proposal: proposal.id in seen, by=by, seen=seen)


def offers_scopes(proposal: Proposal) -> bool:
    """Say whether a reviewer is offered the other scopes. They mean nothing to an agent that is no coding agent."""
    formats = {place.conversation.format for place in evidence.of_proposal(proposal).places}
    return scoping.has_choice(proposal) and not formats.isdisjoint({*BY_FORMAT, REMEMBERED})


def change_scope(
    db: Database, agent: Agent, proposal_id: int, scope: Scope, pattern: str = "", *, key: Key | None = None
) -> Proposal:
    """Send a proposal's rule to the file of another scope, and return it with its new diff. Nothing is written."""
    return _decide_once(
        db, agent, proposal_id, key, lambda: scoping.change_scope(db, agent, proposal_id, scope, pattern)
    )


def reject(
    settings: Settings, db: Database, agent: Agent, proposal_id: int, reason: str, *, by: str, key: Key | None = None
) -> Proposal:
    """Reject a proposal. The reason is stored without secrets."""

    def decide() -> None:
        approval.reject(db, agent, proposal_id, reason.strip(), by=by, secrets=configured_secrets(settings))

    return _decide_once(db, agent, proposal_id, key, decide)


def revert(db: Database, agent: Agent, proposal_id: int, *, by: str, key: Key | None = None) -> Proposal:
    """Undo an approved proposal, and keep the changes that were made since."""
    return _decide_once(db, agent, proposal_id, key, lambda: approval.revert(db, agent, proposal_id, by=by))


def reopen(db: Database, agent: Agent, proposal_id: int, *, key: Key | None = None) -> Proposal:
    """Put a rejected, reverted or withdrawn proposal back in the inbox."""
    return _decide_once(db, agent, proposal_id, key, lambda: approval.reopen(db, agent, proposal_id))


def take_back(db: Database, agent: Agent, ids: Collection[int], *, by: str) -> None:
    """Undo the decisions just made on these proposals. They return to the inbox, and count as never decided."""
    approval.take_back(db, agent, ids, by=by)


def export_patch(db: Database, agent: Agent) -> tuple[str, patches.Series]:
    """Return the open proposals as one patch, and which of them it holds."""
    chosen, files = _exportable(db, agent)
    return patches.patch(chosen, files, Path(agent.folder) if agent.folder else None)


def export_branch(db: Database, agent: Agent, name: str, *, with_quotes: bool) -> patches.Series:
    """Make a git branch with one commit for each open proposal."""
    if not agent.folder:
        raise CuratorError(f"The agent {agent.name!r} is hosted, so it has no repository. Use --patch instead.")
    chosen, files = _exportable(db, agent)
    return patches.branch(chosen, files, Path(agent.folder), name, with_quotes=with_quotes)


def _exportable(db: Database, agent: Agent) -> tuple[list[Proposal], Files]:
    with locked_memory(db, agent) as memory:
        return [one for one in with_status(db, agent, ["open"]) if not one.is_personal], memory.files


def _decide_once(db: Database, agent: Agent, proposal_id: int, key: Key | None, decide: Callable[[], None]) -> Proposal:
    """Make a decision, unless a request with this idempotency key has made it. Return the proposal as it then is.

    A decision takes several transactions, so a lock makes a repeated request wait until the key is stored.
    """
    if key is None:
        decide()
        return get(db, agent, proposal_id)
    with db.lock(f"decisions-{agent.id}"):
        with db.transaction() as session:
            is_new = idempotency.recall(session, key) is None
        if is_new:
            decide()
            with db.transaction() as session:
                idempotency.once(session, key, lambda: str(proposal_id))
    return get(db, agent, proposal_id)
