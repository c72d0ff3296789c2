"""Verify: turn a plan into drafts, and find what is wrong with them."""

from dataclasses import dataclass, field
from typing import get_args

from memcurator.agents.curator.plan import Plan, Suspicion
from memcurator.agents.curator.verify import checks
from memcurator.agents.curator.verify.drafting import Change, resolve
from memcurator.agents.curator.view import View
from memcurator.agents.language import words
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten
from memcurator.storage.database.tables import TAUGHT, Lesson, Proposal, ProposalKind
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, named_entries, wording
from memcurator.storage.memory.entries import Ref
from memcurator.storage.memory.validation import new_problems

NEEDS_SECOND = "waits for a second correction"
OVERRULED = "taken back or replaced by a later lesson"
_SAME_RULE = 0.6
# Proposals that can say the same thing. A rejected move says nothing about a merge in that section.
_FAMILY = {"add": "rule", "replace": "rule", "merge": "tidy", "generalize": "tidy"}


@dataclass
class Verdict:
    drafts: list[Draft] = field(default_factory=list)
    complaints: list[str] = field(default_factory=list)
    """For the engine, which gets one chance to mend them."""
    withdrawn: list[tuple[Proposal, Lesson]] = field(default_factory=list)
    supported: list[tuple[Proposal, list[Lesson]]] = field(default_factory=list)
    waiting: dict[int, str] = field(default_factory=dict)
    """Why lessons, by id, are not in a draft."""
    dropped: dict[int, str] = field(default_factory=dict)


def verify(plan: Plan, view: View, *, will_replay: bool) -> Verdict:
    """Doubts are left to the replay, where there will be one."""
    verdict = Verdict()
    _weigh_pending(plan, view, verdict)
    freed = [proposal for proposal, _ in verdict.withdrawn]
    taken = {ref for ref, place in view.claims.items() if view.pending[place - 1] not in freed}
    for place, operation in enumerate(plan.operations, 1):
        try:
            faults = _admit(resolve(operation, view), view, taken, verdict)
        except EditError as error:
            faults = [str(error)]
            cited = (lesson for at, lesson in enumerate(view.lessons, 1) if at in operation.lessons)
            verdict.waiting.update({lesson.id: redact(f"no valid proposal came of it: {error}") for lesson in cited})
        if not (will_replay and all(isinstance(fault, checks.Doubt) for fault in faults)):
            verdict.complaints += [f"Operation {place} ({operation.kind}): {fault}" for fault in faults]
    return verdict


def _weigh_pending(plan: Plan, view: View, verdict: Verdict) -> None:
    """Later beats earlier also where an old conversation is read after a newer one."""
    pending, lessons = (dict(enumerate(view.pending, 1)), dict(enumerate(view.lessons, 1)))
    for withdrawal in plan.withdraw:
        if (proposal := pending.get(withdrawal.proposal)) and (lesson := lessons.get(withdrawal.lesson)):
            if proposal.kind in TAUGHT and any(newer.taught_at > lesson.taught_at for newer in proposal.lessons):
                verdict.dropped[lesson.id] = OVERRULED
            else:
                verdict.withdrawn.append((proposal, lesson))
    for aside in (aside for aside in plan.set_aside if aside.outcome == "pending"):
        if (proposal := pending.get(aside.proposal or 0)) and (lesson := lessons.get(aside.lesson)):
            verdict.supported.append((proposal, [lesson]))


def _admit(change: Change, view: View, taken: set[Ref], verdict: Verdict) -> list[str]:
    """Add the change to the verdict, and return the faults that the engine might mend."""
    if change.lessons and all(verdict.dropped.get(lesson.id) == OVERRULED for lesson in change.lessons):
        return []
    if repeated := _repeated(change, view, verdict):
        verdict.supported.append((repeated, change.lessons))
        return []
    if not _has_enough_evidence(change):
        verdict.waiting.update({lesson.id: NEEDS_SECOND for lesson in change.lessons})
        return []
    rejections = _rejections(change, view)
    if rejections and not _may_return(change, rejections):
        verdict.dropped.update({lesson.id: f"proposal {rejections[0].id} was rejected" for lesson in change.lessons})
        return []
    checks.refuse_unsafe(change)
    if change.operation.kind in TAUGHT:
        _make_way(change, view, taken, verdict)
    if clash := taken.intersection(named_entries(change.edits)):
        raise EditError(
            f"{shorten(min(ref.text for ref in clash), 60)!r} is already changed by another operation or proposal."
        )
    # One lesson is one purpose, however many entries it touches.
    sibling = next((draft for draft in verdict.drafts if set(draft.lessons) & set(change.lessons)), None)
    edits = list(dict.fromkeys([*(sibling.edits if sibling else []), *change.edits]))
    after = apply(view.memory.files, edits)
    if problems := new_problems(view.memory.files, after):
        raise EditError(f"{problems[0]}.")
    if after == view.memory.files or any(draft.edits == edits for draft in verdict.drafts):
        return []
    taken.update(named_entries(edits))
    faults = [type(fault)(redact(fault)) for fault in checks.faults(change, view)]
    reason = (
        redact(shorten(change.operation.reason, 300))
        or f"{change.operation.kind.capitalize()}: {shorten(change.text, 80)}"
    )
    draft = sibling or Draft(change.operation.kind, reason, edits)
    # The kind decides how it is replayed and whether it is approved unasked, so the more drastic one stands.
    draft.kind = max(draft.kind, change.operation.kind, key=get_args(ProposalKind).index)
    draft.edits, draft.lessons = edits, list(dict.fromkeys(draft.lessons + change.lessons))
    draft.faults += faults + ([change.operation.doubt] if isinstance(change.operation, Suspicion) else [])
    draft.notes += checks.notes(change, view)
    if rejections:
        draft.notes.append(f"You rejected this as proposal {rejections[0].id}. It is back because it was taught again.")
    if not sibling:
        verdict.drafts.append(draft)
    return faults


def _repeated(change: Change, view: View, verdict: Verdict) -> Proposal | None:
    """The pending proposal that says exactly this. A looser match would swallow a new rule unseen."""
    gone = [proposal for proposal, _ in verdict.withdrawn]
    said = change.operation.kind, words.gist(change.text), named_entries(change.edits)
    standing = (proposal for proposal in view.pending if proposal not in gone)
    return next((p for p in standing if (p.kind, words.gist(wording(p.edits)), named_entries(p.edits)) == said), None)


def _make_way(change: Change, view: View, taken: set[Ref], verdict: Verdict) -> None:
    """A rule that has become untrue does not wait behind a proposal that only tidies it."""
    for ref in named_entries(change.edits):
        blocking = view.pending[view.claims[ref] - 1] if ref in view.claims else None
        if blocking and blocking.kind not in TAUGHT and all(blocking != gone for gone, _ in verdict.withdrawn):
            verdict.withdrawn.append((blocking, change.lessons[-1]))
            taken.difference_update(named_entries(blocking.edits))


def _has_enough_evidence(change: Change) -> bool:
    """What is only inferred needs a second correction, or a like entry in the memory."""
    if not change.lessons or any(lesson.basis != "inferred" for lesson in change.lessons):
        return True
    has_like_entry = any(len(words.terms(entry.text) & words.terms(change.text)) >= 2 for entry in change.entries)
    is_tidying = change.operation.kind in ("merge", "generalize")
    return is_tidying or has_like_entry or len({lesson.moment for lesson in change.lessons}) > 1


def _rejections(change: Change, view: View) -> list[Proposal]:
    return [p for at, p in enumerate(view.rejected, 1) if at == change.operation.rejected or _is_same(change, p)]


def _is_same(change: Change, rejected: Proposal) -> bool:
    if _FAMILY.get(change.operation.kind, change.operation.kind) != _FAMILY.get(rejected.kind, rejected.kind):
        return False
    mine, theirs = set(named_entries(change.edits)), set(named_entries(rejected.edits))
    if change.operation.kind not in ("add", "replace"):
        return 2 * len(mine & theirs) > len(mine)
    if {(_turn(lesson), lesson.quote) for lesson in change.lessons} & {
        (_turn(old), old.quote) for old in rejected.lessons
    }:
        return True
    old = wording(rejected.edits)
    same_values = words.literals(old) == words.literals(change.text)
    same_sense = words.is_negative(old) == words.is_negative(change.text)
    return same_values and same_sense and _is_rewording(old, change.text)


def _is_rewording(a: str, b: str) -> bool:
    """One may say more than the other. If each has words of its own in one frame, they are about different things."""
    return words.likeness(a, b) >= _SAME_RULE and not words.swap_a_word(a, b)


def _may_return(change: Change, rejections: list[Proposal]) -> bool:
    """Once, after the person has taught it anew; or whenever they ask for it."""
    if any(lesson.basis == "promoted" for lesson in change.lessons):
        return True
    rejected_at, known = rejections[0].decided_at, set(map(_turn, rejections[0].lessons))
    taught = (lesson.taught_at for lesson in change.lessons if _turn(lesson) not in known)
    return len(rejections) == 1 and any(rejected_at and moment > rejected_at for moment in taught)


def _turn(lesson: Lesson) -> tuple[int, int]:
    return lesson.conversation_id, lesson.position
