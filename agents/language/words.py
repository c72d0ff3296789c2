"""What a text is about, and the literal values in it, found without a model."""

import re
import unicodedata
from collections.abc import Set
from difflib import SequenceMatcher
from functools import lru_cache

import snowballstemmer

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


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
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


def literals(text: str) -> set[str]:
    """Values that cannot be paraphrased."""
    return addresses(text) | code_spans(text) | paths(text) | numbers(text) | set(_QUOTED.findall(text))


def gist(text: str) -> tuple[tuple[str, ...], bool, frozenset[str]]:
    """Equal for texts with the same meaningful words in the same order, the same polarity and the same values."""
    return term_list(text), is_negative(text), frozenset(literals(text))


def has_literal(text: str, literal: str) -> bool:
    if NUMBER.fullmatch(literal):
        return literal in numbers(text) or literal in re.findall(r"\d+", text) or literal in _spelled_numbers(text)
    return " ".join(literal.lower().split()) in " ".join(text.lower().split())


def _spelled_numbers(text: str) -> set[str]:
    found = re.findall(rf"[a-z]+|[{UNSPACED}]", text.lower())
    thousands = {f"{number}000" for number in re.findall(r"(\d+)k\b", text.lower())}
    return {str(cues.NUMBERS[word]) for word in found if word in cues.NUMBERS} | thousands
