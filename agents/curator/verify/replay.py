"""Replay: answer probes under the old and the new memory, and hold what breaks one."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from memcurator.agents.curator.verify.prober import Prober
from memcurator.agents.curator.view import View
from memcurator.agents.language.words import terms
from memcurator.agents.models.errors import BadAnswer, ContextOverflow
from memcurator.storage.database.tables import TAUGHT
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, Remove, Replace, named_entries, wording
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.probes import UNSAID, Probe, Replayed, Reply

_COMPACTIONS = ("merge", "generalize", "condense")
_LOADED = "it was always loaded"
_NOT_ASKED = "not asked, since this change only adds"


@dataclass(eq=False)
class _Case:
    draft: Draft
    probes: list[Probe]


def replay(prober: Prober, view: View, drafts: list[Draft], earlier: Sequence[Draft] = ()) -> list[Draft]:
    """Fill in each draft's replay and faults, and return the drafts that failed.

    `earlier` are the drafts from before a repair. What one of them broke is asked again, and one that the repair left
    as it was keeps its replay.
    """
    # A draft that code has faulted for certain is held whatever a replay shows.
    chosen = [draft for draft in drafts if not draft.faults]
    for draft in chosen:
        draft.replay = next((old.replay for old in reversed(earlier) if old.edits == draft.edits), [])
    new = [draft for draft in chosen if not draft.replay]
    try:
        written = prober.write(view, new)
        probes = [_distinct([*own, *_inherited(draft, view, earlier)]) for draft, own in zip(new, written, strict=True)]
        answer(prober, view.memory, new, probes)
    except (BadAnswer, ContextOverflow):
        for draft in new:
            draft.notes.append("The model gave no usable answer when asked to test this change.")
            if any(_broken(old) for old in _tries(draft, earlier)):
                draft.faults.append("Its first wording broke a probe, and this one could not be replayed.")
    return [draft for draft in chosen if judge(draft)]


def answer(prober: Prober, memory: Memory, drafts: list[Draft], probes: list[list[Probe]]) -> None:
    """Answer each draft's probes under the old and the new memory, and set its `replay`.

    Changes that only add share one new memory, as do moves. Any other draft, and one that seems broken, is asked alone.
    """
    cases = [_Case(draft, own) for draft, own in zip(drafts, probes, strict=True) if own]
    additions = [case for case in cases if _only_adds(case.draft)]
    moves = [case for case in cases if case.draft.kind == "move"]
    others = [case for case in cases if case not in additions and case not in moves]
    old = {probe: Reply(UNSAID, _NOT_ASKED) for case in additions for probe in case.probes}
    old |= {probe: Reply(probe.expected, _LOADED) for case in moves for probe in case.probes}
    changing = [case for case in cases if case.draft.kind not in ("add", "move")]
    old |= _ask(prober, memory, [case for case in changing if case.draft.kind in _COMPACTIONS])
    old |= _ask(prober, memory, [case for case in changing if case.draft.kind not in _COMPACTIONS])

    def ask_new(group: list[_Case]) -> None:
        files = apply(memory.files, dict.fromkeys(edit for case in group for edit in case.draft.edits))
        new = _ask(prober, replace(memory, files=files), group)
        for case in group:
            case.draft.replay = [Replayed(probe, old[probe], new[probe]) for probe in case.probes]

    def ask_together(group: list[_Case]) -> None:
        if len(group) == 1:
            ask_new(group)
            return
        with suppress(EditError):  # Their edits do not go together.
            ask_new(group)
        for case in group:
            if not case.draft.replay or (case in additions and _broken(case.draft)):
                ask_new([case])

    prober.each(ask_together, [group for group in (additions, moves, *([case] for case in others)) if group])
    # A wrong answer is an addition's fault only if the old memory did better.
    suspects = [case for case in additions if case.draft.kind == "add" and _broken(case.draft)]
    old |= _ask(prober, memory, suspects)
    for case in suspects:
        case.draft.replay = [replace(replayed, old=old[replayed.probe]) for replayed in case.draft.replay]


def _ask(prober: Prober, memory: Memory, cases: list[_Case]) -> dict[Probe, Reply]:
    """Answer the cases' probes.

    Compactions and moves face the whole files, and other changes the part that bears on them.
    """
    probes = [probe for case in cases for probe in case.probes]
    if any(case.draft.kind not in TAUGHT for case in cases):
        return prober.answer(memory, probes)
    edits = [edit for case in cases for edit in case.draft.edits]
    changed = [ref.text for ref in named_entries(edits)] + [wording([edit]) for edit in edits]
    return prober.answer(memory, probes, around=changed)


def _only_adds(draft: Draft) -> bool:
    """Say whether a draft takes nothing away: it adds entries, or adds words to them."""
    if draft.kind not in ("add", "replace"):
        return False
    changed = [edit for edit in draft.edits if isinstance(edit, Replace | Remove)]
    return all(isinstance(edit, Replace) and terms(edit.entry.text) <= terms(edit.text) for edit in changed)


def abandoned(earlier: Sequence[Draft], drafts: Sequence[Draft]) -> list[Draft]:
    """Return the taught drafts that broke a probe and that the repair left out.

    They are held, so that the person sees them.
    """
    lessons = {lesson for draft in drafts for lesson in draft.lessons}
    entries = {ref for draft in drafts for ref in named_entries(draft.edits)}
    broken = (draft for draft in earlier if draft.kind in TAUGHT and _broken(draft))
    return [old for old in broken if lessons.isdisjoint(old.lessons) and entries.isdisjoint(named_entries(old.edits))]


def judge(draft: Draft) -> list[str]:
    """Settle a replayed draft's faults and doubts, and return all that remain."""
    if _is_convincing(draft):
        draft.doubts = []
    elif draft.kind in _COMPACTIONS and not _broken(draft):
        draft.faults.append("The replay did not show that every entry still works.")
    for one in _broken(draft):
        draft.faults.append(
            f"It breaks a probe: {one.probe.question} Expected {one.probe.expected}, now {one.new.answer}."
        )
    return draft.faults + draft.doubts


def _broken(draft: Draft) -> list[Replayed]:
    return [replayed for replayed in draft.replay if replayed.outcome == "broken"]


def _is_convincing(draft: Draft) -> bool:
    """Say whether the replay outweighs a doubt that rests on words alone.

    A model that says yes to everything breaks nothing, so both answers must have been needed and given.
    """
    right = [replayed for replayed in draft.replay if replayed.probe.passes(replayed.new)]
    if _broken(draft) or {replayed.probe.expected for replayed in right} != {"yes", "no"}:
        return False
    if draft.kind not in _COMPACTIONS:
        return len(right) == len(draft.replay) and any(replayed.outcome == "newly right" for replayed in right)
    tested = {replayed.probe.case for replayed in right if replayed.outcome == "kept"}
    return tested >= {ref.text for ref in named_entries(draft.edits)}


def _inherited(draft: Draft, view: View, earlier: Sequence[Draft]) -> list[Probe]:
    """Return the probes that an earlier try broke, and for a compaction those that its entries were approved with."""
    entries = set(named_entries(draft.edits))
    found = [replayed.probe for old in _tries(draft, earlier) for replayed in _broken(old)]
    if draft.kind in _COMPACTIONS:
        found += [probe for probe in view.probes if probe.rule in {ref.text for ref in entries}]
    return [replace(probe, rule=wording(draft.edits) or probe.rule) for probe in found]


def _tries(draft: Draft, earlier: Sequence[Draft]) -> list[Draft]:
    """Return the earlier drafts that this one repairs. One that cited other lessons was probed for other answers."""
    entries, lessons = set(named_entries(draft.edits)), set(draft.lessons)
    alike = (old for old in earlier if draft.kind in _COMPACTIONS or lessons == set(old.lessons))
    return [old for old in alike if entries & set(named_entries(old.edits)) or lessons & set(old.lessons)]


def _distinct(probes: Iterable[Probe]) -> list[Probe]:
    by_question: dict[tuple[str, str | None], Probe] = {}
    for probe in probes:
        by_question.setdefault((probe.question, probe.case), probe)
    return list(by_question.values())
