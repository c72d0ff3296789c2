"""Weighs lessons against each other, the inbox and the memory."""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal

from memcurator.agents.curator.engines.builtin.values import are_siblings, changed_value, conflicts, opposes
from memcurator.agents.curator.plan import Operation, Plan, SetAside, Suspicion, Withdrawal
from memcurator.agents.curator.view import View
from memcurator.agents.language import cues, words
from memcurator.agents.language.search import Index
from memcurator.agents.language.words import coverage, likeness, terms
from memcurator.storage.base.text import shorten
from memcurator.storage.conversations.store import REMEMBERED
from memcurator.storage.database.tables import Lesson
from memcurator.storage.memory.entries import Entry

_SAME = 0.75
_ALIKE = 0.4
_CANDIDATES = 10
# How far the best entry must lead the next to be plainly the one that is meant.
_CLEAR_LEAD = 1.25
_UNSURE = "It is not certain that you meant this entry."


class Settling:
    def __init__(self, view: View) -> None:
        self.view = view
        self.lessons = list(view.lessons)
        self.result = Plan(operations=[])
        self.rules = {place: entry for place, entry in enumerate(view.entries, 1) if entry.is_content}
        self.index = Index([entry.text for entry in view.entries])

    def plan(self) -> Plan:
        for group in self._standing():
            self._settle(group)
        return self.result

    def _lesson(self, place: int) -> Lesson:
        return self.lessons[place - 1]

    def _set_aside(self, group: list[int], outcome: Literal["known", "overruled", "not_lasting", "waits"]) -> None:
        self.result.set_aside += [SetAside(lesson=place, outcome=outcome) for place in group]

    def _standing(self) -> list[list[int]]:
        """The lessons that no later one overrules, grouped by what they say."""
        groups: list[list[int]] = []
        for place, lesson in enumerate(self.view.lessons, 1):
            overruled = [group for group in groups if _overrules(lesson, self._lesson(group[-1]))]
            if is_bare := lesson.kind == "retraction" and not overruled and not self._retracted(lesson):
                # Silence is the safer mistake: a bare "scratch that" cancels what was taught just before.
                overruled = [group for group in groups if self._follows(lesson, self._lesson(group[-1]))]
            for group in overruled:
                groups.remove(group)
                self._set_aside(group, "overruled")
            if overruled and lesson.kind == "fact":
                lesson = self.lessons[place - 1] = _updated(self._lesson(overruled[-1][-1]), lesson)
            pending = [
                at
                for at, p in enumerate(self.view.pending, 1)
                if any(_overrules(lesson, old) or (is_bare and self._follows(lesson, old)) for old in p.lessons)
            ]
            self.result.withdraw += [Withdrawal(proposal=at, lesson=place) for at in pending]
            if same := next((group for group in groups if _seconds(lesson, self._lesson(group[-1]))), None):
                same.append(place)
            else:
                groups.append([place])
        return groups

    def _follows(self, lesson: Lesson, earlier: Lesson) -> bool:
        """Whether the person said nothing else in between."""
        between = self.view.turns[lesson.conversation_id][earlier.position + 1 : lesson.position]
        return lesson.conversation_id == earlier.conversation_id and all(turn.role != "human" for turn in between)

    def _settle(self, group: list[int]) -> None:
        stated = [place for place in group if self._lesson(place).basis != "inferred"]
        lesson = self._lesson((stated or group)[-1])
        withdrawn = {withdrawal.proposal for withdrawal in self.result.withdraw}
        for at, proposal in enumerate(self.view.pending, 1):
            said = [
                old.statement for old in proposal.lessons if (old.kind == "retraction") == (lesson.kind == "retraction")
            ]
            if at not in withdrawn and any(_says(text, lesson.statement) for text in said):
                self.result.set_aside += [SetAside(lesson=place, outcome="pending", proposal=at) for place in group]
                return
        if lesson.kind == "retraction":
            self._retire(group, lesson)
        elif any(_says(entry.text, lesson.statement) for entry in self.rules.values()):
            self._set_aside(group, "known")
        elif not stated and len(group) == 1:
            self._set_aside(group, "waits")
        elif not (stated and self._replace(group, lesson)):
            self._add(group, lesson)

    def _best(self, query: str, fits: Callable[[str], object] = lambda _: True) -> tuple[int, bool] | None:
        """The fitting entry that shares most with the query, and whether it clearly does."""
        ranked = ((at + 1, score) for at, score in self.index.search(query)[:_CANDIDATES] if at + 1 in self.rules)
        found = [(place, score) for place, score in ranked if fits(self.rules[place].text)]
        return (found[0][0], len(found) == 1 or found[0][1] >= _CLEAR_LEAD * found[1][1]) if found else None

    def _propose(self, operation: Operation, lesson: Lesson, doubt: str = "") -> None:
        if lesson.basis == "suspected":
            doubt = "The sentence may be pasted, or may lean on its context. Reword it so that it stands alone."
        self.result.operations.append(Suspicion(**operation.model_dump(), doubt=doubt) if doubt else operation)

    def _retracted(self, lesson: Lesson) -> tuple[int, bool] | None:
        """The entry that a retraction names, and whether it plainly does."""
        subject = cues.RETRACTS.sub(lambda cue: cue[0].partition(" ")[2], lesson.statement)
        place, is_clear = self._best(subject, lambda rule: not are_siblings(rule, subject)) or (0, False)
        rule = terms(self.rules[place].text) if place else frozenset()
        if len(rule & terms(subject)) < 2 or coverage(rule, terms(subject)) < _ALIKE:
            return None
        return place, is_clear and coverage(rule, terms(subject)) >= 0.6

    def _retire(self, group: list[int], lesson: Lesson) -> None:
        place, is_plain = self._retracted(lesson) or (0, False)
        if not place:
            self._set_aside(group, "overruled")
            return
        operation = Operation(kind="retire", entries=[place], lessons=group, reason="You took this rule back.")
        self._propose(operation, lesson, "" if is_plain else _UNSURE)

    def _replace(self, group: list[int], lesson: Lesson) -> bool:
        def changed(old: str) -> str | None:
            is_turned = lesson.kind == "rule" and "\n" not in old and conflicts(old, lesson.statement)
            return changed_value(old, lesson.statement) or (lesson.statement if is_turned else None)

        place, is_clear = self._best(lesson.statement, changed) or (0, False)
        if not place or not (text := changed(old := self.rules[place].text)):
            return False
        is_change = cues.CHANGES.search(lesson.statement) or any(swap.search(lesson.statement) for swap in cues.SWAPS)
        # Without a word of change, only a sentence that is mostly the rule itself changes it.
        is_meant = is_clear and (is_change or coverage(terms(old), terms(lesson.statement)) >= _ALIKE)
        if not (is_meant or is_change or conflicts(old, lesson.statement)):
            return False
        operation = Operation(
            kind="replace", entries=[place], lessons=group, text=text, reason="You changed this rule."
        )
        is_report = lesson.kind == "fact" and _only_reports(old, lesson.statement)
        self._propose(operation, lesson, "" if is_meant and not is_report else _UNSURE)
        return True

    def _add(self, group: list[int], lesson: Lesson) -> None:
        if lesson.kind == "fact" and lesson.basis != "promoted":
            self._set_aside(group, "waits")
            return
        asked = lesson.basis == "promoted" or lesson.conversation.format == REMEMBERED
        reason = "You asked to remember this." if asked else "You gave this as a standing instruction."
        doubt = ""
        if lesson.basis == "inferred":
            reason, doubt = "You corrected this more than once.", "You did not say that it lasts. Reword it as a rule."
        elif near := next((e for e in self.rules.values() if _is_near(e.text, lesson.statement)), None):
            doubt = f"It may repeat or contradict {shorten(near.text, 80)!r}."
        elif opposed := self._opposed(lesson):
            doubt = f"It may contradict {shorten(opposed.text, 80)!r}."
        operation = Operation(kind="add", lessons=group, text=lesson.statement, reason=reason)
        self._place(operation, lesson)
        self._propose(operation, lesson, doubt)

    def _opposed(self, lesson: Lesson) -> Entry | None:
        """By the lesson, or by a correction in the same breath: "Stop using X. From now on use Y"."""
        turn = lesson.conversation_id, lesson.position
        beside = [
            one for one in self.lessons if (one.conversation_id, one.position) == turn and one.basis == "inferred"
        ]
        for said in (one.statement for one in (lesson, *beside)):
            if found := self._best(said, partial(opposes, sentence=said)):
                return self.rules[found[0]]
        return None

    def _place(self, operation: Operation, lesson: Lesson) -> None:
        """Under the heading whose list of rules shares most with the lesson; failing that, under a general one."""
        main = self.view.memory.main_file(lesson.conversation.format)
        own = [(place, entry) for place, entry in enumerate(self.view.entries, 1) if entry.ref.path == main]
        sections: dict[int, list[Entry]] = {}
        for place, heading in (pair for pair in own if pair[1].kind == "heading"):
            body = [entry for _, entry in own if entry.heading == heading.ref and entry.is_content]
            # A rule that joined the list after "Flag these as minor:" would change its meaning.
            is_led_in = (
                next((e.text for e in reversed(body) if e.kind != "item"), "").rstrip("*_").endswith((":", "："))
            )
            if body and body[-1].kind == "item" and body[-1].number is None and not (body[-1].locked or is_led_in):
                sections[place] = [heading, *body]
        places = list(sections)
        texts = ["\n".join(entry.text for entry in section) for section in sections.values()]
        wanted = terms(lesson.statement)
        fitting = [
            places[at]
            for at, _ in Index(texts).search(lesson.statement)
            if wanted & terms(sections[places[at]][0].text)
            or any(len(wanted & terms(e.text)) >= 2 for e in sections[places[at]])
        ]
        titles = [entry for _, entry in own if entry.kind == "heading" and entry.level == 1]
        general = [
            place
            for place in places
            if [sections[place][0]] == titles or cues.CATCH_ALLS.search(sections[place][0].text)
        ]
        operation.under = next(iter(fitting + general), None)
        if operation.under is None and sum(entry.kind == "heading" for _, entry in own) > 1:
            operation.heading = "其他" if re.search(f"[{words.UNSPACED}]", own[0][1].text) else "General"


def _updated(earlier: Lesson, change: Lesson) -> Lesson:
    """A rule that was given and then changed is the earlier sentence with the later value. Never stored."""
    statement = changed_value(earlier.statement, change.statement) or change.statement
    fields = ("basis", "quote", "conversation", "conversation_id", "position")
    return Lesson(kind=earlier.kind, statement=statement, **{name: getattr(change, name) for name in fields})


def _says(text: str, statement: str) -> bool:
    if words.is_negative(text) != words.is_negative(statement) or coverage(terms(statement), terms(text)) < _SAME:
        return False
    has_values = all(words.has_literal(text, value) for value in words.literals(statement))
    differs = words.swap_a_word(text, statement) or are_siblings(text, statement) or opposes(text, statement)
    return has_values and not differs


def _only_reports(rule: str, statement: str) -> bool:
    """The rule sets a bound, and the sentence gives a figure without speaking of one."""
    return bool(cues.BOUNDS.search(rule)) and not cues.BOUNDS.search(statement)


def _is_near(rule: str, statement: str) -> bool:
    if words.literals(rule) and words.literals(statement) and are_siblings(rule, statement):
        return False
    shared = terms(rule) & terms(statement)
    return len(shared) >= 2 and min(coverage(terms(rule), shared), coverage(terms(statement), shared)) >= _ALIKE


def _seconds(lesson: Lesson, earlier: Lesson) -> bool:
    if "inferred" in (lesson.basis, earlier.basis):
        shared = terms(lesson.statement) & terms(earlier.statement)
        return len(shared) >= 2 and likeness(lesson.statement, earlier.statement) >= _ALIKE
    return lesson.kind == earlier.kind and _says(lesson.statement, earlier.statement)


def _overrules(lesson: Lesson, earlier: Lesson) -> bool:
    if lesson.basis == "inferred":
        return False
    if earlier.kind == "retraction":
        return lesson.kind == "rule" and _overrules(earlier, lesson) and _is_near(earlier.statement, lesson.statement)
    if lesson.kind == "retraction" and are_siblings(lesson.statement, earlier.statement):
        return False
    if lesson.kind != "retraction":
        changes = lesson.kind == "fact" and changed_value(earlier.statement, lesson.statement)
        return bool(changes) or conflicts(earlier.statement, lesson.statement)
    shared = terms(lesson.statement) & terms(earlier.statement)
    if lesson.conversation_id != earlier.conversation_id:
        return len(shared) >= 2 or coverage(terms(earlier.statement), shared) >= _ALIKE
    return bool(shared)
