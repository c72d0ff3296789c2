"""Compares a sentence with a rule: does it change one value, say the opposite, or speak of something else?"""

import re
from collections.abc import Callable
from itertools import chain, product

from memcurator.agents.language import cues, words
from memcurator.agents.language.words import terms

_LONGEST_COMPARED = 200
_MOST_BESIDES = 3
_MUCH = 0.4
_KINDS_OF_VALUE: tuple[Callable[[str], set[str]], ...] = (words.code_spans, words.addresses, words.paths, words.numbers)


def changed_value(rule: str, sentence: str) -> str | None:
    """Return the rule with the one value that the sentence plainly changes.

    The sentence may name nothing that the rule does not: "my local port is 81 now" is about something else.
    """
    for swap in (found for pattern in cues.SWAPS for found in pattern.finditer(sentence)):
        old, new = (swap[name].strip("`.") for name in ("old", "new"))
        subject = terms(cues.CHANGES.sub(" ", sentence.replace(swap[0], " ")))
        # "Use ruff, not black" agrees with "Never use black".
        if terms(old) and terms(new) and subject <= terms(rule) and not words.is_negative(rule):
            return None if _whole(new).search(rule) else _substituted(rule, old, new)
    if words.is_negative(rule) != words.is_negative(sentence):
        return None
    for values_in in _KINDS_OF_VALUE:
        new_values = values_in(sentence) - values_in(rule)
        if len(new_values) != 1:
            continue
        new = new_values.pop()
        old_values = values_in(rule) & values_in(sentence) or values_in(rule)
        if len(old_values) > 1:
            old_values = {old for old in old_values if _unit(rule, old) & _unit(sentence, new)}
        if len(old_values) == 1 and _name_the_same(rule, sentence):
            return _substituted(rule, old_values.pop(), new)
    return None


def _name_the_same(rule: str, sentence: str) -> bool:
    """Return whether, values aside, the sentence names much of the rule, and nothing else."""
    own = terms_beside_values(rule)
    named = terms_beside_values(cues.CHANGES.sub(" ", sentence))
    shared = named & own
    if not shared or named - own - terms(" ".join(cues.MEASURES.findall(sentence))):
        return False
    return shared == own or (len(shared) >= 2 and words.coverage(own, shared) >= _MUCH)


def terms_beside_values(text: str) -> frozenset[str]:
    return terms(text) - terms(" ".join(words.literals(text)))


def conflicts(rule: str, sentence: str) -> bool:
    """Return whether both name the same thing, and one forbids it or gives it another value."""
    if words.is_negative(rule) != words.is_negative(sentence):
        return words.term_list(rule) == words.term_list(sentence)
    ours, theirs = words.literals(rule), words.literals(sentence)
    if ours <= theirs or theirs <= ours:
        return False
    subject = terms_beside_values(rule)
    return len(subject) >= 2 and subject == terms_beside_values(sentence)


def opposes(rule: str, sentence: str) -> bool:
    """Return whether one refuses the thing that the other asks for, as "never use X" does beside "use X, not Y"."""
    (asked, refused), (asks, refuses) = _sides(rule), _sides(sentence)
    pairs = chain(product(refuses, asked), product(refused, asks))
    return any(no and no <= yes and len(yes - no) <= _MOST_BESIDES for no, yes in pairs)


def may_contradict(one: str, other: str) -> bool:
    """Return whether two entries seem to say the opposite. Long ones have so many clauses that some always do."""
    if max(len(one), len(other)) > _LONGEST_COMPARED or not terms(one) & terms(other):
        return False
    return conflicts(one, other) or opposes(one, other)


def _sides(text: str) -> tuple[list[frozenset[str]], list[frozenset[str]]]:
    """Return what each clause asks for and what it refuses: the terms before its refusal, and those after."""
    asked, refused = [], []
    for clause in re.split(r"[,;，；。\n]|\.\s", text):
        if not (cue := cues.REFUSES.search(clause) or cues.NEGATIONS.search(clause)):
            asked.append(terms(clause))
        elif cues.NEGATIONS.search(clause[: cue.start()]) is None:
            asked.append(terms(clause[: cue.start()]))
            refused.append(terms(clause[cue.end() :]))
    return asked, refused


def are_siblings(a: str, b: str) -> bool:
    """Return whether they qualify one word differently, as in "send weekly reports" and "send annual reports"."""
    ours, theirs = _qualifiers(a), _qualifiers(b)
    return any(ours[term] not in terms(b) and theirs[term] not in terms(a) for term in ours.keys() & theirs.keys())


def _qualifiers(text: str) -> dict[str, str]:
    """Return, for each term, the one right before it. The opening verb is left out, since one act has many verbs."""
    rest = re.sub(r"^(?:(?:always|never|we) )?\S+", "", text, flags=re.IGNORECASE)
    pairs = map(words.term_list, re.findall(r"(?=\b([A-Za-z]+ [A-Za-z]+))", rest))
    return {pair[1]: pair[0] for pair in pairs if len(pair) == 2}


def _whole(value: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", re.IGNORECASE)


def _substituted(rule: str, old: str, new: str) -> str | None:
    text, count = _whole(old).subn(lambda _: new, rule)
    return text if count == 1 else None


def _unit(text: str, value: str) -> set[str]:
    """Return the sign or the name before a value, and the word after it."""
    if value.startswith(("#", "@")):
        return {value[0]}
    found = re.search(rf"([$€£¥]|\b[A-Z][a-z]+ |){_whole(value).pattern}\s*(%|[A-Za-z]+|[{words.UNSPACED}])?", text)
    return {unit.lower().rstrip("s") for unit in found.groups() if unit} if found else set()
