"""Recognizes a sentence that changes one value of a rule, or turns it round."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import chain, product

from memcurator.agents.language import cues, words
from memcurator.agents.language.words import terms

_MOST_BESIDES = 3
_SORTS: tuple[Callable[[str], set[str]], ...] = (words.code_spans, words.addresses, words.paths, words.numbers)


def changed_value(rule: str, sentence: str) -> str | None:
    """The rule with the one value that the sentence plainly changes."""
    for swap in (found for pattern in cues.SWAPS for found in pattern.finditer(sentence)):
        old, new = (swap[name].strip("`.") for name in ("old", "new"))
        if terms(old) and terms(new) and not _whole(new).search(rule) and (text := _substituted(rule, old, new)):
            return text
    for sort in () if are_siblings(rule, sentence) else _SORTS:
        new_values, old_values = sort(sentence) - sort(rule), sort(rule)
        if len(new_values) != 1 or not old_values:
            continue
        new = new_values.pop()
        candidates = old_values & sort(sentence) or old_values
        if len(candidates) > 1:
            candidates = {old for old in candidates if _unit(rule, old) & _unit(sentence, new)}
        subject = (terms(rule) & terms(sentence)) - terms(
            " ".join([new, *old_values, *filter(str.isalpha, _unit(sentence, new))])
        )
        if len(candidates) == 1 and len(subject) + bool(_unit(rule, min(candidates)) & _unit(sentence, new)) >= 2:
            return _substituted(rule, candidates.pop(), new)
    return None


def conflicts(rule: str, sentence: str) -> bool:
    """Both speak of the same thing, and one forbids it or gives it another value."""
    if are_siblings(rule, sentence):
        return False
    if words.is_negative(rule) != words.is_negative(sentence):
        return words.likeness(rule, sentence) >= 0.75
    values = [words.literals(text) for text in (rule, sentence)]
    if not (values[0] - values[1] and values[1] - values[0]):
        return False
    frames = [
        [t for t in words.term_list(text) if t not in terms(" ".join(own))]
        for text, own in zip((rule, sentence), values, strict=True)
    ]
    return min(map(len, frames)) >= 2 and SequenceMatcher(None, frames[0], frames[1]).ratio() >= 0.85


def opposes(rule: str, sentence: str) -> bool:
    """One refuses the very thing that the other asks for, as "never use X" does beside "use X, not Y"."""
    (asked, refused), (asks, refuses) = _sides(rule), _sides(sentence)
    pairs = chain(product(refuses, asked), product(refused, asks))
    return any(no and no <= yes and len(yes - no) <= _MOST_BESIDES for no, yes in pairs)


def _sides(text: str) -> tuple[list[frozenset[str]], list[frozenset[str]]]:
    """For each clause, the terms before its refusal, and those after."""
    asked, refused = [], []
    for clause in re.split(r"[,;，；。\n]|\.\s", text):
        if not (cue := cues.REFUSES.search(clause) or cues.NEGATIONS.search(clause)):
            asked.append(terms(clause))
        elif cues.NEGATIONS.search(clause[: cue.start()]) is None:
            asked.append(terms(clause[: cue.start()]))
            refused.append(terms(clause[cue.end() :]))
    return asked, refused


def are_siblings(a: str, b: str) -> bool:
    """They qualify one word differently, as in "send weekly reports" and "send annual reports".

    Two opening words do not count: they may be two verbs for one act.
    """
    ours, theirs = _qualifiers(a), _qualifiers(b)
    pairs = {(ours[term], theirs[term]) for term in ours.keys() & theirs.keys()}
    pairs -= set(zip(_opening(a), _opening(b), strict=False))
    return any(mine not in terms(b) and other not in terms(a) for mine, other in pairs)


def _opening(text: str) -> tuple[str, ...]:
    """The first word, where it is a term."""
    return words.term_list(re.sub(r"^(?:always|never|we)\s+", "", text, flags=re.IGNORECASE).partition(" ")[0])


def _qualifiers(text: str) -> dict[str, str]:
    """For each term, the one that stands right before it."""
    pairs = map(words.term_list, re.findall(r"(?=\b([A-Za-z]+ [A-Za-z]+))", text))
    return {pair[1]: pair[0] for pair in pairs if len(pair) == 2}


def _whole(value: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", re.IGNORECASE)


def _substituted(rule: str, old: str, new: str) -> str | None:
    text, count = _whole(old).subn(lambda _: new, rule)
    return text if count == 1 else None


def _unit(text: str, value: str) -> set[str]:
    """The sign or the name before a value, and the word after it."""
    if value.startswith(("#", "@")):
        return {value[0]}
    found = re.search(rf"([$€£¥]|\b[A-Z][a-z]+ |){_whole(value).pattern}\s*(%|[A-Za-z]+|[{words.UNSPACED}])?", text)
    return {unit.lower().rstrip("s") for unit in found.groups() if unit} if found else set()
