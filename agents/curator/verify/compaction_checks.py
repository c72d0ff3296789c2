"""The checks of a merge, a generalization or a shorter wording: does it keep all that the entries said?"""

from collections.abc import Iterator
from itertools import combinations

from memcurator.agents.curator.verify.drafting import Resolved
from memcurator.agents.curator.verify.faults import Doubt, Fault, listed, named
from memcurator.agents.curator.view import View
from memcurator.agents.language import cues, words
from memcurator.agents.language.words import coverage, has_literal, literals, terms
from memcurator.storage.base.text import tokens
from memcurator.storage.memory.layout import role

# Shares of an entry's terms.
_KEPT_BY_CONDENSING = 0.5
_KEPT_BY_MERGE = 0.25


def saves_space_in_place(change: Resolved, view: View) -> Iterator[Fault]:
    """Yield a fault if the new text is no shorter, joins entries of two files, or joins two numbered steps."""
    if tokens(change.text) >= sum(tokens(entry.text) for entry in change.entries):
        yield "It is no shorter than the entries that it replaces."
    home = change.entries[0].ref.path
    for path in {entry.ref.path for entry in change.entries} - {home}:
        if role(path) != "knowledge" or home not in view.memory.always_loaded():
            yield f"Whoever reads {path} may not read {home}, so each keeps its own entry."
    if sum(entry.number is not None for entry in change.entries) > 1 and any(
        words.likeness(a.text, b.text) < _KEPT_BY_MERGE for a, b in combinations(change.entries, 2)
    ):
        yield Doubt("These are different steps of a procedure.")


def merge_keeps_all(change: Resolved, view: View) -> Iterator[Fault]:
    """Find what a merge loses, and entries in it that are not repeats."""
    texts, merged = [entry.text for entry in change.entries], terms(change.text)
    if lost := sorted({value for text in texts for value in literals(text) if not has_literal(change.text, value)}):
        yield f"It drops {listed(lost)}."
    if all(map(words.is_negative, texts)) and not words.is_negative(change.text):
        yield "It turns a prohibition into something else."
    for at, text in enumerate(texts):
        others = terms("\n".join(texts[:at] + texts[at + 1 :]))
        if min(coverage(terms(text), merged), coverage(terms(text), others) * 1.25) < _KEPT_BY_MERGE:
            yield Doubt(f"{named(text)} is not a repeat of the others, or too little of it is kept.")
    for a, b in combinations(texts, 2):
        if _contrast(a, b):
            yield f"{named(a)} and {named(b)} differ in a value, or say the opposite."
        elif difference := words.differ_in_meaning(a, b):
            yield f"{named(a)} and {named(b)} are not repeats: {difference}."
        elif words.swap_a_word(a, b) and not (terms(a) ^ terms(b)) <= merged:
            yield Doubt(f"{named(a)} and {named(b)} differ in a word that the merged text does not keep.")


def condensing_keeps_all(change: Resolved, view: View) -> Iterator[Fault]:
    """Find a value or a prohibition that a shorter wording loses."""
    old = "\n".join(entry.text for entry in change.entries)
    if lost := sorted(value for value in literals(old) if not has_literal(change.text, value)):
        yield f"It drops {listed(lost)}."
    if cues.FORBIDS.search(old) and not words.is_negative(change.text):
        yield Doubt("It turns a prohibition into something else.")
    if coverage(terms(change.text), terms(old)) < _KEPT_BY_CONDENSING:
        yield Doubt("It says something else.")


def generalization_covers_cases(change: Resolved, view: View) -> Iterator[Fault]:
    """Find cases that the general rule does not cover, and shared values or exceptions that it loses."""
    texts, rule = [entry.text for entry in change.entries], terms(change.text)
    if len(texts) + len(change.lessons) < 3:
        yield "Two cases are too few to show a rule."
    shared = [value for value in literals(texts[0]) if all(has_literal(text, value) for text in texts)]
    if lost := sorted(value for value in shared if not has_literal(change.text, value)):
        yield f"It drops {listed(lost)}, which every case has."
    if all(map(words.is_negative, texts)) and not words.is_negative(change.text) and not rule >= _common(texts):
        yield Doubt("It turns a prohibition into something else.")
    if not rule & _common(texts):
        yield Doubt("It keeps nothing that most of its cases share.")
    if any(words.likeness(change.text, text) == 1 for text in texts) and len(set(map(terms, texts))) > 1:
        yield Doubt("It is one of its cases, not a rule that covers the others.")
    for text in texts:
        if not terms(text) & (_common(texts) | rule):
            yield Doubt(f"{named(text)} is not a case of this rule.")
        if (exception := cues.EXCEPTIONS.search(text)) and coverage(terms(text[exception.end() :]), rule) < 0.5:
            yield f"{named(text)} makes an exception, which must stay."


def _contrast(a: str, b: str) -> bool:
    """Say whether two entries have different numbers, or the same terms with opposite polarity."""
    mine, theirs = words.numbers(a), words.numbers(b)
    return bool(mine - theirs and theirs - mine) or (
        terms(a) == terms(b) and words.is_negative(a) != words.is_negative(b)
    )


def _common(texts: list[str]) -> set[str]:
    """Return the terms that more than half of the texts have."""
    every = [terms(text) for text in texts]
    return {term for term in set().union(*every) if 2 * sum(term in some for some in every) > len(texts)}
