"""Propose: store the drafts and settle the lessons, in one transaction."""

from sqlalchemy.orm import Session

from memcurator.agents.curator.plan import Plan
from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.verify.verdict import NEEDS_SECOND, OVERRULED, Verdict
from memcurator.agents.curator.view import CONDENSE, View
from memcurator.storage.database.tables import PENDING, TAUGHT, Lesson, Proposal
from memcurator.storage.history import revisions
from memcurator.storage.inbox import lessons, proposals
from memcurator.storage.inbox.sync import locked_memory
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, Files
from memcurator.storage.memory.rebase import rebase

_DROPPED = {
    "known": "the memory already says it",
    "overruled": OVERRULED,
    "not_lasting": "not lasting",
}


def propose(run: Curation, view: View, plan: Plan, verdict: Verdict) -> None:
    with locked_memory(run.db, run.agent) as memory, run.db.transaction() as session:
        _withdraw(session, verdict)
        _settle_lessons(session, view, plan, verdict)
        if _store_all(run, session, verdict.drafts, view.memory.files, memory.files):
            tidied = {path: view.memory.files[path] for path in view.tidies}
            revisions.mark_tidy(session, run.agent, CONDENSE if view.condenses else run.engine.name, tidied)
        for lesson in (session.get_one(Lesson, shown.id) for shown in view.lessons if not shown.considered):
            if lesson.status in ("waiting", "dropped"):
                run.report.lessons[lesson.why] += 1


def store_drafts(run: Curation, drafts: list[proposals.Draft], seen: Files) -> None:
    with locked_memory(run.db, run.agent) as memory, run.db.transaction() as session:
        _store_all(run, session, drafts, seen, memory.files)


def _store_all(run: Curation, session: Session, drafts: list[proposals.Draft], seen: Files, files: Files) -> bool:
    stored = [_store(run, session, draft, seen, files) for draft in drafts]
    run.report.proposal_ids += [proposal.id for proposal in stored if proposal]
    return all(stored)


def _withdraw(session: Session, verdict: Verdict) -> None:
    for shown, lesson in verdict.withdrawn:
        proposal = session.get_one(Proposal, shown.id)
        if proposal.status in PENDING:
            proposals.close(session, proposal, "withdrawn", f"Lesson {lesson.id} takes it back or changes it.")
            for overruled in proposal.lessons if proposal.kind in TAUGHT else ():
                lessons.drop(overruled, OVERRULED)


def _settle_lessons(session: Session, view: View, plan: Plan, verdict: Verdict) -> None:
    """Every lesson that was shown gets a reason. Storing a draft then takes over those that it cites."""
    set_aside = {aside.lesson: aside for aside in plan.set_aside}
    for place, shown in enumerate(view.lessons, 1):
        lesson, aside = session.get_one(Lesson, shown.id), set_aside.get(place)
        unused = NEEDS_SECOND if lesson.basis == "inferred" else "the engine saw no change to make"
        lessons.keep_waiting(lesson, verdict.waiting.get(lesson.id, unused))
        if why := verdict.dropped.get(lesson.id) or _DROPPED.get(aside.outcome if aside else ""):
            lessons.drop(lesson, why)
    for pending, evidence in verdict.supported:
        if (proposal := session.get_one(Proposal, pending.id)).status in PENDING:
            proposals.join(session, proposal, evidence)


def _store(run: Curation, session: Session, draft: proposals.Draft, seen: Files, files: Files) -> Proposal | None:
    """The person may have edited the memory while the engine worked."""
    try:
        draft.edits = rebase(draft.edits, seen, files)
        apply(files, draft.edits)
    except EditError as error:
        for lesson in (session.get_one(Lesson, cited.id) for cited in draft.lessons):
            lessons.reconsider(lesson, str(error))
        return None
    return proposals.store(session, run.agent, run.engine.name, draft, files)
