"""Two people who disagree make a question for the reviewer, and no rule. The question is a held proposal."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.agents.curator.plan import DISPUTED
from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.verify import checks
from memcurator.storage.database.tables import STATED, TAUGHT, Lesson, Proposal, Sighting, Theme
from memcurator.storage.inbox import evidence, lessons, person, proposals
from memcurator.storage.inbox.sync import locked_memory
from memcurator.storage.memory import scopes
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Edit, EditError, Replace, named_entries, wording
from memcurator.storage.memory.entries import Ref
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.scopes import Setting

_FEWEST_CONVERSATIONS = 3
"""Without a stated rule on either side. Two passing remarks are not worth the reviewer's time."""
_QUESTION = "Two people disagree. Which of them should the agent follow?"
_HOW_TO_ANSWER = "People disagree. Approve the later view, edit it to what you agree on, or reject it."


def is_dispute(earlier: Theme, later: Theme, setting: Setting) -> bool:
    """Say whether a theme reverses what somebody else has said. A change of mind or of the facts is no dispute."""
    if "not_lasting" in (earlier.verdict, later.verdict) or all(one.kind == "fact" for one in later.sightings):
        return False
    before, after = (_speakers(theme, setting) for theme in (earlier, later))
    return bool(after and before - after) and None not in before | after


def ask_reviewer(run: Curation) -> None:
    """Put each new dispute that has enough evidence to the reviewer, with the words of both sides."""
    waiting = select(Theme).where(Theme.agent_id == run.agent.id, Theme.verdict == "disputed", Theme.disputes_id > 0)
    with run.db.transaction() as session:
        if not session.scalar(select(waiting.exists())):
            return
    setting = person.setting_of(run.db, run.agent)
    with locked_memory(run.db, run.agent) as memory, run.db.transaction() as session:
        for later in session.scalars(waiting.order_by(Theme.id)).all():
            earlier = session.get_one(Theme, later.disputes_id)
            taught = _taught(session, earlier)
            both = earlier.sightings + later.sightings
            is_stated = any(sighting.kind in STATED for sighting in both)
            if not (taught or is_stated or evidence.of_sightings(both).conversations >= _FEWEST_CONVERSATIONS):
                continue
            later.disputes_id = None
            _withdraw(session, both, taught + _taught(session, later))
            claimed = {ref for one in proposals.pending(session, run.agent) for ref in named_entries(one.edits)}
            if edits := _edits(later.statement, taught, claimed, memory, setting):
                draft = proposals.Draft(
                    "replace" if named_entries(edits) else "add",
                    _QUESTION,
                    edits,
                    sightings=both,
                    faults=[_HOW_TO_ANSWER, *scopes.leaves_folder(edits, memory)],
                )
                run.report.proposal_ids.append(
                    proposals.store(session, run.agent, run.engine.name, draft, memory.files).id
                )


def _speakers(theme: Theme, setting: Setting) -> set[str | None]:
    """Return who said it, end users aside. A conversation that names nobody is the person's own."""
    return {one.conversation.author or setting.person for one in theme.sightings if not one.failure and not one.user}


def _taught(session: Session, theme: Theme) -> list[Proposal]:
    """Return the pending and approved proposals that write a theme into the project's files."""
    has_theme = Lesson.id.in_([sighting.lesson_id for sighting in theme.sightings])
    own = Proposal.lessons.any(has_theme) & Proposal.state.in_(["pending", "approved"]) & Proposal.kind.in_(TAUGHT)
    return [proposal for proposal in session.scalars(select(Proposal).where(own)) if not proposal.is_personal]


def _withdraw(session: Session, sightings: list[Sighting], taught: list[Proposal]) -> None:
    """Withdraw what is pending for either side. Other lessons of those proposals are planned again."""
    disputed = {sighting.lesson_id for sighting in sightings}
    for proposal in taught:
        if proposal.state == "pending":
            proposals.close(session, proposal, "withdrawn", "Another person disagrees.")
            for lesson in proposal.lessons:
                if lesson.id in disputed:
                    lessons.drop(lesson, DISPUTED)


def _edits(text: str, taught: list[Proposal], claimed: set[Ref], memory: Memory, setting: Setting) -> list[Edit]:
    """Return the edits that write the later view: in place of the earlier one's entry, if the memory has that."""
    text = " ".join(text.split())
    if not checks.is_inert(text):
        return []
    written = {wording(proposal.edits) for proposal in taught if proposal.state == "approved"}
    entries = (entry for document in memory.documents() for entry in document.entries if not entry.locked)
    old = next((entry.ref for entry in entries if entry.text in written and entry.ref not in claimed), None)
    edits: list[Edit] = [Replace(old, text)] if old else scopes.addition("project", text, memory, setting)
    try:
        return edits if apply(memory.files, edits) != memory.files else []
    except EditError:
        return []
