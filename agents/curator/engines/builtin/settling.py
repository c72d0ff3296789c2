"""Weighs lessons against each other, the inbox and the memory."""

from collections.abc import Callable
from typing import Literal

from memcurator.agents.curator.engines.builtin.placing import place_rule
from memcurator.agents.curator.engines.builtin.values import (
    are_siblings,
    changed_value,
    conflicts,
    opposes,
    terms_beside_values,
)
from memcurator.agents.curator.plan import Operation, Plan, SetAside, Suspicion, Withdrawal
from memcurator.agents.curator.verify.faults import named
from memcurator.agents.curator.view import View
from memcurator.agents.language import cues, words
from memcurator.agents.language.words import coverage, terms
from memcurator.storage.conversations.store import REMEMBERED
from memcurator.storage.database.tables import Lesson
from memcurator.storage.memory import personal
from memcurator.storage.memory.layout import is_personal

# Shares of a text's terms.
_MOST = 0.6
_MUCH = 0.4


class Settling:
    """Turns one view's lessons into a plan. A group is the places of lessons that say the same, oldest first."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.lessons = dict(enumerate(view.lessons, 1))
        self.rules = {place: entry.text for place, entry in enumerate(view.entries, 1) if entry.is_content}
        self.result = Plan(operations=[])
        self.terms = {place: _terms_to_compare(lesson) for place, lesson in self.lessons.items()}
        self.proposed = [
            (at, old, _terms_to_compare(old)) for at, one in enumerate(view.pending, 1) for old in one.lessons
        ]

    def plan(self) -> Plan:
        groups: list[list[int]] = []
        for place in self.lessons:
            self._overrule_earlier(place, groups)
            for group in self._near(place, groups):
                if _agree(self.lessons[place], self.lessons[group[-1]]):
                    group.append(place)
                    break
            else:
                groups.append([place])
        for group in groups:
            self._settle(group)
        return self.result

    def _near(self, place: int, groups: list[list[int]]) -> list[list[int]]:
        """Return the groups that a lesson may repeat or overrule."""
        may_bear_on = _quick_test(self.lessons[place])
        return [group for group in groups if may_bear_on(self.terms[group[-1]])]

    def _near_proposed(self, lesson: Lesson) -> list[tuple[int, Lesson]]:
        """Return the lessons of pending proposals that a lesson may repeat or overrule, with the proposals' places."""
        may_bear_on = _quick_test(lesson)
        return [(at, old) for at, old, old_terms in self.proposed if may_bear_on(old_terms)]

    def _set_aside(self, group: list[int], outcome: Literal["overruled", "waits"]) -> None:
        self.result.set_aside += [SetAside(lesson=place, outcome=outcome) for place in group]

    def _overrule_earlier(self, place: int, groups: list[list[int]]) -> None:
        """Remove the groups, and withdraw the pending proposals, that this lesson takes back or changes."""
        lesson = self.lessons[place]
        overruled = [group for group in self._near(place, groups) if _overrules(lesson, self.lessons[group[-1]])]
        # Silence is the safer mistake: a bare "scratch that" cancels what was taught just before.
        is_bare = lesson.kind == "retraction" and not overruled and not self._retracted(lesson)
        if is_bare:
            overruled = [group for group in groups if self._follows(lesson, self.lessons[group[-1]])]
        for group in overruled:
            groups.remove(group)
            self._set_aside(group, "overruled")
        if overruled and lesson.kind == "fact":
            lesson = self.lessons[place] = _with_later_value(self.lessons[overruled[-1][-1]], lesson)
            self.terms[place] = _terms_to_compare(lesson)
        for at, old in self._near_proposed(lesson):
            is_overruled = _overrules(lesson, old) or (is_bare and self._follows(lesson, old))
            if is_overruled and (withdrawal := Withdrawal(proposal=at, lesson=place)) not in self.result.withdraw:
                self.result.withdraw.append(withdrawal)

    def _follows(self, lesson: Lesson, earlier: Lesson) -> bool:
        """Return whether the person said nothing else between the two."""
        between = self.view.turns[lesson.conversation_id][earlier.position + 1 : lesson.position]
        return lesson.conversation_id == earlier.conversation_id and all(turn.role != "human" for turn in between)

    def _settle(self, group: list[int]) -> None:
        stated = [place for place in group if self.lessons[place].basis != "inferred"]
        lesson = self.lessons[(stated or group)[-1]]
        conversations = {self.lessons[place].conversation_id for place in group}
        if proposal := self._pending_with(lesson):
            self.result.set_aside += [SetAside(lesson=place, outcome="pending", proposal=proposal) for place in group]
        elif lesson.kind == "retraction" and (retracted := self._retracted(lesson)):
            reason = "You took this rule back."
            self._propose(Operation(kind="retire", entries=[retracted], lessons=group, reason=reason), lesson)
        elif lesson.kind == "retraction":
            self._set_aside(group, "overruled")
        elif entry := next((at for at, rule in self.rules.items() if _says(rule, lesson.statement)), None):
            self.result.set_aside += [SetAside(lesson=place, outcome="known", entry=entry) for place in group]
        elif stated and (changed := self._changed(lesson)):
            place, text = changed
            reason = "You changed this rule."
            self._propose(Operation(kind="replace", entries=[place], lessons=group, text=text, reason=reason), lesson)
        elif (lesson.kind == "fact" and lesson.basis != "promoted") or (not stated and len(conversations) < 2):
            self._set_aside(group, "waits")
        else:
            self._add(group, lesson)

    def _pending_with(self, lesson: Lesson) -> int | None:
        """Return the place of the pending proposal that already carries this lesson."""
        withdrawn = {withdrawal.proposal for withdrawal in self.result.withdraw}
        for at, old in self._near_proposed(lesson):
            is_alike = (old.kind == "retraction") == (lesson.kind == "retraction")
            if at not in withdrawn and is_alike and _says(old.statement, lesson.statement):
                return at
        return None

    def _propose(self, operation: Operation, lesson: Lesson, doubt: str = "") -> None:
        if lesson.basis == "suspected":
            doubt = "The sentence leans on its context. Reword it so that it stands alone."
        self.result.operations.append(Suspicion(**operation.model_dump(), doubt=doubt) if doubt else operation)

    def _retracted(self, lesson: Lesson) -> int | None:
        """Return the one entry that has every term of a retraction. Any further term may be a limit."""
        if not cues.RETRACTS.match(lesson.statement):
            return None
        subject = terms(cues.RULE_WORDS.sub(" ", cues.RETRACTS.sub("", lesson.statement)))
        matches = [
            place
            for place, rule in self.rules.items()
            if len(subject) >= 2 and subject <= terms(rule) and coverage(terms(rule), subject) >= _MOST
        ]
        return matches[0] if len(matches) == 1 else None

    def _changed(self, lesson: Lesson) -> tuple[int, str] | None:
        """Return the one entry that the lesson plainly changes, and its new text."""
        found = []
        for place, rule in self.rules.items():
            if lesson.kind == "fact" and _only_reports(rule, lesson.statement):
                continue
            if self._is_for_all_projects(place) and not cues.ALL_PROJECTS.search(lesson.statement):
                continue
            if text := changed_value(rule, lesson.statement):
                found.append((place, text))
            elif lesson.kind == "rule" and "\n" not in rule and conflicts(rule, lesson.statement):
                found.append((place, lesson.statement))
        return found[0] if len(found) == 1 else None

    def _is_for_all_projects(self, place: int) -> bool:
        path = self.view.entries[place - 1].ref.path
        return is_personal(path) and not personal.is_local(path)

    def _add(self, group: list[int], lesson: Lesson) -> None:
        source = self.view.lessons[group[-1] - 1].conversation.format
        asked = lesson.basis == "promoted" or source == REMEMBERED
        reason = "You asked to remember this." if asked else "You gave this as a standing instruction."
        doubt = ""
        if lesson.basis == "inferred":
            reason = "You corrected this in more than one conversation."
            doubt = "You did not say that it lasts. Reword it as a rule."
        elif near := next((rule for rule in self.rules.values() if _is_near(rule, lesson.statement)), None):
            doubt = f"It may repeat or contradict {named(near)}."
        elif opposed := self._opposed(lesson):
            doubt = f"It may contradict {named(opposed)}."
        operation = Operation(kind="add", lessons=group, text=lesson.statement, reason=reason)
        if cues.ALL_PROJECTS.search(lesson.statement) or cues.ONE_PERSON.search(lesson.statement):
            operation.scope = "person"
        place_rule(operation, self.view.entries, self.view.memory.main_file(source))
        self._propose(operation, lesson, doubt)

    def _opposed(self, lesson: Lesson) -> str | None:
        """Return a rule that is opposed by the lesson, or by a correction in its turn, such as "Stop using X"."""
        said = [lesson.statement]
        for other in self.lessons.values():
            same_turn = (other.conversation_id, other.position) == (lesson.conversation_id, lesson.position)
            if same_turn and other.basis == "inferred":
                said.append(other.statement)
        return next((rule for rule in self.rules.values() if any(opposes(rule, one) for one in said)), None)


def _terms_to_compare(lesson: Lesson) -> frozenset[str]:
    """Return a lesson's terms for `_quick_test`. A retraction gets none, and so always passes."""
    return frozenset() if lesson.kind == "retraction" else terms(lesson.statement)


def _quick_test(lesson: Lesson) -> Callable[[frozenset[str]], bool]:
    """Return a test of an earlier lesson's terms that spares comparing every pair in full.

    A rule repeats or overrules only one that names all its subject, or nothing that it does not name.
    """
    if lesson.kind != "rule":
        return lambda _: True
    subject, own = terms_beside_values(lesson.statement), terms(lesson.statement)
    return lambda earlier: subject <= earlier or earlier <= own


def _with_later_value(earlier: Lesson, later: Lesson) -> Lesson:
    """Return a rule that was given and then changed: the earlier sentence with the later value. It is never stored."""
    statement = changed_value(earlier.statement, later.statement) or later.statement
    origin = {"conversation_id": later.conversation_id, "position": later.position}
    return Lesson(kind=earlier.kind, basis=later.basis, statement=statement, **origin)


def _says(text: str, statement: str) -> bool:
    """Return whether the text says all that the statement does."""
    if words.is_negative(text) != words.is_negative(statement) or not terms(statement) <= terms(text):
        return False
    has_values = all(words.has_literal(text, value) for value in words.literals(statement))
    return has_values and not (words.differ_in_meaning(text, statement) or opposes(text, statement))


def _only_reports(rule: str, statement: str) -> bool:
    """Return whether the rule sets a bound, and the sentence gives a figure without speaking of one."""
    return bool(cues.BOUNDS.search(rule)) and not cues.BOUNDS.search(statement)


def _is_near(rule: str, statement: str) -> bool:
    """Return whether the two share so many terms that a person should compare them."""
    if words.literals(rule) and words.literals(statement) and are_siblings(rule, statement):
        return False
    shared = terms(rule) & terms(statement)
    of_rule, of_statement = coverage(terms(rule), shared), coverage(terms(statement), shared)
    return len(shared) >= 2 and (of_statement > _MOST or min(of_rule, of_statement) >= _MUCH)


def _agree(lesson: Lesson, earlier: Lesson) -> bool:
    return lesson.kind == earlier.kind and _says(lesson.statement, earlier.statement)


def _overrules(lesson: Lesson, earlier: Lesson) -> bool:
    """Return whether the lesson takes back the earlier one, changes its value or says the opposite."""
    if lesson.basis == "inferred":
        return False
    if earlier.kind == "retraction":
        return lesson.kind == "rule" and _overrules(earlier, lesson) and _is_near(earlier.statement, lesson.statement)
    if lesson.kind != "retraction":
        changes = lesson.kind == "fact" and changed_value(earlier.statement, lesson.statement)
        return bool(changes) or conflicts(earlier.statement, lesson.statement)
    if are_siblings(lesson.statement, earlier.statement):
        return False
    shared = terms(lesson.statement) & terms(earlier.statement)
    if lesson.conversation_id != earlier.conversation_id:
        return len(shared) >= 2 or coverage(terms(earlier.statement), shared) >= _MUCH
    return bool(shared)
