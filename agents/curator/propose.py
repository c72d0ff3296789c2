"""Propose: store the drafts and settle the lessons, in one transaction."""

from sqlalchemy.orm import Session

from memcurator.agents.curator.plan import Plan
from memcurator.agents.curator.run import Run
from memcurator.agents.curator.verify import NEEDS_SECOND, Verdict
from memcurator.agents.curator.view import View
from memcurator.storage import proposals, revisions
from memcurator.storage.approval import locked_memory
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, Files
from memcurator.storage.memory.rebase import rebase
from memcurator.storage.tables import PENDING, Lesson, Proposal
from memcurator.storage.text import shorten

_DROPPED = {
    "known": "the memory already says it",
    "overruled": "taken back or replaced by a later lesson",
    "not_lasting": "not lasting",
}


def propose(run: Run, view: View, plan: Plan, verdict: Verdict) -> None:
    with locked_memory(run.db, run.agent) as memory, run.db.transaction() as session:
        _withdraw(session, verdict)
        _settle_lessons(session, view, plan, verdict)
        stored = [_store(run, session, draft, view.memory.files, memory.files) for draft in verdict.drafts]
        if all(stored):
            revisions.mark_tidy(
                session, run.agent, run.engine.name, {path: view.memory.files[path] for path in view.tidies}
            )
        for lesson in (session.get_one(Lesson, shown.id) for shown in view.lessons if not shown.considered):
            if lesson.status != "proposed":
                run.report.lessons[lesson.why] += 1
    run.report.proposal_ids += [proposal.id for proposal in stored if proposal]


def _withdraw(session: Session, verdict: Verdict) -> None:
    for shown, lesson in verdict.withdrawn:
        proposal = session.get_one(Proposal, shown.id)
        if proposal.status in PENDING:
            proposals.close(session, proposal, "withdrawn", f"Later the person said: {shorten(lesson.quote, 200)}")
            for overruled in proposal.lessons:
                overruled.status, overruled.why = "dropped", _DROPPED["overruled"]


def _settle_lessons(session: Session, view: View, plan: Plan, verdict: Verdict) -> None:
    """Every lesson that was shown gets a reason. Storing a draft then takes over those that it cites."""
    set_aside = {aside.lesson: aside for aside in plan.set_aside}
    for place, shown in enumerate(view.lessons, 1):
        lesson, aside = session.get_one(Lesson, shown.id), set_aside.get(place)
        unused = NEEDS_SECOND if lesson.basis == "inferred" else "nothing was proposed for it"
        lesson.considered, lesson.why = True, verdict.waiting.get(lesson.id, unused)
        if why := verdict.dropped.get(lesson.id) or _DROPPED.get(aside.outcome if aside else ""):
            lesson.status, lesson.why = "dropped", why
        elif aside and aside.outcome == "pending" and 1 <= (aside.proposal or 0) <= len(view.pending):
            supported = session.get_one(Proposal, view.pending[(aside.proposal or 0) - 1].id)
            if supported.status in PENDING:
                proposals.join(session, supported, [lesson])


def _store(run: Run, session: Session, draft: proposals.Draft, seen: Files, files: Files) -> Proposal | None:
    """The person may have edited the memory while the engine worked."""
    try:
        draft.edits = rebase(draft.edits, seen, files)
        apply(files, draft.edits)
    except EditError as error:
        for lesson in (session.get_one(Lesson, cited.id) for cited in draft.lessons):
            lesson.status, lesson.considered, lesson.why = "waiting", False, str(error)
        return None
    return proposals.store(session, run.agent, run.engine.name, draft, files)
