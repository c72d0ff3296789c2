"""Verify: turn a plan into drafts, and find what is wrong with them."""

from dataclasses import dataclass, field, replace

from memcurator.agents.curator.plan import NEEDS_SECOND, OVERRULED, Correction, Plan, Suspicion
from memcurator.agents.curator.verify import checks, scope
from memcurator.agents.curator.verify.drafting import Resolved, resolve
from memcurator.agents.curator.verify.faults import Doubt, Fault, named
from memcurator.agents.curator.view import View
from memcurator.agents.language import words
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten
from memcurator.storage.database.tables import TAUGHT, Lesson, Proposal, ProposalKind
from memcurator.storage.inbox import evidence
from memcurator.storage.inbox.proposals import Draft, skill_body
from memcurator.storage.inbox.scoping import NO_OWN_FILE
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Append, Create, Edit, EditError, named_entries, wording
from memcurator.storage.memory.entries import Ref, parse
from memcurator.storage.memory.layout import is_personal
from memcurator.storage.memory.scopes import scope_of
from memcurator.storage.memory.validation import new_problems

# A draft of several operations takes the most drastic kind, which decides how it is replayed and approved.
_DRASTIC: dict[ProposalKind, int] = {"add": 0, "replace": 1, "retire": 2, "merge": 3, "generalize": 4, "condense": 5}
_SAME_RULE = 0.6
# Proposals that can say the same thing. A rejected move says nothing about a merge in that section.
_FAMILY = {"add": "rule", "replace": "rule", "merge": "tidy", "generalize": "tidy"}


@dataclass
class Verdict:
    """What verifying a plan found: the drafts, what failed, and what becomes of the lessons that are in no draft."""

    drafts: list[Draft] = field(default_factory=list)
    origins: dict[Draft, list[int]] = field(default_factory=dict)
    """Each draft's operations, by their index in the plan."""
    faults: dict[int, list[str]] = field(default_factory=dict)
    """What is wrong with an operation, by its index. The engine gets one chance to repair it."""
    withdrawn: list[tuple[Proposal, Lesson | None]] = field(default_factory=list)
    """Each with the lesson that it gives way to, or with None for a correction from the repository."""
    supported: list[tuple[Proposal, list[Lesson]]] = field(default_factory=list)
    waiting: dict[int, str] = field(default_factory=dict)
    """Why lessons, by id, are not in a draft."""
    dropped: dict[int, str] = field(default_factory=dict)


def verify(plan: Plan, view: View, *, will_replay: bool) -> Verdict:
    """Turn each operation into a draft and check it. If a replay will follow, doubts are left for it to settle."""
    verdict = Verdict()
    _weigh_pending(plan, view, verdict)
    freed = [proposal for proposal, _ in verdict.withdrawn]
    taken = {ref for ref, place in view.claims.items() if view.pending[place - 1] not in freed}
    for index, operation in enumerate(plan.operations):
        faults: list[Fault] = []
        try:
            change = resolve(operation, view)
            if _is_wanted(change, view, verdict):
                faults = _draft(change, index, view, taken, verdict)
        except EditError as error:
            faults = [str(error)]
            cited = (lesson for at, lesson in enumerate(view.lessons, 1) if at in operation.lessons)
            verdict.waiting.update({lesson.id: redact(f"no valid proposal came of it: {error}") for lesson in cited})
        if any(not (will_replay and isinstance(fault, Doubt)) for fault in faults):
            verdict.faults[index] = [fault.text if isinstance(fault, Doubt) else fault for fault in faults]
    for draft in verdict.drafts:
        draft.faults = [scope.without_personal(fault, view) for fault in draft.faults]
        draft.doubts = [scope.without_personal(doubt, view) for doubt in draft.doubts]
        if not draft.is_personal:
            draft.reason = scope.without_personal(draft.reason, view)
    verdict.waiting = {key: scope.without_personal(why, view) for key, why in verdict.waiting.items()}
    return verdict


def _weigh_pending(plan: Plan, view: View, verdict: Verdict) -> None:
    """Record which pending proposals the plan withdraws or supports.

    Later beats earlier, also where an old conversation is read after a newer one.
    """
    pending, lessons = (dict(enumerate(view.pending, 1)), dict(enumerate(view.lessons, 1)))
    for withdrawal in plan.withdraw:
        if (proposal := pending.get(withdrawal.proposal)) and (lesson := lessons.get(withdrawal.lesson)):
            if proposal.agent_id != lesson.agent_id:
                continue  # One project does not take back what the person asked for in another.
            if proposal.kind in TAUGHT and any(newer.taught_at > lesson.taught_at for newer in proposal.lessons):
                verdict.dropped[lesson.id] = OVERRULED
            else:
                verdict.withdrawn.append((proposal, lesson))
    for aside in (aside for aside in plan.set_aside if aside.outcome == "pending"):
        if (proposal := pending.get(aside.proposal or 0)) and (lesson := lessons.get(aside.lesson)):
            verdict.supported.append((proposal, [lesson]))


def _is_wanted(change: Resolved, view: View, verdict: Verdict) -> bool:
    """Say whether a change should become a draft. If not, the verdict records what becomes of its lessons."""
    if change.lessons and all(verdict.dropped.get(lesson.id) == OVERRULED for lesson in change.lessons):
        return False
    if change.is_personal and scope.is_anothers(change.lessons, view):
        verdict.dropped.update({lesson.id: scope.ANOTHER_PERSON for lesson in change.lessons})
        return False
    if repeated := _repeated(change, view, verdict):
        verdict.supported.append((repeated, change.lessons))
        return False
    if not _has_enough_evidence(change):
        verdict.waiting.update({lesson.id: NEEDS_SECOND for lesson in change.lessons})
        return False
    rejections = _rejections(change, view)
    if rejections and not _may_return(change, rejections):
        verdict.dropped.update({lesson.id: f"proposal {rejections[0].id} was rejected" for lesson in change.lessons})
        return False
    return True


def _draft(change: Resolved, index: int, view: View, taken: set[Ref], verdict: Verdict) -> list[Fault]:
    """Add a change to the verdict's drafts, and return its faults.

    `taken` are the entries that others already change.
    """
    checks.refuse_unsafe(change)
    if change.operation.kind in TAUGHT:
        _make_way(change, view, taken, verdict)
    if clash := taken.intersection(named_entries(change.edits)):
        raise EditError(f"{named(min(ref.text for ref in clash))} is already changed by another operation or proposal.")
    sibling = next((draft for draft in verdict.drafts if _belong_together(draft, change)), None)
    planned = [edit for proposal in view.pending for edit in proposal.edits]
    planned += [edit for draft in verdict.drafts for edit in draft.edits]
    edits = _joined(
        sibling.edits if sibling else [], [_under_shared_heading(edit, view, planned) for edit in change.edits]
    )
    after = apply(view.memory.files, edits)
    if problems := new_problems(view.memory.files, after):
        raise EditError(f"{problems[0]}.")
    if after == view.memory.files or any(draft.edits == edits for draft in verdict.drafts):
        return []
    taken.update(named_entries(edits))
    reason = redact(shorten(change.operation.reason, 300))
    draft = sibling or Draft(
        change.operation.kind, reason or f"{change.operation.kind.capitalize()}: {shorten(change.text, 80)}", edits
    )
    draft.kind = max(draft.kind, change.operation.kind, key=_DRASTIC.__getitem__)
    draft.edits = edits
    draft.lessons = list(dict.fromkeys(draft.lessons + change.lessons))
    faults = checks.faults(change, view)
    draft.faults += [redact(fault) for fault in faults if not isinstance(fault, Doubt)]
    draft.doubts += [redact(fault.text) for fault in faults if isinstance(fault, Doubt)]
    if isinstance(change.operation, Correction):
        draft.places += change.operation.places
    if change.lacks_file:
        draft.faults.append(f"{NO_OWN_FILE} {change.lacks_file} Approve it for the project, or change its scope.")
    if isinstance(change.operation, Suspicion):
        draft.faults.append(change.operation.doubt)
    draft.notes += [note for note in checks.notes(change, view) if note not in draft.notes]
    if rejections := _rejections(change, view):
        draft.notes.append(f"You rejected this as proposal {rejections[0].id}. It is back because it was taught again.")
    if not sibling:
        verdict.drafts.append(draft)
    verdict.origins.setdefault(draft, []).append(index)
    return faults


def _belong_together(draft: Draft, change: Resolved) -> bool:
    """Say whether a change has a draft's purpose: it carries one of the same lessons, or creates the same skill.

    One draft changes one memory: the project's, or the person's.
    """
    if draft.is_personal != is_personal(change.edits[0].path):
        return False
    created = [{edit.path for edit in edits if isinstance(edit, Create)} for edits in (draft.edits, change.edits)]
    return bool(set(draft.lessons) & set(change.lessons) or created[0] & created[1])


def _under_shared_heading(edit: Edit, view: View, planned: list[Edit]) -> Edit:
    """Give an addition the spelling of its new heading that other proposals use, so that the heading is made once."""
    if not isinstance(edit, Append) or not edit.heading:
        return edit
    if edit.heading in parse(edit.path, view.memory.files.get(edit.path, "")).by_ref:
        return edit
    for other in planned:
        heading = other.heading if isinstance(other, Append) and other.path == edit.path else None
        if heading and words.same_text(heading.text, edit.heading.text):
            return replace(edit, heading=heading)
    return edit


def _joined(edits: list[Edit], more: list[Edit]) -> list[Edit]:
    """Return both lists of edits as one. Where both create a skill, it gets both texts."""
    joined = list(edits)
    for edit in more:
        twin = next((one for one in joined if isinstance(one, Create) and one.path == edit.path), None)
        if twin and isinstance(edit, Create):
            body = skill_body(edit.path, edit.text)
            if body not in twin.text:
                joined[joined.index(twin)] = Create(twin.path, f"{twin.text}\n{body}\n")
        elif edit not in joined:
            joined.append(edit)
    return joined


def _repeated(change: Resolved, view: View, verdict: Verdict) -> Proposal | None:
    """Return the pending proposal that says exactly this. A looser match would swallow a new rule unseen."""
    gone = [proposal for proposal, _ in verdict.withdrawn]
    said = change.operation.kind, named_entries(change.edits)
    alike = view.pending_by_gist.get(words.gist(change.text), [])
    return next((one for one in alike if one not in gone and (one.kind, named_entries(one.edits)) == said), None)


def _make_way(change: Resolved, view: View, taken: set[Ref], verdict: Verdict) -> None:
    """Withdraw pending proposals that only tidy an untrue entry, so that its correction need not wait."""
    for ref in named_entries(change.edits):
        blocking = view.pending[view.claims[ref] - 1] if ref in view.claims else None
        if blocking and blocking.kind not in TAUGHT and all(blocking != gone for gone, _ in verdict.withdrawn):
            verdict.withdrawn.append((blocking, change.lessons[-1] if change.lessons else None))
            taken.difference_update(named_entries(blocking.edits))


def _has_enough_evidence(change: Resolved) -> bool:
    """Say whether the lessons suffice.

    What is only inferred needs a second correction, or a like entry in the memory.
    """
    if not change.lessons or any(lesson.basis != "inferred" for lesson in change.lessons):
        return True
    has_like_entry = any(len(words.terms(entry.text) & words.terms(change.text)) >= 2 for entry in change.entries)
    is_tidying = change.operation.kind in ("merge", "generalize")
    return (
        is_tidying or has_like_entry or len({place.moment for place in evidence.of_lessons(change.lessons).places}) > 1
    )


def _rejections(change: Resolved, view: View) -> list[Proposal]:
    """Return the rejected proposals that this change repeats. A rule refused for all projects may still suit one."""
    same = [p for at, p in enumerate(view.rejected, 1) if at == change.operation.rejected or _is_same(change, p)]
    if scope_of(change.edits, view.memory.files) == "person-everywhere":
        return same
    return [proposal for proposal in same if proposal.scope != "person-everywhere"]


def _is_same(change: Resolved, rejected: Proposal) -> bool:
    if _FAMILY.get(change.operation.kind, change.operation.kind) != _FAMILY.get(rejected.kind, rejected.kind):
        return False
    mine, theirs = set(named_entries(change.edits)), set(named_entries(rejected.edits))
    if change.operation.kind not in ("add", "replace"):
        return 2 * len(mine & theirs) > len(mine)
    quoted = {(_turn(lesson), lesson.quote) for lesson in change.lessons}
    if any((_turn(old), old.quote) in quoted for old in rejected.lessons):
        return True
    old = wording(rejected.edits)
    same_values = words.literals(old) == words.literals(change.text)
    same_sense = words.is_negative(old) == words.is_negative(change.text)
    return same_values and same_sense and _is_rewording(old, change.text)


def _is_rewording(a: str, b: str) -> bool:
    """Say whether two texts are one rule. One may say more; if each has words of its own in one frame, they differ."""
    return words.likeness(a, b) >= _SAME_RULE and not words.swap_a_word(a, b)


def _may_return(change: Resolved, rejections: list[Proposal]) -> bool:
    """Say whether a rejected rule may be proposed again: once if it is taught anew, and whenever it is promoted."""
    if any(lesson.basis == "promoted" for lesson in change.lessons):
        return True
    rejected_at, known = rejections[0].decided_at, set(map(_turn, rejections[0].lessons))
    taught = (lesson.taught_at for lesson in change.lessons if _turn(lesson) not in known)
    return len(rejections) == 1 and any(rejected_at and moment > rejected_at for moment in taught)


def _turn(lesson: Lesson) -> tuple[int, int]:
    return lesson.conversation_id, lesson.position
