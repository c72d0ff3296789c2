"""What a text is about, and the literal values in it, found without a model."""

import re
import unicodedata
from collections.abc import Set
from difflib import SequenceMatcher
from functools import lru_cache

from memcurator.agents.language import cues

UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Scripts in which character pairs stand in for words."""
_WORD = re.compile(rf"([{UNSPACED}]+)|(\d+|[^\W\d_{UNSPACED}]+)")
_URL = re.compile(r"""https?://[^\s<>`"')\]，。）]*[^\s<>`"')\].,;:!?，。）]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+""", re.ASCII)
_CODE = re.compile(r"```[^\n]*\n(.+?)```|`([^`\n]+)`", re.DOTALL)
_PATH = re.compile(
    r"(?<![\w/.-])(?:[\w.*~-]*/)*[\w*-]{2,}(?:\.[A-Za-z]\w{0,5})+\b|(?<![\w/])(?:[\w.~-]+/){2,}[\w.-]*\w|(?<!\S)(?:--|[#@])[a-z][\w-]+",
    re.ASCII,
)
_QUOTED = re.compile(r"""(?<!\w)['"‘“]([^'"‘’“”\s]*[^'"‘’“”\s.,])[.,]?['"’”](?!\w)""", re.ASCII)
NUMBER = re.compile(r"(?<![A-Za-z\d])\d+(?:[.,:]\d+)*")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)] ", re.MULTILINE)
_EMPHASIS = re.compile(r"(?<![\w*/])(\*{1,3}|_{1,3})(?=[^\s*_./])(.+?)(?<=[^\s/])\1(?![A-Za-z\d*/_]|\.\w)")
_PIECE = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}，。；：、！？（）「」—…]+")
_PLAIN_WORDS = re.compile(r"[^\W\d_]+(?:[-,;][^\W\d_]+)*")
# Entries that share less of their terms are not worded alike, so their small words cannot be compared.
_ALIKE = 0.6


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    import snowballstemmer  # It loads every language, which a command that compares no words need not wait for.

    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


@lru_cache(maxsize=20_000)
def term_list(text: str) -> tuple[str, ...]:
    """The words that carry meaning, stemmed and in order."""
    found = []
    for run, word in _WORD.findall(unicodedata.normalize("NFKC", text).lower()):
        if run:
            kept = [character for character in run if character not in cues.STOP_WORDS]
            found += ["".join(kept[at : at + 2]) for at in range(max(len(kept) - 1, min(len(kept), 1)))]
        elif word not in cues.STOP_WORDS:
            found.append(str(cues.NUMBERS.get(word) or _stem(word)))
    return tuple(found)


@lru_cache(maxsize=20_000)
def terms(text: str) -> frozenset[str]:
    return frozenset(term_list(text))


def coverage(part: Set[str], whole: Set[str]) -> float:
    """The share of `part` that `whole` has too."""
    return len(part & whole) / len(part) if part else 1.0


def likeness(a: str, b: str) -> float:
    either = terms(a) | terms(b)
    return len(terms(a) & terms(b)) / len(either) if either else float(a == b)


def swap_a_word(a: str, b: str) -> bool:
    """Whether two texts are one frame with different words in it. Such lines mostly differ on purpose."""
    first, second = (re.findall(rf"[{UNSPACED}]|\w+", text.lower()) for text in (a, b))
    return bool(terms(a) - terms(b) and terms(b) - terms(a)) and SequenceMatcher(None, first, second).ratio() >= 0.7


@lru_cache(maxsize=20_000)
def is_negative(text: str) -> bool:
    return bool(cues.NEGATIONS.search(text))


def addresses(text: str) -> set[str]:
    return set(_URL.findall(text))


def code_spans(text: str) -> set[str]:
    return {(block or span).strip() for block, span in _CODE.findall(text)}


def paths(text: str) -> set[str]:
    """File names, hosts, flags, channels and handles that stand outside code spans and addresses."""
    return set(_PATH.findall(_URL.sub(" ", _CODE.sub(" ", text))))


def numbers(text: str) -> set[str]:
    found = NUMBER.findall(_LIST_NUMBER.sub("", unicodedata.normalize("NFKC", text)))
    return {re.sub(r",(?=\d{3})|[.:]00$", "", number).lstrip("0") or "0" for number in found}


@lru_cache(maxsize=20_000)
def literals(text: str) -> frozenset[str]:
    """Values that cannot be paraphrased."""
    return frozenset([*addresses(text), *code_spans(text), *paths(text), *numbers(text), *_QUOTED.findall(text)])


@lru_cache(maxsize=20_000)
def normal_form(text: str) -> str:
    """Return the text without case, punctuation, articles, extra spaces and Markdown emphasis.

    Code, paths, flags and numbers stay as they are written, since `-d` is not `-D` and 1.5 is not 15.
    """
    found: list[str] = []
    position = 0
    for code in _CODE.finditer(text):
        found += _normal_words(text[position : code.start()])
        found += (code[1] or code[2]).split()
        position = code.end()
        # Emphasis around a code span has one mark on each side of it.
        position += len(text[position:]) - len(text[position:].lstrip("*_"))
    return " ".join(found + _normal_words(text[position:]))


def _normal_words(prose: str) -> list[str]:
    prose = re.sub(r"(?<=[^\W\d])['’](?=[^\W\d])", "", _EMPHASIS.sub(r"\2", prose))
    found = []
    for piece in _PIECE.finditer(prose):
        word = re.sub(r"^(?:[(\[\"'“‘]|\*+(?![./*]))+|(?:[)\]\"'”’.,;:!?]|(?<![./*])\*+)+$", "", piece[0])
        # In "plan A" and "option a.", the letter is a name.
        is_name = word != piece[0] or (word == "A" and re.search(r"\w $", prose[: piece.start()]))
        if not word.strip("-–") or (word.lower() in cues.ARTICLES and not (is_name and word.lower() == "a")):
            continue
        if _PLAIN_WORDS.fullmatch(word):
            found += re.split("[-,;]", word.casefold())
        else:
            found.append(word.casefold() if word.isalnum() else word)
    return found


def same_text(a: str, b: str) -> bool:
    """Return whether two texts are equal but for case, punctuation, articles, spacing and emphasis."""
    return normal_form(a) == normal_form(b)


@lru_cache(maxsize=20_000)
def gist(text: str) -> tuple[tuple[str, ...], bool, tuple[str, ...]]:
    """Return a key that is equal for texts that say the same in the same words. Its first part is the text's terms.

    It is as strict as `normal_form`, but that it ignores word endings and words such as "always" and "every".
    That is enough to report a repeat. To remove one, use `same_text`.
    """
    plain = normal_form(text)
    said = (_stem(word) if word.isalpha() else word for word in plain.split() if not cues.EMPHASIZES.fullmatch(word))
    return term_list(plain), is_negative(text), tuple(said)


def differ_in_meaning(a: str, b: str) -> str | None:
    """Name the small difference that gives two texts with much the same terms different meanings.

    None does not say that they mean the same: texts that are worded differently are not compared.
    """
    first, second = terms(a), terms(b)
    shared = first & second
    if not shared or len(shared) < _ALIKE * min(len(first), len(second)) or same_text(a, b):
        return None
    if differ := _connectives_differ(a, b):
        return differ
    if is_negative(a) != is_negative(b):
        # "Merge only after the tests" and "do not merge before the tests" agree, so small words tell nothing here.
        return "a negation" if term_list(a) == term_list(b) else None
    for scale in cues.SCALES:
        if differ := _grades_differ(a, b, scale, shared):
            return differ
    (early_a, late_a), (early_b, late_b) = _order_in_time(a), _order_in_time(b)
    if len(early_a & late_b) + len(late_a & early_b) > len(early_a & early_b) + len(late_a & late_b):
        return "what comes first"
    if _named_after(cues.SOURCES, a) & _named_after(cues.TARGETS, b) - _named_after(cues.TARGETS, a):
        return "the direction"
    if _named_after(cues.SOURCES, b) & _named_after(cues.TARGETS, a) - _named_after(cues.TARGETS, b):
        return "the direction"
    return "the order of roles" if _swap_roles(a, b) else None


def _connectives_differ(a: str, b: str) -> str | None:
    first, second = (["or" if found["or"] else "and" for found in cues.CONNECTIVES.finditer(text)] for text in (a, b))
    more_and, more_or = (first.count(word) - second.count(word) for word in ("and", "or"))
    changed_places = len(first) == len(second) and first != second and term_list(a) == term_list(b)
    return '"and" against "or"' if more_and * more_or < 0 or changed_places else None


def _grades_differ(a: str, b: str, scale: re.Pattern[str], shared: Set[str]) -> str | None:
    """Compare two texts on one scale, such as may, should and must. See `scales` in cues/en.toml."""
    grades = []
    for text in (a, b):
        # A word counts where it qualifies something that both texts name, and not in a reason that one of them adds.
        found = (word for word in scale.finditer(text) if set(term_list(text[word.end() :])[:1]) <= shared)
        grades.append({str(word.lastgroup): word[0].lower() for word in found})
    only_a, only_b = (
        [f'"{word}"' for grade, word in own.items() if grade not in other] for own, other in (grades, grades[::-1])
    )
    if only_a and only_b:
        return f"{only_a[0]} against {only_b[0]}"
    for grade in grades[0].keys() ^ grades[1].keys():
        if grade.startswith("marked"):
            return f'"{(grades[0] | grades[1])[grade]}", which only one of them says'
    return None


def _order_in_time(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the terms of what comes first and of what comes second, where the text says "before" or "after"."""
    word = cues.TIMES.search(text)
    if not word:
        return frozenset(), frozenset()
    main, clause = text[: word.start()], text[word.end() :]
    if str(word.lastgroup).startswith("ends_clause"):
        main, clause = clause, main
    elif not terms(main):
        clause, _, main = clause.partition(",")
    return (terms(main), terms(clause)) if str(word.lastgroup).endswith("before") else (terms(clause), terms(main))


def _named_after(cue: re.Pattern[str], text: str) -> set[str]:
    return {term for word in cue.finditer(text) for term in term_list(text[word.end() :])[:1]}


def _swap_roles(a: str, b: str) -> bool:
    """Return whether the terms on the two sides of one word have changed places, as around "over" or "reviews"."""
    if bool(cues.PASSIVES.search(a)) != bool(cues.PASSIVES.search(b)):
        return False
    first, second = _sides_of_words(a), _sides_of_words(b)
    return any(
        _has_crossed(first[word], second[word]) and _has_crossed(second[word], first[word])
        for word in first.keys() & second.keys()
    )


def _sides_of_words(text: str) -> dict[str, tuple[tuple[str, ...], tuple[str, ...]]]:
    """Return the terms to the left and right of each word. The items of a list may stand in any order, so have none."""
    sides = {}
    for word in re.finditer(rf"[{UNSPACED}]|[^\W{UNSPACED}]+", text):
        left, right = text[: word.start()], text[word.end() :]
        in_list = re.search(r"(?:,|\band|\bor)\W*$", left) or re.match(r"\W*(?:,|and\b|or\b)", right)
        if cues.RELATIONS.fullmatch(word[0]) or (terms(word[0]) and not in_list):
            sides[_stem(word[0].lower())] = term_list(left), term_list(right)
    return sides


def _has_crossed(own: tuple[tuple[str, ...], ...], other: tuple[tuple[str, ...], ...]) -> bool:
    """Return whether the nearest term on each side that the other side lacks stands on the opposite side in `other`."""
    left = [term for term in own[0] if term not in own[1]]
    right = [term for term in own[1] if term not in own[0]]
    return bool(left and right) and left[-1] in other[1] and right[0] in other[0]


def has_literal(text: str, literal: str) -> bool:
    if NUMBER.fullmatch(literal):
        return literal in numbers(text) or literal in re.findall(r"\d+", text) or literal in _spelled_numbers(text)
    return " ".join(literal.lower().split()) in " ".join(text.lower().split())


def _spelled_numbers(text: str) -> set[str]:
    found = re.findall(rf"[a-z]+|[{UNSPACED}]", text.lower())
    thousands = {f"{number}000" for number in re.findall(r"(\d+)k\b", text.lower())}
    return {str(cues.NUMBERS[word]) for word in found if word in cues.NUMBERS} | thousands


def clear_caches() -> None:
    for cached in (_stem, term_list, terms, is_negative, literals, normal_form, gist):
        cached.cache_clear()
