"""Propose: store the drafts and settle the lessons, in one transaction."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.agents.curator.plan import NEEDS_SECOND, NOT_LASTING, OVERRULED, Plan
from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.verify.verdict import Verdict
from memcurator.agents.curator.view import CONDENSE, View
from memcurator.agents.language import words
from memcurator.storage.database.tables import PENDING, TAUGHT, Lesson, Proposal
from memcurator.storage.history import tidiness
from memcurator.storage.history.lineage import entry_key
from memcurator.storage.inbox import evidence, lessons, proposals, scoping
from memcurator.storage.inbox.sync import locked_memory, locked_personal_files
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, Files
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.rebase import rebase

_DROPPED = {
    "known": "the memory already says it",
    "overruled": OVERRULED,
    "not_lasting": NOT_LASTING,
    "personal": "it is about one person, and the memory is shared",
}

_BROKEN = "the memory already says it, and that rule is being broken"
KNOWN = (_DROPPED["known"], _BROKEN)
"""The reasons of a lesson that was dropped because the memory states it."""


def propose(run: Curation, view: View, plan: Plan, verdict: Verdict) -> None:
    """Store a verdict's drafts as proposals, withdraw what they replace, and give every lesson shown its outcome."""
    with (
        locked_memory(run.db, run.agent) as memory,
        locked_personal_files(run.db, bool(view.lessons and view.setting.personal_paths())) as own,
        run.db.transaction() as session,
    ):
        memory = replace(memory, files={**memory.files, **own})
        # Held here, each is loaded once.
        stored = session.scalars(select(Lesson).where(Lesson.id.in_([shown.id for shown in view.lessons]))).all()
        _withdraw(session, verdict)
        _settle_lessons(session, view, plan, verdict)
        _add_evidence(run, session, verdict)
        made_before = len(run.report.proposal_ids)
        all_applied = _store_all(run, session, verdict.drafts, view.memory.files, memory.files)
        for key in run.report.proposal_ids[made_before:]:
            _widen_if_recurring(session, session.get_one(Proposal, key), view, memory)
        if all_applied:
            tidied = {path: view.memory.files[path] for path in view.tidies}
            tidiness.mark_tidy(session, run.agent, CONDENSE if view.condenses else run.engine.name, tidied)
        new = {shown.id for shown in view.lessons if not shown.considered}
        for lesson in stored:
            if lesson.id in new and lesson.status in ("waiting", "dropped"):
                run.report.lessons[lesson.why] += 1


def store_drafts(run: Curation, drafts: list[proposals.Draft], seen: Files) -> None:
    """Store drafts that rest on no lesson. `seen` is the memory that they were made for."""
    with locked_memory(run.db, run.agent) as memory, run.db.transaction() as session:
        _store_all(run, session, drafts, seen, memory.files)


def _store_all(run: Curation, session: Session, drafts: list[proposals.Draft], seen: Files, files: Files) -> bool:
    """Store the drafts, and say whether all of them still applied."""
    stored = [_store(run, session, draft, seen, files) for draft in drafts]
    run.report.proposal_ids += [proposal.id for proposal in stored if proposal]
    return all(stored)


def _widen_if_recurring(session: Session, proposal: Proposal, view: View, memory: Memory) -> None:
    """Offer a habit for all projects if another project has it in the same words, unless that was refused before."""
    if not view.habits or not scoping.is_habit(proposal):
        return
    said = words.gist(proposal.gist)
    if any(old.scope == "person-everywhere" and words.gist(old.gist) == said for old in view.rejected):
        return
    alike = (session.get(Proposal, habit.id) for habit in view.habits if words.gist(habit.gist) == said)
    if twins := [twin for twin in alike if twin and twin.state in ("pending", "approved")]:
        scoping.widen(session, proposal, twins, memory, view.setting)


def _withdraw(session: Session, verdict: Verdict) -> None:
    for shown, lesson in verdict.withdrawn:
        proposal = session.get_one(Proposal, shown.id)
        if proposal.status in PENDING:
            why = f"Lesson {lesson.id} takes it back or changes it." if lesson else "One of its entries is stale."
            proposals.close(session, proposal, "withdrawn", why)
            if proposal.kind in TAUGHT:
                for overruled in proposal.lessons:
                    lessons.drop(overruled, OVERRULED)


def _settle_lessons(session: Session, view: View, plan: Plan, verdict: Verdict) -> None:
    """Give every lesson that was shown a reason why it is not proposed.

    Storing a draft then takes over those it cites.
    """
    outcomes = {aside.lesson: aside.outcome for aside in plan.set_aside}
    texts = {place: entry.text for place, entry in enumerate(view.entries, 1) if entry.is_content}
    known = {aside.lesson: texts.get(aside.entry or 0) for aside in plan.set_aside if aside.outcome == "known"}
    for place, shown in enumerate(view.lessons, 1):
        lesson = session.get_one(Lesson, shown.id)
        if text := known.get(place):
            lesson.known_entry = entry_key(text)
        found = evidence.of_lessons([lesson])
        outcome = outcomes.get(place, "")
        if lesson.basis == "inferred" and len(found.places) < 2:
            why = NEEDS_SECOND
        elif outcome == "waits":
            why = "waits for more evidence"
        else:
            why = "the engine saw no change to make"
        lessons.keep_waiting(lesson, verdict.waiting.get(lesson.id, why))
        if lesson.id in verdict.dropped:
            lessons.drop(lesson, verdict.dropped[lesson.id])
        elif outcome == "known" and (found.conversations > 1 or lesson.basis == "inferred"):
            lessons.drop(lesson, _BROKEN)
        elif outcome in _DROPPED:
            lessons.drop(lesson, _DROPPED[outcome])


def _add_evidence(run: Curation, session: Session, verdict: Verdict) -> None:
    """Add the lessons that repeat a pending proposal to its evidence."""
    for pending, support in verdict.supported:
        proposal = session.get_one(Proposal, pending.id)
        if proposal.state == "pending":
            proposals.join(session, proposal, support)
            if support:
                run.report.supported_ids.add(proposal.id)


def _store(run: Curation, session: Session, draft: proposals.Draft, seen: Files, files: Files) -> Proposal | None:
    """Store a draft, rebased on any hand edit made while the engine worked.

    If it no longer applies, its lessons wait again.
    """
    try:
        draft.edits = rebase(draft.edits, seen, files)
        apply(files, draft.edits)
    except EditError as error:
        for lesson in (session.get_one(Lesson, cited.id) for cited in draft.lessons):
            lessons.reconsider(lesson, str(error))
        return None
    proposal = proposals.store(session, run.agent, run.engine.name, draft, files)
    scoping.annotate(session, proposal, files)
    return proposal
