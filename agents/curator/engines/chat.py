"""The engine that asks a chat model for a plan. Its instructions are the `curator-*` skills."""

from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import PurePosixPath

from memcurator.agents.curator import entries_shown
from memcurator.agents.curator.engines.excerpts import labelled
from memcurator.agents.curator.plan import Plan
from memcurator.agents.curator.verify.prober import Prober
from memcurator.agents.curator.view import PROPOSALS_SHOWN, View
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.errors import ContextOverflow
from memcurator.skills import instructions
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten, tokens
from memcurator.storage.database.tables import CHAT, Lesson, Proposal
from memcurator.storage.inbox import evidence
from memcurator.storage.memory import personal
from memcurator.storage.memory.edits import named_entries, wording
from memcurator.storage.memory.entries import Entry
from memcurator.storage.memory.layout import is_personal

_REPAIR_ROOM = 1500
"""Tokens of the memory that a repair is shown, besides the entries that the failed operations name."""


class ChatEngine:
    name = CHAT

    def __init__(self, model: ChatModel, secrets: frozenset[str]) -> None:
        self.model = model
        self.secrets = secrets
        self.usage = model.usage
        self.prober = Prober(model, secrets)

    @property
    def room(self) -> int:
        return max(self.model.context * 2 // 3 - tokens(instructions("consolidate")), 600)

    def consolidate(self, view: View) -> Plan:
        try:
            return self._ask(view, "".join(_render(view, view.entries, view.lessons, self.secrets)))
        except ContextOverflow:
            self.model.narrow(self.model.context)
            raise

    def repair(self, view: View, plan: Plan, faults: dict[int, list[str]]) -> Plan:
        """Ask again for the failed operations alone.

        The request shows only their entries and lessons, under the same numbers.
        """
        failed = [plan.operations[at] for at in faults]
        cited = {place for operation in failed for place in operation.lessons}
        lessons = [lesson for place, lesson in enumerate(view.lessons, 1) if place in cited]
        places = {place for operation in failed for place in (*operation.entries, operation.under, operation.after)}
        named = [entry for place, entry in enumerate(view.entries, 1) if place in places]
        room = _REPAIR_ROOM + sum(map(entries_shown.size, named))
        entries = entries_shown.for_lessons(view.memory, view.entries, lessons, room, required=named)
        parts = [*_render(view, entries, lessons, self.secrets), "\nThese operations failed their checks.\n"]
        for at, found in faults.items():
            parts.append(labelled("operation", plan.operations[at].model_dump_json(exclude_defaults=True)))
            parts += [labelled("fault", fault) for fault in found]
        parts.append(
            "Answer with these operations alone, fixed. Leave out any that cannot be fixed. The others stand.\n"
        )
        fixed = self._ask(view, "".join(parts))
        return Plan(
            operations=[one for at, one in enumerate(plan.operations) if at not in faults] + fixed.operations,
            set_aside=plan.set_aside + [aside for aside in fixed.set_aside if aside.lesson in cited],
            withdraw=plan.withdraw + [one for one in fixed.withdraw if one not in plan.withdraw],
        )

    def _ask(self, view: View, text: str) -> Plan:
        system = instructions("condense" if view.condenses else "consolidate")
        return self.model.ask([("system", system), ("user", redact(text, self.secrets))], Plan, "consolidate")


def _render(
    view: View, entries: Collection[Entry], lessons: Collection[Lesson], secrets: frozenset[str]
) -> Iterator[str]:
    """Write out these entries and lessons of a view.

    It holds no clock or id, so the same state asks the same question.
    """
    always = view.memory.always_loaded()
    refs = {entry.ref for entry in entries}
    numbered = [(place, entry) for place, entry in enumerate(view.entries, 1) if entry.ref in refs]
    if not view.entries:
        yield "MEMORY is empty.\n"
    else:
        yield "MEMORY\n" if view.is_whole and len(numbered) == len(view.entries) else "MEMORY (in part)\n"
    for path, own in groupby(numbered, key=lambda pair: pair[1].ref.path):
        if is_personal(path):
            where = "this project" if personal.is_local(path) else "all projects"
            yield f"\nFILE {PurePosixPath(path).name} (the person's own, for {where})\n"
        else:
            yield f"\nFILE {path} ({'always loaded' if path in always else _when_loaded(view, path)})\n"
        yield from (labelled(str(place), _entry(view, entry)) for place, entry in own)
    if lessons and view.setting.harnesses:
        yield "\nThis is a coding agent's project, so rules have scopes.\n"
    if lessons:
        yield f"\nALLOWANCE: {view.allowance} words\n"
    yield "\nLESSONS\n" if lessons else "\nThere are no lessons.\n"
    for place, lesson in enumerate(view.lessons, 1):
        if lesson in lessons:
            yield labelled(f"L{place}", _lesson(lesson))
    for heading, letter, listed in (("PENDING", "P", view.pending), ("REJECTED", "R", view.rejected)):
        if listed:
            yield f"\n{heading}\n"
        for place, proposal in enumerate(listed[:PROPOSALS_SHOWN], 1):
            yield labelled(f"{letter}{place}", _proposal(proposal, secrets))
    if view.habits:
        yield "\nTHE PERSON'S HABITS IN OTHER PROJECTS\n"
    yield from (labelled("habit", shorten(redact(habit.gist, secrets), 300)) for habit in view.habits[:PROPOSALS_SHOWN])
    if view.reworded:
        yield "\nREWORDED BY THE OWNER\n"
    yield from (labelled("was", f"{one.first_wording}\nbecame: {wording(one.edits)}") for one in view.reworded)


def _when_loaded(view: View, path: str) -> str:
    patterns = view.memory.reach(path).patterns
    return f"loaded only for {shorten(', '.join(patterns), 200)}" if patterns else "read when needed"


def _entry(view: View, entry: Entry) -> str:
    mark = ""
    if entry.locked:
        mark = "(keep) "
    elif entry.ref in view.claims:
        mark = f"(P{view.claims[entry.ref]}) "
    return f"{mark}{entry.marker.lstrip()}{entry.text}"


def _lesson(lesson: Lesson) -> str:
    found = evidence.of_lessons([lesson])
    about = f"{'stated' if lesson.basis == 'promoted' else lesson.basis} {lesson.kind}"
    if lesson.basis == "promoted" or any(sighting.is_asked_for for sighting in lesson.sightings):
        about += ", to be remembered"
    if found.summary():
        about += f", {found.summary()}"
    elif len(found.quotes) > 1:
        about += f", {len(found.quotes)} times in one conversation"
    lines = [f"({about}) {lesson.statement}"]
    lines += [f"quote: {shorten(quote.text, 300)}" for quote in found.best_quotes()]
    for failure in found.best_failures():
        lines.append(f"failed: {shorten(failure.call.command, 120)} (tool output: {shorten(failure.call.error, 160)})")
        if failure.call.fix:
            lines.append(f"then worked: {shorten(failure.call.fix, 120)}")
    return "\n".join(lines)


def _proposal(proposal: Proposal, secrets: frozenset[str]) -> str:
    """Describe a proposal. Its texts are redacted before they are cut, since a part of a secret is not recognized."""
    lines = [f"{proposal.kind}: {shorten(redact(proposal.gist, secrets), 300)}"]
    if named := named_entries(proposal.edits):
        lines.append(f"entries: {'; '.join(shorten(redact(ref.text, secrets), 60) for ref in named[:3])}")
    if proposal.why_closed:
        lines.append(f"reason: {proposal.why_closed}")
    return "\n".join(lines)
