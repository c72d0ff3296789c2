"""Changes whom a pending proposal is for: on the reviewer's word, or because a habit recurs in a second project."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import tokens
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import PERSON, Agent, Proposal
from memcurator.storage.inbox import person, proposals
from memcurator.storage.inbox.sync import locked_memory, locked_personal_files
from memcurator.storage.memory import personal, scopes
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Append, Edit, Files, Import, Insert, Remove, named_entries, wording
from memcurator.storage.memory.entries import parse
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.mirrors import would_be_undone
from memcurator.storage.memory.scopes import PERSONAL, Scope, Setting

NO_OWN_FILE = "This is how you like to work, and it would go to a shared file."
"""The start of the fault that holds a personal rule where there is no personal file."""
_OVER_BUDGET = "It would take your file for all projects over its budget"
_OUT_OF_GIT = "This file is yours alone. Unless git ignores it already, it is added to .git/info/exclude."
_RECURS = "You also asked for this in another project."


def has_choice(proposal: Proposal) -> bool:
    """Say whether a proposal's scope can be changed: it adds one rule, and nothing else."""
    if proposal.kind != "add" or not all(isinstance(e, Append | Insert | Import | Remove) for e in proposal.edits):
        return False
    return len({edit.text for edit in proposal.edits if isinstance(edit, Append | Insert)}) == 1


def change_scope(db: Database, agent: Agent, proposal_id: int, scope: Scope, pattern: str = "") -> None:
    """Send a pending proposal's rule to the file of another scope. It still has to be approved."""
    if pattern and scope != "path":
        raise CuratorError(f"A folder or pattern goes with the scope `path`, not with `{scope}`.")
    with db.transaction() as session:
        found = proposals.find_pending(session, agent, proposal_id)
        agent = session.get_one(Agent, found.agent_id)
    setting = person.setting_of(db, agent)
    needs_own = setting.is_private and (found.is_personal or scope in PERSONAL)
    with (
        locked_memory(db, agent) as memory,
        locked_personal_files(db, needs_own) as own,
        db.transaction() as session,
    ):
        proposal = proposals.find_pending(session, agent, proposal_id)
        if proposal.running_trial:
            raise CuratorError(f"Proposal {proposal_id} is on trial. Stop the trial before you change its scope.")
        if not has_choice(proposal):
            raise CuratorError("Only a proposal that adds one rule can change its scope. Approve or reject this one.")
        if scope == proposal.scope and scope != "path":
            return
        memory = replace(memory, files={**memory.files, **own})
        edits = scopes.addition(scope, wording(proposal.edits), memory, setting, pattern)
        if apply(memory.files, edits) == memory.files:
            raise CuratorError(f"{edits[0].path} already says this. Reject the proposal.")
        if proposal.is_personal and scope not in PERSONAL:
            # These were written with the person's files in view, and other reviewers will now see the proposal.
            proposal.replay = []
            proposal.reason = "It was proposed for one person, who offers it to the project."
        _move(session, proposal, edits, memory)


def habits_elsewhere(session: Session, agent: Agent) -> list[Proposal]:
    """Return the personal rules that are pending or approved in the person's other projects, oldest first."""
    others = select(Proposal).where(Proposal.agent_id != agent.id, Proposal.kind == "add")
    standing = (Proposal.state == "pending") | ((Proposal.state == "approved") & (Proposal.scope == "person"))
    return [
        proposal for proposal in session.scalars(others.where(standing).order_by(Proposal.id)) if is_habit(proposal)
    ]


def is_habit(proposal: Proposal) -> bool:
    """Say whether a proposal adds a personal rule for one project, or would if there were a file for that."""
    lacks_file = any(fault.startswith(NO_OWN_FILE) for fault in proposal.faults)
    return has_choice(proposal) and (proposal.scope == "person" or lacks_file)


def widen(session: Session, proposal: Proposal, twins: Sequence[Proposal], memory: Memory, setting: Setting) -> None:
    """Offer a habit for all projects, in place of its `twins` in the others.

    A pending twin hands over its evidence. An approved one leaves its project's file, once this is approved.
    """
    edits = scopes.addition("person-everywhere", wording(proposal.edits), memory, setting)
    others = session.scalars(select(Proposal).where(Proposal.state == "pending", Proposal.scope.in_(PERSONAL)))
    claimed = {ref for other in others for ref in named_entries(other.edits)}
    for twin in twins:
        if twin.state == "pending":
            taught = list(twin.lessons)
            proposals.close(session, twin, "withdrawn", f"Proposal {proposal.id} offers it for all your projects.")
            proposals.join(session, proposal, taught)
            continue
        path = twin.paths[0]
        copies = (e for e in parse(path, memory.files.get(path, "")).entries if e.text == wording(twin.edits))
        edits += [Remove(e.ref) for e in copies if not e.locked and e.ref not in claimed and Remove(e.ref) not in edits]
    proposal.notes = [*proposal.notes, _RECURS]
    _move(session, proposal, edits, memory)


def annotate(session: Session, proposal: Proposal, files: Files) -> None:
    """Give a proposal the note and the fault that follow from its scope."""
    if proposal.scope == "person":
        proposal.notes = [*proposal.notes, _OUT_OF_GIT]
    if proposal.scope == "person-everywhere" and proposal.growth > 0:
        budget = session.scalar(select(Agent.budget).where(Agent.name == PERSON))
        after = apply(files, proposal.edits)
        size = max(tokens(after.get(path, "")) for path in proposal.paths if not personal.is_local(path))
        if budget and size > budget:
            proposal.faults = [*proposal.faults, f"{_OVER_BUDGET}: {size:,} of {budget:,} tokens."]


def _move(session: Session, proposal: Proposal, edits: list[Edit], memory: Memory) -> None:
    """Give a proposal the edits for another scope, and the faults and notes of its new files in place of the old."""
    files = memory.files
    old = _faults_of_files(proposal.edits, memory)
    kept = [
        fault for fault in proposal.faults if fault not in old and not fault.startswith((NO_OWN_FILE, _OVER_BUDGET))
    ]
    proposal.faults = kept + _faults_of_files(edits, memory)
    proposal.notes = [note for note in proposal.notes if note != _OUT_OF_GIT]
    paths = tuple(edit.path for edit in edits if isinstance(edit, Append))
    proposal.replay = [replace(one, probe=replace(one.probe, files=paths)) for one in proposal.replay]
    proposals.replace_edits(session, proposal, edits, files)
    annotate(session, proposal, files)


def _faults_of_files(edits: list[Edit], memory: Memory) -> list[str]:
    return [*scopes.leaves_folder(edits, memory), *would_be_undone(memory.files, apply(memory.files, edits))]
