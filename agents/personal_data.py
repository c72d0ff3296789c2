"""Masks or blocks personal data in the texts and replies of jobs, with the rules of LangChain's PIIMiddleware.

They are applied before a text is stored. Inside the agent's graph, the middleware would change what the model reads,
and leave the data in the job, its steps and its thread, from which a curation would send it to a model.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from memcurator.storage.base.errors import Invalid

KINDS = {
    "url": "a URL",
    "email": "an email address",
    "credit_card": "a card number",
    "mac_address": "a MAC address",
    "ip": "an IP address",
}
"""In the order in which they are looked for, since a URL may hold the others."""
STRATEGIES = ("redact", "mask", "hash", "block")

# The detectors look for the edge of a word, and these scripts put no space there.
_UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\uffef]")
# The URL detector raises an error at these signs, such as ℅, since their plain forms hold one of `/?#@:`.
_NOT_IN_A_HOST = re.compile("[\u2047-\u2049\u2100\u2101\u2105\u2106\u2a74]")
# The detectors take a time that grows with the square of a text's length, and of a word's: hours for the longest job.
_PIECE = 4000
_TO_LAST_GAP = re.compile(r".*(?:[^\d\s]\s|\s(?=\D)|[\u0e00-\u0eff\u2e80-\uffef])", re.DOTALL)
_MIDDLE_OF_LONG_WORD = re.compile(r"(?<![\w.%+-])([\w.%+-]{128})([\w.%+-]+)([\w.%+-]{128})", re.ASCII)


class Blocked(Invalid):
    """A text holds personal data of a kind that the agent blocks."""


def screened(text: str, rules: Mapping[str, Any], what: str = "The text") -> str:
    """Return a text with each kind of personal data treated as `rules` say, or raise Blocked. `what` names the text."""
    if not rules:
        return text
    # LangChain takes a second to import.
    from langchain.agents.middleware import PIIDetectionError, RedactionRule

    blocking_first = sorted((kind for kind in KINDS if kind in rules), key=lambda kind: rules[kind] != "block")
    for kind in blocking_first:
        rule = RedactionRule(kind, rules[kind], _detector(kind)).resolve()
        try:
            text = "".join(rule.apply(piece)[0] for piece in _pieces(text))
        except PIIDetectionError:
            raise Blocked(f"{what} holds {KINDS[kind]}, which this agent blocks. Ask again without it.") from None
    return text


def _pieces(text: str) -> Iterator[str]:
    """Cut a long text into pieces, at gaps that no value spans. Only a piece with no such gap is cut anywhere."""
    start = 0
    while len(text) - start > _PIECE:
        gap = _TO_LAST_GAP.match(text, start, start + _PIECE)
        end = gap.end() if gap else start + _PIECE
        yield text[start:end]
        start = end
    yield text[start:]


def _detector(kind: str) -> Any:
    """Return LangChain's detector, which sees a copy of the text in which every character keeps its place."""
    from langchain.agents.middleware import PIIMiddleware

    detect = PIIMiddleware(kind).detector

    def matches(text: str) -> Any:
        text = _NOT_IN_A_HOST.sub("_", _UNSPACED.sub(" ", text))
        if kind == "email":
            text = _MIDDLE_OF_LONG_WORD.sub(lambda word: word[1] + " " * len(word[2]) + word[3], text)
        return detect(text)

    return matches
