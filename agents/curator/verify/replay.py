"""Replay: answer probes under the old and the new memory, and hold what breaks one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from memcurator.agents.curator.verify.checks import Doubt
from memcurator.agents.curator.verify.prober import Prober
from memcurator.agents.curator.view import View
from memcurator.agents.models.errors import BadAnswer, ContextOverflow
from memcurator.storage.base.text import shorten
from memcurator.storage.database.tables import TAUGHT
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, named_entries, wording
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.probes import Probe, Replayed, Reply

_COMPACTIONS = ("merge", "generalize", "condense")
_LOADED = "it was always loaded"


def replay(prober: Prober, view: View, drafts: list[Draft], earlier: Sequence[Draft] = ()) -> list[str]:
    """Fill in each draft's replay and faults, and return the complaints for the engine.

    `earlier` are the drafts that these mend. What they broke is asked again.
    """
    # A draft that code has faulted for certain is held whatever a replay shows.
    chosen = [draft for draft in drafts if all(isinstance(fault, Doubt) for fault in draft.faults)]
    try:
        written = prober.write(view, chosen)
        probes = [
            _distinct([*new, *_inherited(draft, view, earlier)]) for draft, new in zip(chosen, written, strict=True)
        ]
        answer(prober, view.memory, chosen, probes)
    except (BadAnswer, ContextOverflow):
        for draft in chosen:
            draft.notes.append("The model could not replay it.")
            if any(_broken(old) for old in _tries(draft, earlier)):
                draft.faults.append("Its first wording broke a probe, and this one could not be replayed.")
    return [complaint for draft in chosen for complaint in judge(draft)]


def answer(prober: Prober, memory: Memory, drafts: list[Draft], probes: list[list[Probe]]) -> None:
    """Additions share one new memory, as do moves. Any other draft, and one that seems broken, is asked alone."""
    cases = [(draft, own) for draft, own in zip(drafts, probes, strict=True) if own]
    asked = [probe for _, own in cases for probe in own]
    old = prober.answer(memory, [probe for probe in asked if probe.kind != "move"])
    old |= {probe: Reply(probe.expected, _LOADED) for probe in asked if probe.kind == "move"}

    def ask(group: list[tuple[Draft, list[Probe]]]) -> None:
        files = apply(memory.files, dict.fromkeys(edit for draft, _ in group for edit in draft.edits))
        new = prober.answer(replace(memory, files=files), [probe for _, own in group for probe in own])
        for draft, own in group:
            draft.replay = [Replayed(probe, old[probe], new[probe]) for probe in own]

    def ask_together(group: list[tuple[Draft, list[Probe]]]) -> None:
        try:
            ask(group)
        except EditError:
            if len(group) == 1:
                raise
        for case in group if len(group) > 1 else ():
            if not case[0].replay or (case[0].kind == "add" and _broken(case[0])):
                ask([case])

    shared = [[case for case in cases if case[0].kind == kind] for kind in ("add", "move")]
    alone = [[case] for case in cases if case[0].kind not in ("add", "move")]
    prober.each(ask_together, [group for group in shared + alone if group])


def abandoned(earlier: Sequence[Draft], drafts: Sequence[Draft]) -> list[Draft]:
    """What the person taught, and the engine left out after a probe broke. It is held, so that they see it."""
    lessons = {lesson for draft in drafts for lesson in draft.lessons}
    entries = {ref for draft in drafts for ref in named_entries(draft.edits)}
    broken = (draft for draft in earlier if draft.kind in TAUGHT and _broken(draft))
    return [old for old in broken if lessons.isdisjoint(old.lessons) and entries.isdisjoint(named_entries(old.edits))]


def judge(draft: Draft) -> list[str]:
    """Settle a replayed draft's faults, and return them as complaints."""
    if _is_convincing(draft):
        draft.faults = []
    elif draft.kind in _COMPACTIONS and not _broken(draft):
        draft.faults.append("The replay did not show that every entry still works.")
    for one in _broken(draft):
        draft.faults.append(
            f"It breaks a probe: {one.probe.question} Expected {one.probe.expected}, now {one.new.answer}."
        )
    subject = shorten(wording(draft.edits) or named_entries(draft.edits)[0].text, 60)
    return [f"The {draft.kind} {subject!r}: {fault}" for fault in draft.faults]


def _broken(draft: Draft) -> list[Replayed]:
    return [replayed for replayed in draft.replay if replayed.outcome == "broken"]


def _is_convincing(draft: Draft) -> bool:
    """Whether the replay outweighs a doubt that rests on words alone.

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
    """What an earlier try broke, and for a compaction the probes that its entries were approved with."""
    entries = set(named_entries(draft.edits))
    found = [replayed.probe for old in _tries(draft, earlier) for replayed in _broken(old)]
    if draft.kind in _COMPACTIONS:
        found += [probe for probe in view.probes if probe.rule in {ref.text for ref in entries}]
    return [replace(probe, rule=wording(draft.edits) or probe.rule) for probe in found]


def _tries(draft: Draft, earlier: Sequence[Draft]) -> list[Draft]:
    """Those that this draft mends. One that cited other lessons was probed for other answers."""
    entries, lessons = set(named_entries(draft.edits)), set(draft.lessons)
    alike = (old for old in earlier if draft.kind in _COMPACTIONS or lessons == set(old.lessons))
    return [old for old in alike if entries & set(named_entries(old.edits)) or lessons & set(old.lessons)]


def _distinct(probes: Iterable[Probe]) -> list[Probe]:
    by_question: dict[tuple[str, str | None], Probe] = {}
    for probe in probes:
        by_question.setdefault((probe.question, probe.case), probe)
    return list(by_question.values())
